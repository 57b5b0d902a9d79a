package arith

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// model compares the tableau's solution, in which every monomial is free, with the values that
// the monomials really have when the symbols keep theirs. Where the two differ, in a fact that
// is really false, the search has something to add.
type model struct {
	// relaxed holds the tableau's values, times denominator.
	relaxed     []number
	denominator number
	actual      []number
	// wrong is set where the two differ, for the variable or for one inside it.
	wrong []bool
	// twins maps an opaque atom to an earlier one with the same operands, whose value it must share.
	twins map[int]int
	// focus lists the monomials that make some fact false, or lie inside one that does. Operands come first.
	focus []int
	seen  []bool
	// open lists the disjunctions that matter and that the tableau's solution breaks.
	open []*fact
	// lies lists the inequalities, in the facts that are false, that hold only in the tableau.
	lies []*formula
	// counterexample is set if no fact is false.
	counterexample bool
}

func (m *model) inFocus(v int) bool { return v < len(m.seen) && m.seen[v] }

func (m *model) isRight(v int) bool { return !m.wrong[v] }

func (l linear) at(values []number, denominator number) number {
	sum := l.constant.mul(denominator)
	for _, e := range l.entries {
		if value := values[e.variable]; !value.isZero() {
			sum = sum.add(e.coefficient.mul(value))
		}
	}
	return sum
}

// scaled is l in the tableau's solution, times the denominator.
func (m *model) scaled(l linear) number { return l.at(m.relaxed, m.denominator) }

// floor is l in the tableau's solution, rounded down.
func (m *model) floor(l linear) number { return m.scaled(l).div(m.denominator) }

func (m *model) floorOf(v int) number { return m.relaxed[v].div(m.denominator) }

// scaledPoly is like scaled. It fails if the model lacks one of p's monomials.
func (s *state) scaledPoly(m *model, p Poly) (number, bool) {
	sum := p.constant.mul(m.denominator)
	for _, summand := range p.summands {
		v, ok := s.find(summand.monomial)
		if !ok || v >= len(m.relaxed) {
			return zero, false
		}
		sum = sum.add(summand.coefficient.mul(m.relaxed[v]))
	}
	return sum, true
}

func (s *state) inspect(single bool) *model {
	count := len(s.variables)
	s.budget.spend(2*count + 4*len(s.disjunctions))
	values := make([]number, 2*count)
	m := &model{relaxed: values[:count], actual: values[count:], denominator: one, seen: make([]bool, count), counterexample: true}
	for i := range s.rows {
		if r := &s.rows[i]; r.denominator != one && !r.denominator.divides(r.value.mul(m.denominator)) {
			m.denominator = m.denominator.mul(r.denominator.div(r.denominator.gcd(r.value.mul(m.denominator))))
		}
	}
	var opaque []int
	for v := range s.variables {
		x := &s.variables[v]
		if x.has(replaced) {
			continue
		}
		if x.monomial == nil {
			sum := linear{entries: x.entries}
			m.relaxed[v], m.actual[v] = m.scaled(sum), sum.at(m.actual, one)
			continue
		}
		value, denominator := s.valueOf(v)
		m.relaxed[v], m.actual[v] = value.mul(m.denominator).div(denominator), value.div(denominator)
		switch {
		case x.isProduct():
			m.actual[v] = m.actual[x.factors[0]].mul(m.actual[x.inner[0]])
		case s.summarised[x.atom]:
		case x.isApplication() && s.isOpaque(x.atom):
			s.matchTwin(m, v, opaque)
			opaque = append(opaque, v)
		case x.isApplication():
			m.actual[v] = compute(x.atom.term.Op, m.actualOperands(x))
		}
	}
	m.wrong = make([]bool, count)
	for v := range s.variables {
		m.wrong[v] = !m.relaxed[v].equal(m.actual[v].mul(m.denominator))
		for _, inner := range s.variables[v].within {
			m.wrong[v] = m.wrong[v] || m.wrong[inner] && !s.summarised[s.variables[v].atom]
		}
	}
	s.findFocus(m, single)
	return m
}

func (a *atom) isOpaque() bool { return a.is(term.OpInitial) || a.is(term.OpFloat) }

// isOpaque also holds for a long table, of which only a full effort looks up the entries.
func (s *state) isOpaque(a *atom) bool {
	const shortTable = 64
	if s.method == byCongruence && (a.is(term.OpPow2) || a.is(term.OpBitLength) || a.is(term.OpDiv) && isPower(a.operands[1])) {
		return true
	}
	return a.isOpaque() || s.isUninterpreted(a) || s.summarised[a] || a.is(term.OpTable) && len(a.term.Op.Table.Entries) > shortTable && s.effort != Full
}

func (m *model) actualOperands(x *variable) (values [3]number) {
	for i, operand := range x.operands {
		values[i] = operand.at(m.actual, one)
	}
	return values
}

func (s *state) matchTwin(m *model, v int, earlier []int) {
	x := &s.variables[v]
	own := m.actualOperands(x)
	for _, w := range earlier {
		if y := &s.variables[w]; y.atom.term.Op == x.atom.term.Op {
			if other := m.actualOperands(y); slices.EqualFunc(own[:], other[:], number.equal) {
				if m.twins == nil {
					m.twins = map[int]int{}
				}
				m.twins[v], m.actual[v] = w, m.actual[w]
				return
			}
		}
	}
}

func (s *state) satisfied(f *formula, values []number, denominator number) bool {
	return f.holds(func(inequality *formula) bool {
		order := values[s.index[inequality.key]].cmpProduct(inequality.limit, denominator)
		return order == 0 || order < 0 == inequality.upper
	})
}

func (s *state) findFocus(m *model, single bool) {
	var untrue, ofLaws []*fact
	for v := range s.variables {
		if side, broken := s.brokenSide(v, m.actual[v], one); broken {
			untrue = append(untrue, s.variables[v].bounds[side])
		}
	}
	for _, f := range s.disjunctions {
		if !s.satisfied(f.formula, m.actual, one) {
			untrue = append(untrue, f)
		} else if f.owner != nil && !s.satisfied(f.formula, m.relaxed, m.denominator) {
			ofLaws = append(ofLaws, f)
		}
	}
	m.counterexample = len(untrue) == 0
	if single && len(untrue) > 0 {
		untrue = []*fact{slices.MinFunc(untrue, func(f, g *fact) int { return f.distance - g.distance })}
	}
	for _, f := range untrue {
		if f.shape == shapeEither && (single || !s.satisfied(f.formula, m.relaxed, m.denominator)) {
			m.open = append(m.open, f)
			continue
		}
		f.eachInequality(func(inequality *formula) {
			if s.satisfied(inequality, m.relaxed, m.denominator) && !s.satisfied(inequality, m.actual, one) {
				m.lies = append(m.lies, inequality)
				s.blame(m, s.index[inequality.key], false)
			}
		})
	}
	for _, f := range ofLaws {
		if v, ok := s.find(f.owner.alone); ok && m.inFocus(v) {
			m.open = append(m.open, f)
		}
	}
}

// blame brings v into focus if its value is wrong, or if it is inside something that is in focus.
func (s *state) blame(m *model, v int, inside bool) {
	x := &s.variables[v]
	if m.seen[v] || x.has(replaced) || s.summarised[x.atom] && m.isRight(v) || !inside && m.isRight(v) {
		return
	}
	m.seen[v] = true
	for _, inner := range x.within {
		s.blame(m, inner, x.monomial != nil)
	}
	if x.monomial == nil {
		return
	}
	m.focus = append(m.focus, v)
	if !x.isApplication() || m.isRight(v) {
		return
	}
	if twin, ok := m.twins[v]; ok {
		s.blame(m, twin, true)
	}
	for _, known := range s.lemmas {
		if known.owner == v {
			for _, related := range known.variables {
				s.blame(m, related, false)
			}
		}
	}
}

// compute is [term.Term.Eval] for one operator that is not opaque. It caps a power of two, so a
// search may stop at a false counterexample, which costs no soundness.
func compute(op term.Op, operands [3]number) number {
	a, b := operands[0], operands[1]
	switch op.Code {
	case term.OpMul:
		return a.mul(b)
	case term.OpDiv:
		return quotient(a, b)
	case term.OpMod:
		return a.sub(b.mul(quotient(a, b)))
	case term.OpQuot:
		return truncated(a, b)
	case term.OpRem:
		return a.sub(b.mul(truncated(a, b)))
	case term.OpBitAnd:
		return bitAnd(a, b)
	case term.OpBitOr:
		return a.add(b).sub(bitAnd(a, b))
	case term.OpBitXor:
		return a.add(b).sub(bitAnd(a, b).mul(integer(2)))
	case term.OpLess:
		return truth(a.less(b))
	case term.OpAtMost:
		return truth(!b.less(a))
	case term.OpEqual:
		return truth(a.equal(b))
	case term.OpNot:
		return truth(a.isZero())
	case term.OpAnd:
		return truth(!a.isZero() && !b.isZero())
	case term.OpOr:
		return truth(!a.isZero() || !b.isZero())
	case term.OpIf:
		if a.isZero() {
			return operands[2]
		}
		return b
	default:
		return computeOnNatural(op, a)
	}
}

func computeOnNatural(op term.Op, a number) number {
	switch {
	case a.sign() < 0:
		return zero
	case op.Code == term.OpPow2 && a.within(0, largestExponent):
		return powerOfTwo(int(a.small))
	case op.Code == term.OpPow2:
		return powerOfTwo(largestExponent).add(a)
	case op.Code == term.OpBitLength:
		return integer(a.bitLength())
	case op.Code == term.OpCountOnes:
		ones := 0
		for _, word := range a.big().Bits() {
			ones += bits.OnesCount(uint(word))
		}
		return integer(ones)
	case a.within(0, len(op.Table.Entries)-1):
		return fromBig(op.Table.Entries[a.small])
	default:
		return zero
	}
}

func truth(holds bool) number {
	if holds {
		return one
	}
	return zero
}

func quotient(a, b number) number {
	if b.isZero() {
		return zero
	}
	return a.div(b)
}

func truncated(a, b number) number {
	return quotient(a.abs(), b.abs()).mul(integer(a.sign() * b.sign()))
}

func bitAnd(a, b number) number {
	if a.large == nil && b.large == nil && (a.small >= 0 || b.small >= 0) {
		return number{small: a.small & b.small}
	}
	return fromBig(new(big.Int).And(a.big(), b.big()))
}
