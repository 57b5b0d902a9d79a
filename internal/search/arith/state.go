package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// unknown is what a variable stands for. The variables that it is made of come before it.
type unknown struct {
	key      uint64
	form     Poly
	monomial *monomial // nil for a sum
	atom     *atom     // nil for a sum or a product
	// entries are a sum's monomials.
	entries []entry
	// inner lists a sum's monomials, a product without each factor in turn, or the monomials of an
	// atom's operands.
	inner []int
	// within is inner, but for the conditions and choices that an atom's meaning takes apart: it
	// lists what is within those.
	within []int
	// factors lists what each of a product's inner variables lacks.
	factors  []int
	operands []linear
}

// linear is a polynomial in terms of variables.
type linear struct {
	constant number
	entries  []entry
}

// mark is a set of notes on a variable.
type mark uint32

const (
	// nested is for a factor of a product, or a monomial in an operand.
	nested mark = 1 << iota
	// inOperand is for an atom inside another.
	inOperand
	// replaced is for what mentions an atom that was rewritten away.
	replaced
	// ranged and explained are for an atom that has its range, and its defining laws.
	ranged
	explained
	// resolved is for an atom that is known to equal something simpler, which says all about it.
	resolved
	// These three keep a failed attempt from being repeated until there is a new case.
	triedQuotient
	triedSign
	triedZero
	// triedNegative and triedLimit are for the two ends of a quotient's range.
	triedNegative
	triedLimit
	triedNesting
	// triedStructure is for an atom that has the laws that its operands' shapes call for.
	triedStructure
	// leastKnown is for a choice whose least value is a bound.
	leastKnown
	// factored is for a remainder whose dividend has been written as a multiple.
	factored
)

func (x *variable) has(m mark) bool { return x.marks&m != 0 }

func (x *variable) isProduct() bool { return x.factors != nil }

func (x *variable) isApplication() bool { return x.operands != nil }

// harm rates how much else becomes wrong when x changes.
func (x *variable) harm() int {
	switch {
	case x.isProduct() || x.isApplication():
		return 2
	case x.has(nested):
		return 1
	default:
		return 0
	}
}

// state is what is known in one branch of a search.
type state struct {
	tableau
	*search
	disjunctions []*fact
	rewritings   []*fact
	lemmas       []lemma
	// absurdity is a false fact, once there is one.
	absurdity *fact
	depth     int
	history
}

// lemma is a law that was assumed for the sake of an atom's variable.
type lemma struct {
	law       *law
	owner     int
	variables []int
}

// fork copies s. The copy must be released before s gains a variable.
func (s *state) fork() *state {
	child := *s
	child.tableau = s.clone()
	child.disjunctions = slices.Clone(s.disjunctions)
	s.budget.spend(len(s.variables) / 2)
	return &child
}

func (s *state) release(child *state) {
	for _, x := range child.variables[len(s.variables):] {
		delete(s.index, x.key)
	}
}

func (s *state) declare(u *unknown, place int32) int {
	s.index[u.key] = len(s.variables)
	s.variables = append(s.variables, variable{unknown: u, row: place})
	return len(s.variables) - 1
}

// find returns the variable of a monomial that is still in use.
func (s *state) find(m *monomial) (int, bool) {
	v, ok := s.index[m.key()]
	return v, ok && !s.variables[v].has(replaced)
}

func (s *state) revive(v int) int {
	if x := &s.variables[v]; x.has(replaced) {
		x.marks &^= replaced
		for _, inner := range x.inner {
			s.revive(inner)
		}
	}
	return v
}

func (s *state) variableOfMonomial(m *monomial) int {
	if v, ok := s.index[m.key()]; ok {
		return s.revive(v)
	}
	u := &unknown{key: m.key(), form: m.poly(), monomial: m}
	if len(m.atoms) == 1 {
		u.atom = m.atoms[0]
		for i, operand := range u.atom.operands {
			entries := s.entriesOf(operand)
			u.operands = append(u.operands, linear{operand.constant, entries})
			u.inner = appendVariables(u.inner, entries)
			if part := operand.asAtom(); part != nil && u.atom.takesApart(i, part) {
				u.within = append(u.within, s.variables[entries[0].variable].within...)
			} else {
				u.within = appendVariables(u.within, entries)
			}
			for _, e := range entries {
				s.variables[e.variable].marks |= inOperand
				for _, factor := range s.variables[e.variable].factors {
					s.variables[factor].marks |= inOperand
				}
			}
		}
	} else {
		for _, a := range m.atoms {
			u.factors = append(u.factors, s.variableOfMonomial(a.alone))
			u.inner = append(u.inner, s.variableOfMonomial(m.over(a.alone)))
		}
		u.within = u.inner
	}
	for _, inner := range u.within {
		s.variables[inner].marks |= nested
	}
	return s.declare(u, nonBasic)
}

// takesApart reports whether a's meaning mentions not its ith operand but only what is in that.
func (a *atom) takesApart(i int, operand *atom) bool {
	isLogic := func(a *atom) bool {
		return a.term.Kind == term.KindApply && term.OpLess <= a.term.Op.Code && a.term.Op.Code <= term.OpOr
	}
	isCondition := a.is(term.OpNot) || a.is(term.OpAnd) || a.is(term.OpOr) || a.is(term.OpIf) && i == 0
	return isCondition && isLogic(operand) || a.is(term.OpIf) && i > 0 && operand.is(term.OpIf)
}

func appendVariables(list []int, entries []entry) []int {
	for _, e := range entries {
		list = append(list, e.variable)
	}
	return list
}

func (s *state) entriesOf(p Poly) []entry {
	entries := make([]entry, len(p.summands))
	for i, summand := range p.summands {
		entries[i] = entry{s.variableOfMonomial(summand.monomial), summand.coefficient}
	}
	return entries
}

// variableOf returns the variable that an inequality bounds.
func (s *state) variableOf(f *formula) int {
	if v, ok := s.index[f.key]; ok {
		return s.revive(v)
	}
	if len(f.form.summands) == 1 {
		return s.variableOfMonomial(f.form.summands[0].monomial)
	}
	entries := s.entriesOf(f.form)
	inner := appendVariables(nil, entries)
	return s.declare(&unknown{key: f.key, form: f.form, entries: entries, inner: inner, within: inner}, unloaded)
}

// assume adds a fact, in which it first rewrites the atoms that have been replaced.
func (s *state) assume(f *fact) {
	if f.shape == shapeBoth {
		var room [4]*formula
		whole := []*fact{f}
		for i, part := range f.parts(room[:0]) {
			s.assume(&fact{formula: part, rule: byPart, index: i, premises: whole, cases: f.cases, owner: f.owner, distance: f.distance})
		}
		return
	}
	if rewritten := s.rewrittenOnce(f); rewritten != f {
		s.assume(rewritten)
		return
	}
	switch f.shape {
	case shapeNever:
		s.conclude(f)
	case shapeNonNegative:
		s.bound(f)
	case shapeEither:
		f.eachInequality(func(inequality *formula) { s.variableOf(inequality) })
		s.disjunctions = append(s.disjunctions, f)
	default:
	}
}

func (s *state) conclude(absurdity *fact) {
	if s.absurdity == nil {
		s.absurdity = absurdity
	}
}

// bound adds an inequality as it stands.
func (s *state) bound(f *fact) {
	v, side := s.variableOf(f.formula), sideOf(f.formula)
	x := &s.variables[v]
	switch {
	case x.bounds[side] != nil && s.beyond(v, side, f.limit, one) >= 0:
	case s.beyond(v, 1-side, f.limit, one) > 0:
		s.conclude((&combination{[]*fact{f, x.bounds[1-side]}, []number{one, one}}).sum(nil))
	default:
		x.bounds[side] = f
		s.settle(v)
	}
}

// contradiction returns a false fact if the inequalities have no rational solution.
func (s *state) contradiction() *fact {
	if s.absurdity == nil {
		if conflict := s.solve(); conflict != nil {
			s.absurdity = conflict.sum(nil)
		}
	}
	return s.absurdity
}

// possible is false if the bounds on its own forms rule f out.
func (s *state) possible(f *formula) bool {
	return f.holds(func(inequality *formula) bool {
		v, ok := s.index[inequality.key]
		return !ok || s.beyond(v, 1-sideOf(inequality), inequality.limit, one) <= 0
	})
}

// implied derives 0 <= p, or more, by linear reasoning. It returns nil if it cannot.
func (s *state) implied(p Poly) *fact {
	denial := &fact{formula: nonNegative(p.opposite())}
	child := s.fork()
	defer s.release(child)
	child.bound(denial)
	absurdity := child.contradiction()
	if absurdity == nil || !slices.Contains(absurdity.premises, denial) {
		return nil
	}
	return (&combination{absurdity.premises, absurdity.weights}).sum(denial)
}

// learn assumes a law about the atom of a variable, unless it says nothing or is there already.
func (s *state) learn(owner int, l *law) bool {
	if l.formula == surely || slices.ContainsFunc(s.lemmas, func(known lemma) bool { return known.law == l }) {
		return false
	}
	s.budget.spend(costOfLaw)
	f := s.factOf(l, s.variables[owner].atom)
	s.assume(f)
	s.relate(owner, l)
	return true
}

// relate notes that the variables in a law matter whenever its owner does.
func (s *state) relate(owner int, l *law) {
	var variables []int
	s.rewritten(&fact{formula: l.formula}).eachInequality(func(f *formula) { variables = appendVariables(variables, s.entriesOf(f.form)) })
	s.lemmas = append(s.lemmas, lemma{l, owner, variables})
}
