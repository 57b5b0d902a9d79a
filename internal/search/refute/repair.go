package refute

import (
	"math"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	repairPasses = 24
	// maxMends bounds the changes to one launch.
	maxMends = 400
)

// unknown is an input or, where input is zero, an element of a buffer.
type unknown struct {
	input      int
	allocation int
	offset     int64
	ty         term.Type
}

// repairer changes a launch until the contract allows it, one unknown at a time.
type repairer struct {
	*subject
	launch *kernel.Launch
	// pinned is an input that must keep its value, or zero.
	pinned  int
	changes map[unknown]int
	// entries counts those that it has put in tables of partial sums.
	mends, entries int
}

// repair moves launch to a nearby one that the contract allows, and reports whether it found one.
func (s *subject) repair(launch *kernel.Launch, pinned int) bool {
	m := repairer{subject: s, launch: launch, pinned: pinned, changes: map[unknown]int{}}
	s.eval.Use(launch)
	for range repairPasses {
		before, entries := m.mends, m.entries
		for _, r := range s.rules {
			if len(r.Binders) > 0 && r.Defines == nil && m.mends > before {
				break // the ranges may not be final
			}
			if !s.eachInstance(launch, r, func() bool { return s.eval.Holds(r.Body) || m.mend(r) }) {
				return false
			}
		}
		if m.mends == before && m.entries == entries {
			return true
		}
	}
	return false
}

// mend makes the current instance of a rule hold, by the change that costs least.
func (m *repairer) mend(r *rule) bool {
	if r.Defines != nil {
		return m.tabulate(r)
	}
	unknowns := m.unknowns(r)
	slices.SortStableFunc(unknowns, func(a, b unknown) int { return m.cost(a) - m.cost(b) })
	m.mends++
	for _, u := range unknowns {
		if m.mends <= maxMends && m.solve(r, u) {
			m.changes[u]++
			return true
		}
	}
	return false
}

// unknowns lists later elements first, so that a sweep over a buffer does not undo its own work.
func (m *repairer) unknowns(r *rule) []unknown {
	var all []unknown
	for _, cell := range r.cells {
		if offset := m.eval.Eval(cell.Args[0]); offset.IsInt64() && offset.Sign() >= 0 && !m.isTable(cell) {
			all = append(all, unknown{allocation: cell.Op.Allocation, offset: offset.Int64(), ty: cell.Op.Type})
		}
	}
	slices.SortStableFunc(all, func(a, b unknown) int { return big.NewInt(b.offset).Cmp(big.NewInt(a.offset)) })
	for _, input := range r.inputs {
		if input != m.pinned {
			all = append(all, unknown{input: input})
		}
	}
	return all
}

// cost prefers what changes the run least, and grows with each change so that repairs do not go in circles.
func (m *repairer) cost(u unknown) int {
	base := 0
	switch {
	case u.input == 0:
		base = 1
	case u.input <= kernel.BlockDimZ:
		base = 5
	case u.input <= kernel.GridDimZ:
		base = 4
	case m.input(u.input).Role == kernel.Scalar:
		base = 3
	case m.steers[term.Input(u.input)]:
		base = 1
	}
	return base + 2*m.changes[u]
}

func (m *repairer) get(u unknown) *big.Int {
	if u.input == 0 {
		return m.launch.Initial(u.allocation, u.offset, u.ty)
	}
	return m.launch.Inputs[u.input-1]
}

func (m *repairer) set(u unknown, value *big.Int) {
	m.work += 4
	if u.input == 0 {
		m.launch.Set(u.allocation, u.offset, kernel.Bytes(u.ty, value))
		return
	}
	m.launch.Inputs[u.input-1] = value
	m.eval.SetInput(u.input, value)
}

func (m *repairer) limits(u unknown) interval.Interval {
	if u.input == 0 {
		return rangeOf(u.ty)
	}
	return m.rangeOfInput(u.input).Meet(interval.New(term.I128.Min(), term.U128.Limit()))
}

// solve gives u the nearest value it can find at which the rule holds.
func (m *repairer) solve(r *rule, u unknown) bool {
	start := m.get(u)
	var anchors []*big.Int
	for _, comparison := range r.comparisons {
		anchors = append(anchors, m.crossings(comparison, u, start)...)
	}
	if m.settle(r, u, start, anchors) || m.settle(r, u, start, m.guesses(r, u, append(anchors, start))) {
		return true
	}
	m.set(u, start)
	return false
}

func (m *repairer) settle(r *rule, u unknown, start *big.Int, values []*big.Int) bool {
	limits := m.limits(u)
	slices.SortStableFunc(values, func(a, b *big.Int) int { return difference(a, start).CmpAbs(difference(b, start)) })
	return slices.ContainsFunc(values, func(value *big.Int) bool {
		if !limits.Has(value) {
			return false
		}
		m.set(u, value)
		return m.eval.Holds(r.Body) && m.suits(u.input)
	})
}

// crossings finds the values of u around which the sides of a comparison change places.
func (m *repairer) crossings(comparison *term.Term, u unknown, start *big.Int) []*big.Int {
	gap := func(value *big.Int) *big.Int {
		m.set(u, value)
		return difference(m.eval.Eval(comparison.Args[0]), m.eval.Eval(comparison.Args[1]))
	}
	around := func(value *big.Int) []*big.Int { return []*big.Int{value, plus(value, 1), plus(value, -1)} }
	first := gap(start)
	if slope := difference(gap(plus(start, 1)), first); slope.Sign() != 0 {
		root := difference(start, new(big.Int).Quo(first, slope))
		if gap(plus(root, -1)).Sign() != gap(plus(root, 1)).Sign() {
			return around(root)
		}
	}
	var found []*big.Int
	for _, far := range []*big.Int{m.limits(u).Low, m.limits(u).High} {
		if gap(far).Sign() != first.Sign() {
			found = append(found, around(bisect(start, far, func(value *big.Int) bool { return gap(value).Sign() != first.Sign() }))...)
		}
	}
	return found
}

// bisect finds a value that passes test next to one that does not, given that passes does and fails does not.
func bisect(fails, passes *big.Int, test func(*big.Int) bool) *big.Int {
	for difference(fails, passes).CmpAbs(one) > 0 {
		if middle := midpoint(fails, passes); test(middle) {
			passes = middle
		} else {
			fails = middle
		}
	}
	return passes
}

// guesses are values near the anchors for conditions that no ordering explains: multiples, powers of two, floats.
func (m *repairer) guesses(r *rule, u unknown, anchors []*big.Int) []*big.Int {
	moduli := slices.Clone(r.moduli)
	for _, other := range m.rulesOf[u.input] {
		moduli = append(moduli, other.moduli...)
	}
	var values []*big.Int
	for _, anchor := range anchors {
		m.set(u, anchor)
		for _, modulus := range moduli {
			if step := m.eval.Eval(modulus); step.Sign() > 0 {
				below := difference(anchor, new(big.Int).Mod(anchor, step))
				values = append(values, below, sum(below, step))
			}
		}
		values = append(values, power(anchor.BitLen()), power(max(anchor.BitLen()-1, 0)))
	}
	if m.settle(r, u, anchors[len(anchors)-1], values) {
		return []*big.Int{m.get(u)}
	}
	for distance := int64(1); distance <= 32; distance++ {
		values = append(values, plus(anchors[len(anchors)-1], distance), plus(anchors[len(anchors)-1], -distance))
	}
	return append(values, floatGuesses(r.Body)...)
}

func floatGuesses(body *term.Term) []*big.Int {
	var values []*big.Int
	body.Walk(func(t *term.Term) {
		if !t.Is(term.OpFloat) {
			return
		}
		for _, x := range []float64{0, 1, -1, 0.5, 2, math.MaxInt32} {
			values = append(values, t.Op.Format.Encode(x))
		}
		for _, operand := range t.Args[:t.Op.Arity()] {
			if operand.IsConst() {
				values = append(values, operand.Value, plus(operand.Value, 1), plus(operand.Value, -1))
			}
		}
	})
	return values
}
