package refute

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// story is what the one or two threads of a fault did, step by step.
type story struct {
	*subject
	launch *kernel.Launch
	found  *finding
	fault  *interp.Fault
	trails map[kernel.Thread]*threadTrace
	// culprit is the state of the faulty thread.
	culprit *interp.Runner
}

// threadTrace is one thread's steps, up to and including its part in the fault.
type threadTrace struct {
	steps []footprint
	// origins has what went into each local's value.
	origins map[int]origin
	// origin is that of the last step's operands.
	origin origin
}

type footprint struct {
	site kernel.Site
	// offset is that of an access.
	offset *big.Int
}

// origin is what a value owes to arithmetic that wrapped, and to the contents of a buffer.
type origin struct {
	wrap *wrap
	// buffer is a global allocation, or zero.
	buffer int
}

type wrap struct {
	site          kernel.Site
	exact, result *big.Int
}

func (s *subject) tell(found *finding) *story {
	st := &story{subject: s, launch: &found.witness.Launch, found: found, fault: found.fault, trails: map[kernel.Thread]*threadTrace{}}
	last := map[kernel.Thread]int{}
	for _, step := range []*interp.Step{found.fault.Other, &found.fault.Step} {
		if step != nil {
			st.trails[step.Thread], last[step.Thread] = &threadTrace{origins: map[int]origin{}}, step.Count
		}
	}
	_, _ = s.program.Replay(&found.witness, func(_ *interp.Machine, r *interp.Runner) {
		if t := st.trails[r.Thread]; t != nil && r.Steps() <= last[r.Thread] {
			st.record(t, r)
		}
		st.culprit = r
	})
	return st
}

func (st *story) record(t *threadTrace, r *interp.Runner) {
	instruction, step := st.kernel.InstructionAt(r.Site()), footprint{site: r.Site()}
	operands := kernel.Operands(instruction)
	at, accesses := kernel.AddressOf(instruction)
	if accesses {
		step.offset, operands = at.Offset.Eval(r), []*term.Term{at.Offset}
	}
	t.steps = append(t.steps, step)
	// An abort has the origin of the branch before it.
	if instruction == nil && r.Site().Block < len(st.kernel.Blocks) {
		branch, ok := st.kernel.Blocks[r.Site().Block].Terminator.(kernel.Branch)
		if !ok {
			return
		}
		operands = []*term.Term{branch.Condition}
	}
	t.origin = t.originOf(r, operands)
	target, sets := kernel.Target(instruction)
	if !sets {
		return
	}
	result := t.origin
	if assign, ok := instruction.(kernel.Assign); ok {
		result.wrap = cmp.Or(result.wrap, wrapOf(r, st.kernel.Type(target), assign.Value.Eval(r)))
	} else if accesses {
		if result = (origin{}); st.isGlobal(int(at.Allocation.Eval(r).Int64())) {
			result.buffer = int(at.Allocation.Eval(r).Int64())
		}
	}
	t.origins[target] = result
}

func (t *threadTrace) originOf(r *interp.Runner, operands []*term.Term) origin {
	var o origin
	for _, operand := range operands {
		operand.Walk(func(sub *term.Term) {
			if sub.Kind == term.KindVar {
				o = origin{cmp.Or(o.wrap, t.origins[sub.Index].wrap), cmp.Or(o.buffer, t.origins[sub.Index].buffer)}
			} else if ty, exact, ok := unwrap(sub); ok && o.wrap == nil {
				o.wrap = wrapOf(r, ty, exact.Eval(r))
			}
		})
	}
	return o
}

// unwrap undoes [term.Wrap]. It leaves out bytes, since `% 256` is seldom a mistake.
func unwrap(t *term.Term) (term.Type, *term.Term, bool) {
	if !t.Is(term.OpMod) || !t.Args[1].IsConst() {
		return 0, nil, false
	}
	for _, ty := range []term.Type{term.I16, term.I32, term.I64, term.U16, term.U32, term.U64} {
		exact := t.Args[0]
		switch {
		case ty.Count().Cmp(t.Args[1].Value) != 0:
		case !ty.Signed():
			return ty, exact, true
		case exact.Is(term.OpSub) && exact.Args[1] == term.Const(ty.Min()),
			exact.Is(term.OpAdd) && exact.Args[1] == term.Const(negate(ty.Min())):
			return ty, exact.Args[0], true
		}
	}
	return 0, nil, false
}

func wrapOf(r *interp.Runner, ty term.Type, exact *big.Int) *wrap {
	if result := ty.Wrap(exact); result.Cmp(exact) != 0 {
		return &wrap{r.Site(), exact, result}
	}
	return nil
}

// sinceMeeting is a thread's steps after the last meeting that it left, among those that count.
func (st *story) sinceMeeting(thread kernel.Thread, counts func(kernel.Meet) bool) []footprint {
	steps := st.trails[thread].steps
	for i := len(steps) - 2; i >= 0; i-- {
		if meet, ok := st.kernel.InstructionAt(steps[i].site).(kernel.Meet); ok && counts(meet) {
			return steps[i+1:]
		}
	}
	return steps
}

// parting finds the branch at which two runs last went different ways without coming together again.
func parting(a, b []footprint) (kernel.Site, bool) {
	var branch kernel.Site
	parted := false
	for {
		same := 0
		for same < len(a) && same < len(b) && a[same].site == b[same].site {
			same++
		}
		if same == len(a) && same == len(b) {
			return branch, parted
		}
		if same > 0 {
			branch, parted = a[same-1].site, true
		}
		ahead := map[kernel.Site]int{}
		for i := len(b) - 1; i >= same; i-- {
			ahead[b[i].site] = i
		}
		join := slices.IndexFunc(a[same:], func(step footprint) bool { _, ok := ahead[step.site]; return ok })
		if join < 0 {
			return branch, parted
		}
		a, b = a[same+join:], b[ahead[a[same+join].site]:]
	}
}

// who is "thread 1 of block 0", with as many coordinates as the launch has.
func (st *story) who(t kernel.Thread) string {
	return "thread " + st.index(t) + " of block " + coordinates(t.Block, st.launch.GridDim())
}

func (st *story) index(t kernel.Thread) string { return coordinates(t.Index, st.launch.BlockDim()) }

func coordinates(point, sizes [3]int64) string {
	switch {
	case sizes[2] > 1:
		return kernel.Triple(point)
	case sizes[1] > 1:
		return fmt.Sprintf("(%d, %d)", point[0], point[1])
	default:
		return fmt.Sprint(point[0])
	}
}

// place names an offset of an allocation: "tile[3]", or "byte 6 of records[0]", with the name between two quotes.
func (st *story) place(allocation int, offset *big.Int, quote string) string {
	if allocation < 1 || allocation > len(st.kernel.Allocations) {
		return "an address in no allocation"
	}
	a := st.kernel.Allocations[allocation-1]
	name, start, stride := a.Name, zero, a.Stride
	if p := st.pointerTo(allocation, offset); p != nil {
		name, start, stride = p.Name, p.Offset.Eval(st.culprit), p.Stride
	}
	if a.Pitch != 0 {
		entry := new(big.Int).Div(offset, big.NewInt(a.Pitch))
		name, start = fmt.Sprintf(name, entry), product(entry, big.NewInt(a.Pitch))
	}
	index, within := new(big.Int).DivMod(difference(offset, start), big.NewInt(int64(max(stride, 1))), new(big.Int))
	if within.Sign() != 0 || a.Extent != term.Int(int64(stride)) || index.Sign() != 0 {
		name = fmt.Sprintf("%s[%s]", name, index)
	}
	if within.Sign() != 0 {
		return fmt.Sprintf("byte %s of %s", within, quote+name+quote)
	}
	return quote + name + quote
}

// pointerTo is the first parameter whose elements cover an offset, or else the first into its allocation.
func (st *story) pointerTo(allocation int, offset *big.Int) *kernel.Parameter {
	var first *kernel.Parameter
	for i := range st.kernel.Parameters {
		p := &st.kernel.Parameters[i]
		if p.Value != nil || p.Allocation != allocation {
			continue
		}
		start, bytes := p.Offset.Eval(st.culprit), product(p.Length.Eval(st.culprit), big.NewInt(int64(p.Stride)))
		if interval.New(start, plus(sum(start, bytes), -1)).Has(offset) {
			return p
		}
		first = cmp.Or(first, p)
	}
	return first
}
