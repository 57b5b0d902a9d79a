package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// place is a node of the refutation, as the certificate walks through it.
type place struct {
	*refutation
	parent   *place
	depth    int
	children [2]*place
	// residents are the facts that are needed here, or in both branches. Premises come first.
	residents []*fact
}

func (p *place) commonAncestor(q *place) *place {
	for p != q {
		if p.depth < q.depth {
			p, q = q, p
		}
		p = p.parent
	}
	return p
}

// usage is what a certificate needs of a fact.
type usage struct {
	home  *place
	count int
	// slot is where the checker's list has the fact, or its first part, from the oldest end.
	slot   int
	listed bool
}

// writer turns a refutation into a certificate.
type writer struct {
	usages map[*fact]*usage
	order  []*fact
	// height is the length of the checker's list of facts.
	height int

	landmarks map[*term.Term]int
	// named maps an atom to the first landmark that is equal to it.
	named map[*atom]int
	// missing lists the symbols that the certificate mentions, and the hypotheses in use do not.
	missing []*term.Term
}

func proofOf(r *refutation, hypotheses []*term.Term, goal *term.Term) *Proof {
	w := &writer{usages: map[*fact]*usage{}}
	root := w.survey(r, nil)
	given := map[int]*usage{}
	var uses []int
	for _, f := range w.order {
		u := w.usages[f]
		u.home.residents = append(u.home.residents, f)
		if f.rule == byHypothesis {
			given[f.index] = u
			if f.index < len(hypotheses) {
				uses = append(uses, f.index)
			}
		}
	}
	for {
		slices.Sort(uses)
		w.height, w.missing, w.landmarks, w.named = 0, nil, map[*term.Term]int{}, map[*atom]int{}
		w.noteLandmarks(goal)
		for _, i := range uses {
			w.noteLandmarks(hypotheses[i])
			w.list(given[i], formulaOf(true, hypotheses[i]))
		}
		w.list(given[len(hypotheses)], formulaOf(false, goal))
		certificate := w.write(root)
		if len(w.missing) == 0 {
			return &Proof{Uses: uses, Certificate: certificate}
		}
		symbol := w.missing[0].Index
		uses = append(uses, slices.IndexFunc(hypotheses, func(t *term.Term) bool { return slices.Contains(t.Vars(), symbol) }))
	}
}

func (w *writer) survey(r *refutation, parent *place) *place {
	p := &place{refutation: r, parent: parent}
	if parent != nil {
		p.depth = parent.depth + 1
	}
	if r.absurdity != nil {
		w.need(r.absurdity, p, 1)
		return p
	}
	if r.disjunction != nil {
		w.need(r.disjunction, p, 1)
	}
	for side, branch := range r.branches {
		p.children[side] = w.survey(branch, p)
	}
	return p
}

func (w *writer) need(f *fact, p *place, times int) {
	u, known := w.usages[f]
	if !known {
		w.usages[f] = &usage{home: p, count: times}
		for _, premise := range f.premises {
			w.need(premise, p, 1)
		}
		w.order = append(w.order, f)
		return
	}
	u.count += times
	if home := u.home.commonAncestor(p); home != u.home {
		u.home = home
		for _, premise := range f.premises {
			w.need(premise, home, 0)
		}
	}
}

// list mirrors the checker's [add]. The usage is nil for a fact that nothing refers to.
func (w *writer) list(u *usage, f *formula) {
	if u != nil {
		u.slot, u.listed = w.height, true
	}
	w.height += len(f.parts(nil))
}

func node(name coq.Ident, operands ...*Certificate) *Certificate {
	return &Certificate{rule: name, operands: operands}
}

func (w *writer) position(slot int) *Certificate {
	return &Certificate{numeral: coq.Nat(w.height - 1 - slot)}
}

func (w *writer) write(p *place) *Certificate {
	var steps []*Certificate
	for _, f := range p.residents {
		if step := w.introduce(f); step != nil {
			steps = append(steps, step)
		}
	}
	var rest *Certificate
	switch {
	case p.absurdity != nil:
		rest = node("ByContradiction", w.unrounded(p.absurdity))
	case p.disjunction != nil:
		rest = node("ByCases", w.derivation(p.disjunction))
	default:
		rest = node("BySign", w.quote(p.sign))
	}
	height := w.height
	for side, child := range p.children {
		if child != nil {
			w.height = height
			w.list(w.usages[p.assumptions[side]], p.assumptions[side].formula)
			rest.operands = append(rest.operands, w.write(child))
		}
	}
	for _, step := range slices.Backward(steps) {
		step.operands = append(step.operands, rest)
		rest = step
	}
	return rest
}

// introduce returns the step that puts f in the checker's list, without its continuation. It returns
// nil if f is there already, or is better derived where it is used.
func (w *writer) introduce(f *fact) *Certificate {
	u := w.usages[f]
	var step *Certificate
	switch {
	case f.rule == byHypothesis || f.rule == byCase || f.rule == byPart:
		return nil
	case f.rule == byLaw:
		instance := node(f.law.name)
		for _, argument := range f.law.arguments {
			instance.operands = append(instance.operands, w.quote(argument))
		}
		step = node("ByLaw", instance)
	case f.rule == byEquation:
		step = node("ByEquation", w.quote(f.rewriting.atom.poly()), w.derivation(f.premises[0]), w.derivation(f.premises[1]))
		w.list(u, never) // like an equation, it has one part
		return step
	case f.shape == shapeBoth || u.count > 1:
		u.listed = false
		step = node("ByDeriving", w.unrounded(f))
	default:
		return nil
	}
	w.list(u, f.formula)
	return step
}

func (w *writer) derivation(f *fact) *Certificate {
	if f.rounded && !w.usages[f].listed {
		return node("FromRounding", w.unrounded(f))
	}
	return w.unrounded(f)
}

func (w *writer) unrounded(f *fact) *Certificate {
	switch u := w.usages[f]; {
	case u.listed:
		return node("FromFact", w.position(u.slot))
	case f.rule == byPart:
		return node("FromFact", w.position(w.usages[f.premises[0]].slot+f.index))
	case f.rule == byProduct:
		return node("FromProduct", w.derivation(f.premises[0]), w.derivation(f.premises[1]))
	case f.rule == byRewriting:
		return node("FromRewriting", w.position(w.usages[f.premises[0]].slot), w.derivation(f.premises[1]))
	}
	var sum *Certificate
	for i, premise := range f.premises {
		summand := w.derivation(premise)
		if weight := f.weights[i]; weight != one {
			summand = node("FromMultiple", &Certificate{numeral: coq.Number{Kind: coq.KindPositive, Value: weight.big()}}, summand)
		}
		if sum != nil {
			summand = node("FromSum", summand, sum)
		}
		sum = summand
	}
	return sum
}

var landmarkLists memo[*term.Term, []*term.Term]

// landmarksOf mirrors [landmarks] in theories/Checker/Arith.v.
func landmarksOf(t *term.Term) []*term.Term {
	return landmarkLists.get(t, func() (found []*term.Term) {
		plain := []term.Code{
			term.OpAdd, term.OpSub, term.OpMul, term.OpLess, term.OpAtMost, term.OpEqual, term.OpNot, term.OpAnd, term.OpOr,
		}
		t.Walk(func(sub *term.Term) {
			if !sub.IsConst() && !slices.ContainsFunc(plain, sub.Is) {
				found = append(found, sub)
			}
		})
		return found
	})
}

func (w *writer) noteLandmarks(t *term.Term) {
	for _, landmark := range landmarksOf(t) {
		if w.landmarks[landmark] == 0 {
			w.landmarks[landmark] = len(w.landmarks) + 1
			if a := Normalize(landmark).asAtom(); a != nil && w.named[a] == 0 {
				w.named[a] = len(w.landmarks)
			}
		}
	}
}

func (w *writer) quote(p Poly) *Certificate { return &Certificate{term: w.spell(p)} }

// spell writes p with landmarks for variables.
func (w *writer) spell(p Poly) *term.Term {
	sum := term.Const(p.Constant())
	for _, s := range p.summands {
		m := Monomial{Coefficient: s.coefficient.big()}
		for _, a := range s.monomial.atoms {
			m.Atoms = append(m.Atoms, w.spellAtom(a))
		}
		if sum == term.Zero {
			sum = m.Term()
		} else {
			sum = term.Add(m.Term(), sum)
		}
	}
	return sum
}

func (w *writer) spellAtom(a *atom) *term.Term {
	switch k := w.named[a]; {
	case k > 0:
		return term.Var(k)
	case a.term.Kind == term.KindVar:
		w.missing = append(w.missing, a.term)
		return a.term
	case !slices.ContainsFunc(a.operands, func(operand Poly) bool { return !operand.IsConstant() }):
		return a.term
	}
	operands := make([]*term.Term, len(a.operands))
	for i, operand := range a.operands {
		operands[i] = w.spell(operand)
	}
	return term.Apply(a.term.Op, operands...)
}
