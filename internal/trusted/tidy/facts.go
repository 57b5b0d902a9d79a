package tidy

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxInlined is the most nodes of a definition that is copied into its uses.
const maxInlined = 24

// facts are what holds whenever a thread is at some point of the code.
type facts struct {
	kernel *kernel.Kernel
	// values gives a term that a local equals.
	values map[int]mentioning
	// truths holds conditions that are not zero.
	truths map[*term.Term]mentioning
	// ranges narrows variables and inputs.
	ranges map[*term.Term]interval.Interval
	// mentioned holds at least the locals that a term in values or truths mentions.
	mentioned flow.Set
}

// mentioning is a term with its variables.
type mentioning struct {
	term *term.Term
	vars []int
}

func newFacts(k *kernel.Kernel) *facts {
	return &facts{k, map[int]mentioning{}, map[*term.Term]mentioning{}, map[*term.Term]interval.Interval{}, flow.Set{}}
}

func (f *facts) clone() *facts {
	return &facts{f.kernel, maps.Clone(f.values), maps.Clone(f.truths), maps.Clone(f.ranges), maps.Clone(f.mentioned)}
}

// join keeps what other knows too.
func (f *facts) join(other *facts) {
	maps.DeleteFunc(f.values, func(local int, value mentioning) bool { return other.values[local].term != value.term })
	maps.DeleteFunc(f.truths, func(condition *term.Term, _ mentioning) bool { return !other.holds(condition) })
	for leaf, bounds := range f.ranges {
		f.ranges[leaf] = bounds.Hull(other.ranges[leaf])
	}
}

func (f *facts) holds(condition *term.Term) bool { return f.truths[condition].term != nil }

func (f *facts) mention(t *term.Term) mentioning {
	f.mentioned.AddVars(t)
	return mentioning{t, t.Vars()}
}

// forget drops all that depends on a local's value.
func (f *facts) forget(local int) {
	delete(f.values, local)
	delete(f.ranges, term.Var(local))
	if f.mentioned[local] {
		maps.DeleteFunc(f.values, func(_ int, m mentioning) bool { return slices.Contains(m.vars, local) })
		maps.DeleteFunc(f.truths, func(_ *term.Term, m mentioning) bool { return slices.Contains(m.vars, local) })
		delete(f.mentioned, local)
	}
}

// assign records that a local is set. Arithmetic in a machine type is not recorded, so that it stays one statement.
func (f *facts) assign(local int, value *term.Term) {
	ty, bounds := f.kernel.Type(local), f.bounds(value)
	f.forget(local)
	if !bounds.Within(interval.Of(ty)) {
		return
	}
	f.ranges[term.Var(local)] = bounds
	inlined := value.Kind != term.KindApply || (ty == term.Integer || ty == term.Bool) && nodes(value) <= maxInlined
	if inlined && !slices.Contains(value.Vars(), local) {
		f.values[local] = f.mention(value)
	}
}

// assume records that a condition holds.
func (f *facts) assume(condition *term.Term) {
	a, b := condition.Args[0], condition.Args[1]
	switch {
	case condition.IsConst():
		return
	case condition.Is(term.OpAnd):
		f.assume(a)
		f.assume(b)
	case condition.Is(term.OpLess):
		f.narrow(a, interval.Interval{High: f.bounds(b).Shift(-1).High})
		f.narrow(b, interval.Interval{Low: f.bounds(a).Shift(1).Low})
		f.assume(term.AtMost(a, b))
		f.assume(term.Not(term.Equal(a, b)))
	case condition.Is(term.OpAtMost):
		f.narrow(a, interval.Interval{High: f.bounds(b).High})
		f.narrow(b, interval.Interval{Low: f.bounds(a).Low})
	case condition.Is(term.OpNot) && a.Is(term.OpEqual) && a.Args[1] == term.Zero && f.bounds(a.Args[0]).Natural():
		f.narrow(a.Args[0], interval.Interval{Low: one})
	}
	f.truths[condition] = f.mention(condition)
}

func (f *facts) narrow(t *term.Term, bounds interval.Interval) {
	if t.Kind == term.KindVar || t.Kind == term.KindInput {
		f.ranges[t] = f.ranges[t].Meet(bounds)
	}
}
