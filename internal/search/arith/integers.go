package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// cutFraction is splitFraction, a limited number of times in a row.
func (s *state) cutFraction(m *model) *step {
	const inARow = 24
	if s.cuts >= inARow {
		return nil
	}
	return s.splitFraction(m)
}

var fractionCandidates = [...]int{Quick: 2, Normal: 4, Full: 10}

// splitFraction splits on a sum whose value is not an integer. It prefers one that refutes a side at once.
func (s *state) splitFraction(m *model) *step {
	var splits []*split
	for _, v := range m.focus {
		if m.denominator.divides(m.relaxed[v]) || len(splits) == fractionCandidates[s.effort] {
			continue
		}
		sp := s.gomorySplit(&s.rows[s.variables[v].row])
		if !slices.ContainsFunc(splits, func(known *split) bool { return known.sign.Equal(sp.sign) || known.sign.Equal(sp.sign.opposite()) }) {
			splits = append(splits, sp)
		}
	}
	if len(splits) == 0 {
		return nil
	}
	s.cuts++
	slices.SortStableFunc(splits, func(a, b *split) int { return a.sign.height() - b.sign.height() })
	var best *step
	for _, sp := range splits {
		closed := [2]*closedCase{s.refuteLinearly(sp, 0), s.refuteLinearly(sp, 1)}
		if closed[0] != nil && closed[1] != nil {
			return &step{split: sp, closed: closed[0]}
		}
		if side := slices.IndexFunc(closed[:], func(c *closedCase) bool { return c != nil }); side >= 0 && best == nil {
			best = &step{split: sp, first: side, closed: closed[side]}
		}
	}
	if best == nil {
		return &step{split: splits[0]}
	}
	return best
}

// height is the number of bits in p's coefficients.
func (p Poly) height() int {
	height := 0
	for _, s := range p.summands {
		height += s.coefficient.bitLength()
	}
	return height
}

// gomorySplit moves the whole part of each coefficient to the basic variable's side, so that
// 256*a = 256*b + r splits on a - b, which has few values, and not on a.
func (s *state) gomorySplit(r *row) *split {
	sum, value := s.variables[r.basic].form, r.value.div(r.denominator)
	for _, e := range r.entries {
		x := &s.variables[e.variable]
		if whole := e.coefficient.nearest(r.denominator); !x.has(replaced) {
			sum, value = sum.addScaled(whole.neg(), x.form), value.sub(whole.mul(x.value))
		}
	}
	return &split{sign: sum.plus(value.neg()).plus(minusOne).Tighten()}
}

// choices lists the atoms that something wrong is made of, and that have more than one value.
func (s *state) choices(m *model) []int {
	return slices.DeleteFunc(slices.Clone(m.focus), func(v int) bool {
		x := &s.variables[v]
		return x.atom == nil || !x.has(nested) || x.isFixed()
	})
}

// enumerableWidths are the sizes of range that each effort will go through, value by value.
var enumerableWidths = [...][]int{Quick: {2}, Normal: {2, 12, 33}, Full: {2, 12, 65, 256, 1024}}

// enumerate goes through the values of the atom with the smallest range.
func (s *state) enumerate(m *model) *step {
	choices := s.choices(m)
	for _, width := range enumerableWidths[s.effort] {
		for _, v := range choices {
			if s.narrow(m, v, width) {
				return s.fix(m, v)
			}
		}
	}
	return nil
}

// narrow tries to show that v has at most so many values, and keeps the bounds that show it.
func (s *state) narrow(m *model, v, width int) bool {
	if s.variables[v].bounds[lower] == nil && s.signOf(m, v) == nil {
		return false
	}
	x := s.variables[v]
	if x.bounds[lower] == nil {
		return false
	}
	last := x.bounds[lower].limit.add(integer(width - 1))
	if x.bounds[upper] != nil && !last.less(x.bounds[upper].limit) {
		return true
	}
	if last.less(m.floorOf(v)) {
		return false
	}
	f := s.implied(constant(last).Sub(x.form))
	if f != nil {
		s.bound(f)
	}
	return f != nil
}

// fix takes one step towards the case in which v has its value in the model.
func (s *state) fix(m *model, v int) *step {
	x, value := &s.variables[v], m.floorOf(v)
	s.cuts, s.radixSplits = 0, 0
	switch {
	case x.isFixed():
		return progress
	case x.bounds[upper] == nil || value.less(x.bounds[upper].limit):
		return &step{split: &split{sign: constant(value).Sub(x.form)}}
	default:
		return &step{split: &split{sign: x.form.plus(value.neg())}}
	}
}

// guessValue is the last resort: it fixes an atom whose range is too wide to go through. That often
// leads to a counterexample, and sometimes the first few values are the only hard ones.
func (s *state) guessValue(m *model) *step {
	choices := s.choices(m)
	if len(choices) == 0 || s.guesses >= guesses[s.effort] {
		return nil
	}
	s.guesses++
	isDivisor := func(v int) bool {
		return slices.ContainsFunc(m.focus, func(w int) bool {
			x := &s.variables[w]
			return x.isApplication() && (x.atom.is(term.OpDiv) || x.atom.is(term.OpMod)) && x.atom.operands[1].mentions(s.variables[v].atom)
		})
	}
	return s.fix(m, choices[max(0, slices.IndexFunc(choices, isDivisor))])
}

var guesses = [...]int{Quick: 0, Normal: 4, Full: 10}
