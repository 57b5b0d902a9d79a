package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxEnumerated limits the operators that one enumeration computes. Coq does about two million a second.
	maxEnumerated = 12_000_000
	// maxPhases is the longest cycle, such as that of a ring of buffers, whose phases are gone through.
	maxPhases = 4
)

// enumeration goes through the values of some terms of a script, as a lemma does in Coq.
type enumeration struct {
	// subjects are the terms that the variables stand for.
	subjects []*term.Term
	stages   []outline.LoopStage
	// definitions has the terms that symbols name.
	definitions map[*term.Term]*term.Term
}

func newEnumeration(path []outline.Fact) *enumeration {
	return &enumeration{definitions: definitionsIn((&outline.Context{Facts: path}).Goal(nil).Hypotheses())}
}

func definitionsIn(hypotheses []outline.Hypothesis) map[*term.Term]*term.Term {
	definitions := map[*term.Term]*term.Term{}
	for _, h := range hypotheses {
		if name, t := h.Term.Args[0], h.Term; h.Origin == outline.Given && t.Is(term.OpEqual) && name.Kind == term.KindVar &&
			!mentions(t.Args[1], func(symbol int) bool { return symbol >= name.Index }) {
			definitions[name] = t.Args[1]
		}
	}
	return definitions
}

func (n *enumeration) clone() *enumeration {
	return &enumeration{slices.Clip(n.subjects), slices.Clip(n.stages), n.definitions}
}

// over lets a subject range from low to limit, or be low if limit is nil. Both are over the subjects so far.
func (n *enumeration) over(subject, low, limit *term.Term) {
	stage := outline.LoopStage{Low: n.rename(low)}
	if limit != nil {
		stage.Limit = n.rename(limit)
	}
	n.subjects, n.stages = append(n.subjects, subject), append(n.stages, stage)
}

// overThreads fails unless the contract fixes the shape of a block.
func (n *enumeration) overThreads(c *outline.Checker) bool {
	for axis := range len(outline.Owner{}) {
		size := c.Pin(term.Input(kernel.BlockDimX + axis))
		if !size.IsConst() {
			return false
		}
		n.over(term.Var(kernel.ThreadX+axis), term.Zero, size)
	}
	return true
}

// overPhases adds the small remainders in t that no subject decides.
func (n *enumeration) overPhases(t *term.Term) {
	for _, phase := range phasesIn(t) {
		if !n.decides(phase) {
			n.over(phase, term.Zero, phase.Args[1])
		}
	}
}

// phasesIn lists the small remainders in t that depend on neither the thread's index nor the watched byte.
func phasesIn(t *term.Term) (phases []*term.Term) {
	for _, atom := range arith.Atoms(t) {
		if !atom.Is(term.OpMod) {
			continue
		}
		if count, _ := atom.Args[1].Small(); count > 0 && count <= maxPhases &&
			!mentions(atom, func(symbol int) bool { return symbol <= kernel.ThreadZ || symbol == outline.WatchedOffset }) {
			phases = append(phases, atom)
		}
	}
	return phases
}

// decides reports whether t can be computed from the subjects.
func (n *enumeration) decides(t *term.Term) bool {
	switch {
	case t.IsConst() || slices.Contains(n.subjects, t):
		return true
	case t.Kind != term.KindApply:
		return n.definitions[t] != nil && n.decides(n.definitions[t])
	default:
		return !t.Is(term.OpInitial) && !t.Is(term.OpFloat) && every(t.Args[:t.Op.Arity()], n.decides)
	}
}

// rename writes a term that the subjects decide over their variables. The names in it become subjects.
func (n *enumeration) rename(t *term.Term) *term.Term {
	for _, atom := range arith.Atoms(t) {
		if value := n.definitions[atom]; value != nil && !slices.Contains(n.subjects, atom) && n.decides(value) {
			n.over(atom, value, nil)
		}
	}
	variables := map[*term.Term]*term.Term{}
	for i, subject := range n.subjects {
		variables[subject] = term.Var(i + 1)
	}
	return t.Replace(variables)
}

func (n *enumeration) provided(condition *term.Term) {
	renamed := n.rename(condition)
	n.stages = append(n.stages, outline.LoopStage{Condition: renamed})
}

// each visits the values that get through all stages, until visit returns false. It reports whether it got to the end.
func (n *enumeration) each(visit func(values []int64) bool) bool {
	values, work := make([]int64, len(n.subjects)), 0
	compiled := func(t *term.Term) func() int64 {
		f, cost := arith.Compile(t), costOf(t)
		return func() int64 {
			value, small := f(values)
			if work += cost; !small {
				work = maxEnumerated
			}
			return value
		}
	}
	run, variable := func() bool { return visit(values) }, len(values)
	for _, stage := range slices.Backward(n.stages) {
		rest := run
		if stage.Condition != nil {
			passes := compiled(stage.Condition)
			run = func() bool { return passes() == 0 || rest() }
			continue
		}
		variable--
		at, low := &values[variable], compiled(stage.Low)
		limit := func() int64 { return *at + 1 }
		if stage.Limit != nil {
			limit = compiled(stage.Limit)
		}
		run = func() bool {
			*at = low()
			for end := limit(); *at < end; *at++ {
				if work++; work >= maxEnumerated || !rest() {
					return false
				}
			}
			return true
		}
	}
	return run() && work < maxEnumerated
}

// costOf estimates the operators that Coq computes for t. It walks along a table, and stops a conjunction early.
func costOf(t *term.Term) int {
	const entriesPerOperator = 16
	switch {
	case t.Kind != term.KindApply:
		return 0
	case t.Is(term.OpTable):
		return len(t.Op.Table.Entries)/entriesPerOperator + costOf(t.Args[0])
	case t.Is(term.OpAnd):
		return 1 + costOf(t.Args[0]) + costOf(t.Args[1])/2
	default:
		return 1 + costOf(t.Args[0]) + costOf(t.Args[1]) + costOf(t.Args[2])
	}
}

// lemma is an enumeration that no values get through, with its number as a clause.
type lemma struct {
	*outline.Derived
	number   int
	subjects []*term.Term
	// equals is set if the lemma gives its last subject as a term over the first few.
	equals *term.Term
}

// state has Coq repeat an enumeration, unless it does already.
func (s *solver) state(n *enumeration) *lemma {
	for i, known := range s.lemmas {
		if slices.Equal(known.Stages, n.stages) {
			return &lemma{Derived: known, number: len(s.contract.checker.Clauses) + i, subjects: n.subjects}
		}
	}
	derived := outline.Enumerated(n.stages)
	return &lemma{Derived: derived, number: s.addLemma(derived), subjects: n.subjects}
}

func (s *solver) instance(l *lemma, values []*term.Term) outline.Hypothesis {
	h := s.contract.checker.InstanceOf(l.Clause, l.number, values)
	h.Origin = outline.Cases
	return h
}

func (s *solver) guide(hypotheses []outline.Hypothesis) (g arith.Guide) {
	g.LastPosition = outline.FirstCopy(outline.Peer+1) - 1
	g.ByEquality = s.byEquality || len(s.contract.foresight.Prophecies) > 0
	for _, h := range hypotheses {
		if slices.Contains(h.Term.Vars(), kernel.ThreadX) { // only in a goal about one thread does it keep its number
			g.LastPosition = outline.Peer
		}
		if h.Origin == outline.Cases {
			g.Cases, g.Summarised = append(g.Cases, h.Term), append(g.Summarised, s.summarised[h.Term]...)
		}
	}
	return g
}

// byCasesOf has the search split one of a goal's hypotheses first.
func byCasesOf(fact *term.Term, goal outline.Goal) outline.Goal {
	all := goal.Hypotheses()
	all[slices.IndexFunc(all, func(h outline.Hypothesis) bool { return h.Term == fact })].Origin = outline.Cases
	goal.Hypotheses = func() []outline.Hypothesis { return all }
	return goal
}
