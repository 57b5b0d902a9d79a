package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Trend mirrors [trend]: the way in which every update moves an element.
type Trend uint8

// The trends, by their names in Coq.
const (
	Wanders Trend = iota
	Rises
	Falls
)

func (t Trend) String() string { return [...]string{"Wanders", "Rises", "Falls"}[t] }

func (t Trend) towards(from, to *term.Term) *term.Term {
	return [...]*term.Term{term.One, term.AtMost(from, to), term.AtMost(to, from)}[t]
}

// trendOf guesses from the shape of what an update stores.
func trendOf(in kernel.Update) Trend {
	switch v, got := in.Value, term.Var(in.Target); {
	case v.Is(term.OpBitOr), v.Is(term.OpIf) && v.Args[1] == got:
		return Rises
	case v.Is(term.OpBitAnd), v.Is(term.OpIf) && v.Args[2] == got:
		return Falls
	default:
		return Wanders
	}
}

// movements lists the plans in which the claim follows from what one thread has stored.
func (s *search) movements(base Plan, p *prepared) (all []Plan) {
	var trends []Trend
	for _, instruction := range instructions(s.kernel) {
		if in, ok := instruction.(kernel.Update); ok && in.Address.Allocation == term.Int(base.Result.Allocation) && !slices.Contains(trends, trendOf(in)) {
			trends = append(trends, trendOf(in))
		}
	}
	if len(trends) == 0 {
		trends = []Trend{Wanders}
	}
	base.Method = Moved
	bounds := len(p.tables) == 0 && !isEquated(p.claim, base.Result.final())
	for _, base.ByLatest = range []bool{!bounds, bounds} {
		for _, base.Trend = range trends {
			for _, base.Owner = range owners(s.readers(base.Result, p)) {
				all = append(all, s.withInvariants(base, p)...)
			}
		}
	}
	return all
}

// isEquated reports whether a claim says anywhere that the value equals something.
func isEquated(claim, value *term.Term) bool {
	if claim.Is(term.OpOr) || claim.Is(term.OpAnd) {
		return isEquated(claim.Args[0], value) || isEquated(claim.Args[1], value)
	}
	return claim.Is(term.OpEqual) && slices.Contains(claim.Args[:2], value)
}

// readers lists the loads of what a claim compares its result with, those in loops first. Of a
// fold, that is the first element.
func (s *search) readers(result Element, p *prepared) (all []source) {
	wanted := s.readsIn(p.claim, result)
	for _, t := range p.tables {
		wanted = append(wanted, s.readsIn(t.next.Replace(bindings{lawVar: t.low}), result)...)
	}
	for _, e := range wanted {
		if len(finalReads(e.Offset)) == 0 {
			all = append(all, reaching(s.reads, e, p)...)
		}
	}
	return all
}

func (o *ghostProgram) movedClaim() *term.Term {
	old, final, concerned := o.watched().initial(), o.watched().final(), o.inCharge()
	if o.plan.ByLatest {
		concerned = term.If(term.Equal(final, old), concerned, term.Equal(term.Add(old, o.the(latest)), final))
	}
	return term.Implies(concerned, o.ifBeyond(term.Add(old, o.the(peak))))
}

// ifBeyond says that the claim holds if the result ends at or beyond a value.
func (o *ghostProgram) ifBeyond(value *term.Term) *term.Term {
	final := o.watched().final()
	return term.Implies(term.And(o.plan.Trend.towards(o.watched().initial(), final), o.plan.Trend.towards(value, final)), o.claim)
}

// ifEndsAs says that the claim holds if the result changes, and ends as a value.
func (o *ghostProgram) ifEndsAs(value *term.Term) *term.Term {
	old, final := o.watched().initial(), o.watched().final()
	return term.Implies(term.All(term.Equal(value, final), term.Not(term.Equal(final, old)), o.plan.Trend.towards(old, final)), o.claim)
}

// extremes guesses that what a thread has stored, or keeps to store later, settles the claim.
func (s *search) extremes(l *flow.Loop, o *ghostProgram, p *prepared) (guesses []*term.Term) {
	old := o.watched().initial()
	var kept []*term.Term
	for _, local := range s.kept(l, o.plan.Result) {
		kept = append(kept, term.Var(local))
	}
	concerned := o.inCharge()
	if o.plan.ByLatest {
		concerned = term.And(concerned, term.Equal(o.watched().final(), old))
		for _, value := range append(kept, term.Add(old, o.the(latest))) {
			guesses = append(guesses, o.ifEndsAs(value))
		}
	}
	for _, value := range append(kept, term.Add(old, o.the(peak))) {
		guesses = append(guesses, term.Implies(concerned, o.ifBeyond(value)))
		for _, from := range s.readers(o.watched(), p) {
			if depth := slices.Index(from.Loops, l.Header); depth >= 0 {
				guesses = append(guesses, term.Implies(term.And(concerned, from.passed(depth, itself)), o.ifBeyond(value)))
			}
		}
	}
	return guesses
}

// kept lists the locals that a loop assigns, and from which an update of the result after it computes what it stores.
func (s *search) kept(l *flow.Loop, result Element) []int {
	uses, stored := map[int][]int{}, []int{}
	for b, block := range s.kernel.Blocks {
		for _, statement := range block.Statements {
			switch in := statement.Instruction.(type) {
			case kernel.Assign:
				if !l.Contains[b] {
					uses[in.Target] = append(uses[in.Target], in.Value.Vars()...)
				}
			case kernel.Update:
				if !l.Contains[b] && result.mayBeAt(in.Address) {
					stored = append(stored, in.Value.Vars()...)
				}
			case kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Store, kernel.Fence, kernel.Meet:
			}
		}
	}
	return slices.DeleteFunc(flow.Edges(uses).Reach(stored...), func(x int) bool { return !l.Assigns[x] })
}

// extremeGuidance sets apart the owner, and the iteration in which it reads the claim's element.
func (s *search) extremeGuidance(built *kernel.Kernel, o *ghostProgram, p *prepared) prove.Guidance {
	readers := s.readers(o.watched(), p)
	g := prove.Guidance{Cases: o.cases(), Steps: steps{{}: o.aboutOwner(readers)}}
	s.splitAt(&g, o, readers)
	for b, block := range built.Blocks {
		for i, statement := range block.Statements {
			if in, ok := statement.Instruction.(kernel.Assign); ok && in.Target == o.local(latest) && o.plan.ByLatest {
				g.Steps[kernel.Site{Block: b, Index: i}] = []*term.Term{o.ifEndsAs(term.Add(o.watched().initial(), in.Value))}
			}
		}
	}
	return g
}
