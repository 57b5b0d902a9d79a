package simplify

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

// Facts are what holds whenever a thread is at some point of the code.
type Facts struct {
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

// NewFacts holds only what is true everywhere in k.
func NewFacts(k *kernel.Kernel) *Facts {
	return &Facts{k, map[int]mentioning{}, map[*term.Term]mentioning{}, map[*term.Term]interval.Interval{}, flow.Set{}}
}

// CloneFor returns the same facts about a kernel with the same locals.
func (f *Facts) CloneFor(k *kernel.Kernel) *Facts {
	return &Facts{k, maps.Clone(f.values), maps.Clone(f.truths), maps.Clone(f.ranges), maps.Clone(f.mentioned)}
}

// Join keeps what other knows too.
func (f *Facts) Join(other *Facts) {
	maps.DeleteFunc(f.values, func(local int, value mentioning) bool { return other.values[local].term != value.term })
	maps.DeleteFunc(f.truths, func(condition *term.Term, _ mentioning) bool { return !other.holds(condition) })
	for leaf, bounds := range f.ranges {
		f.ranges[leaf] = bounds.Hull(other.ranges[leaf])
	}
}

// Implies reports whether f holds all that other does.
func (f *Facts) Implies(other *Facts) bool {
	for local, value := range other.values {
		if f.values[local].term != value.term {
			return false
		}
	}
	for condition := range other.truths {
		if !f.holds(condition) {
			return false
		}
	}
	for leaf, bounds := range other.ranges {
		if !f.ranges[leaf].Within(bounds) {
			return false
		}
	}
	return true
}

// Keep drops the values of all other locals, and their ranges unless a fact mentions them.
func (f *Facts) Keep(locals flow.Set) {
	// A map never shrinks, and each block has a copy.
	values, ranges, mentioned := map[int]mentioning{}, map[*term.Term]interval.Interval{}, flow.Set{}
	for local, value := range f.values {
		if locals[local] {
			values[local] = value
			mentioned.Add(value.vars...)
		}
	}
	for _, truth := range f.truths {
		mentioned.Add(truth.vars...)
	}
	for leaf, bounds := range f.ranges {
		if leaf.Kind != term.KindVar || leaf.Index < kernel.FirstLocal || locals[leaf.Index] || mentioned[leaf.Index] {
			ranges[leaf] = bounds
		}
	}
	f.values, f.ranges, f.mentioned = values, ranges, mentioned
}

func (f *Facts) holds(condition *term.Term) bool { return f.truths[condition].term != nil }

func (f *Facts) mention(t *term.Term) mentioning {
	f.mentioned.AddVars(t)
	return mentioning{t, t.Vars()}
}

// Forget drops all that depends on a local's value.
func (f *Facts) Forget(local int) {
	delete(f.values, local)
	delete(f.ranges, term.Var(local))
	if f.mentioned[local] {
		maps.DeleteFunc(f.values, func(_ int, m mentioning) bool { return slices.Contains(m.vars, local) })
		maps.DeleteFunc(f.truths, func(_ *term.Term, m mentioning) bool { return slices.Contains(m.vars, local) })
		delete(f.mentioned, local)
	}
}

// assign records that a local is set. Arithmetic in a machine type is not recorded, so that it stays one statement.
func (f *Facts) assign(local int, value *term.Term) {
	ty, bounds := f.kernel.Type(local), f.bounds(value)
	f.Forget(local)
	if !bounds.Within(interval.Of(ty)) {
		return
	}
	f.ranges[term.Var(local)] = bounds
	inlined := value.Kind != term.KindApply || (ty == term.Integer || ty == term.Bool) && value.Size() <= maxInlined
	if inlined && !slices.Contains(value.Vars(), local) {
		f.values[local] = f.mention(value)
	}
}

// Assume records that a condition holds.
func (f *Facts) Assume(condition *term.Term) {
	a, b := condition.Args[0], condition.Args[1]
	switch {
	case condition.IsConst():
		return
	case condition.Is(term.OpAnd):
		f.Assume(a)
		f.Assume(b)
	case condition.Is(term.OpLess):
		f.narrow(a, interval.Interval{High: f.bounds(b).Shift(-1).High})
		f.narrow(b, interval.Interval{Low: f.bounds(a).Shift(1).Low})
		f.Assume(term.AtMost(a, b))
		f.Assume(term.Not(term.Equal(a, b)))
	case condition.Is(term.OpAtMost):
		f.narrow(a, interval.Interval{High: f.bounds(b).High})
		f.narrow(b, interval.Interval{Low: f.bounds(a).Low})
	case condition.Is(term.OpNot) && a.Is(term.OpEqual) && a.Args[1] == term.Zero && f.bounds(a.Args[0]).Natural():
		f.narrow(a.Args[0], interval.Interval{Low: one})
	}
	f.truths[condition] = f.mention(condition)
}

func (f *Facts) narrow(t *term.Term, bounds interval.Interval) {
	if t.Kind == term.KindVar || t.Kind == term.KindInput {
		f.ranges[t] = f.ranges[t].Meet(bounds)
	}
}

// Step simplifies an instruction and records its effect. It returns nil for one that has none.
func (f *Facts) Step(instruction kernel.Instruction) kernel.Instruction {
	if in, ok := instruction.(kernel.Update); ok {
		in.Address.Allocation, in.Address.Offset = f.Simplify(in.Address.Allocation), f.Simplify(in.Address.Offset)
		f.Forget(in.Target)
		in.Condition, in.Value = f.Simplify(in.Condition), f.Simplify(in.Value)
		return in
	}
	instruction = kernel.MapOperands(instruction, f.Simplify)
	switch in := instruction.(type) {
	case kernel.Assign:
		return f.stepAssign(in)
	case kernel.Require:
		if in.Condition.IsTrue() {
			return nil
		}
		f.Assume(in.Condition)
	case kernel.Pick:
		if index, ok := in.Index.Small(); ok && 0 <= index && index < in.Count {
			return f.Step(kernel.Assign{Target: in.Target, Value: term.Var(in.First + index)})
		}
	case kernel.Put:
		if index, ok := in.Index.Small(); ok && 0 <= index && index < in.Count {
			return f.Step(kernel.Assign{Target: in.First + index, Value: in.Value})
		}
	case kernel.Choose, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	for _, local := range kernel.Written(instruction) {
		f.Forget(local)
	}
	return instruction
}

func (f *Facts) stepAssign(in kernel.Assign) kernel.Instruction {
	if in.Value.IsConst() {
		in.Value = term.Const(f.kernel.Type(in.Target).Wrap(in.Value.Value))
	}
	if in.Value == term.Var(in.Target) {
		return nil
	}
	f.assign(in.Target, in.Value)
	return in
}
