package meetings

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// What a shuffle takes from a lane that is absent or outside its mask is undefined. Each local that may
// hold such a value gets a flag that says when it does, and each use of the local checks the flag.

const undefinedValue = "a value that a shuffle took from a lane that is absent or outside its mask"

// FlagName is that of each flag.
const FlagName = "is undefined"

// mark is added to each defined value that is shuffled under early_exit. An absent lane gives any
// number, and so one without the mark.
var mark = term.Const(term.U32.Count())

type tracker struct {
	*kernel.Kernel
	// suspects may hold an undefined value. The flag of each is the local that comes flags later.
	suspects flow.Set
	flags    int
	known    map[*term.Term]*term.Term
	// code is the block so far, and span the place of the statement in hand.
	code []kernel.Statement
	span kernel.Span
}

// trackUndefined reports whether the kernel has a shuffle that may give an undefined value.
func trackUndefined(k *kernel.Kernel) bool {
	t := &tracker{Kernel: k, suspects: suspects(k), flags: len(k.Locals), known: map[*term.Term]*term.Term{}}
	if len(t.suspects) == 0 {
		return false
	}
	k.Locals = append(k.Locals, slices.Repeat([]kernel.Local{{Type: term.Bool, Name: FlagName}}, t.flags)...)
	for i, block := range k.Blocks {
		t.code = nil
		for _, statement := range block.Statements {
			t.span = statement.Span
			t.follow(statement.Instruction)
		}
		t.span = block.Span
		t.use("branches on", block.Condition())
		k.Blocks[i].Statements = t.code
	}
	return true
}

func mayMiss(k *kernel.Kernel, meet kernel.Meet) bool {
	return meet.Kind == kernel.Shuffle && (meet.Mask != kernel.EveryLane || k.Contract.EarlyExit)
}

func suspects(k *kernel.Kernel) flow.Set {
	all := flow.Set{}
	for known := -1; known != len(all); {
		known = len(all)
		for _, block := range k.Blocks {
			for _, statement := range block.Statements {
				switch in := statement.Instruction.(type) {
				case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put:
					if all.HasAny(kernel.Elements(in)) || slices.ContainsFunc(kernel.Operands(in), func(t *term.Term) bool { return all.HasAny(t.Vars()) }) {
						all.Add(kernel.Written(in)...)
					}
				case kernel.Meet:
					if mayMiss(k, in) {
						all.Add(in.Target)
					}
				case kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence:
				}
			}
		}
	}
	return all
}

// undefined holds when one of the terms is. A choice does not depend on the operand that it passes over.
func (t *tracker) undefined(terms ...*term.Term) *term.Term {
	some := term.Zero
	for _, e := range terms {
		if e == nil || e.IsConst() {
			continue
		}
		if t.known[e] == nil {
			t.known[e] = t.undefinedOne(e)
		}
		some = term.Or(some, t.known[e])
	}
	return some
}

func (t *tracker) undefinedOne(e *term.Term) *term.Term {
	a, b := e.Args[0], e.Args[1]
	switch {
	case !t.suspects.HasAny(e.Vars()):
		return term.Zero
	case e.Kind == term.KindVar:
		return term.Var(e.Index + t.flags)
	case e.Is(term.OpIf):
		return term.Or(t.undefined(a), term.Or(term.And(a, t.undefined(b)), term.And(term.Not(a), t.undefined(e.Args[2]))))
	case e.Is(term.OpAnd):
		return term.Or(term.And(t.undefined(a), term.Or(b, t.undefined(b))), term.And(a, t.undefined(b)))
	case e.Is(term.OpOr):
		return t.undefined(term.And(term.Not(a), term.Not(b)))
	default:
		return t.undefined(e.Args[:]...)
	}
}

func (t *tracker) emit(instruction kernel.Instruction) {
	t.code = append(t.code, kernel.Statement{Instruction: instruction, Span: t.span})
}

func (t *tracker) temporary(ty term.Type) int {
	t.Locals = append(t.Locals, kernel.Local{Type: ty})
	return kernel.FirstLocal + len(t.Locals) - 1
}

func (t *tracker) setFlag(local int, undefined *term.Term) {
	if t.suspects[local] {
		t.emit(kernel.Assign{Target: local + t.flags, Value: undefined})
	}
}

func (t *tracker) forbid(condition *term.Term, verb string) {
	if condition != term.Zero {
		t.emit(kernel.Require{
			Otherwise: kernel.Memory, Condition: term.Not(condition), Reason: verb + " " + undefinedValue,
			Help: "use a shuffle's result only if its source lane takes part, or keep that lane in the shuffle with a neutral value",
		})
	}
}

func (t *tracker) use(verb string, terms ...*term.Term) { t.forbid(t.undefined(terms...), verb) }

// follow emits an instruction, with its checks and the changes to its flags.
func (t *tracker) follow(instruction kernel.Instruction) {
	if at, ok := kernel.AddressOf(instruction); ok {
		t.use("takes an address from", at.Allocation, at.Offset)
	}
	switch in := instruction.(type) {
	case kernel.Assign:
		t.setFlag(in.Target, t.undefined(in.Value))
	case kernel.Choose:
		t.setFlag(in.Target, t.undefined(in.Operands...))
	case kernel.Pick:
		if t.use("takes an index from", in.Index); t.suspects[in.Target] {
			t.emit(kernel.Pick{Target: in.Target + t.flags, First: in.First + t.flags, Count: in.Count, Index: in.Index})
		}
	case kernel.Put:
		if t.use("takes an index from", in.Index); t.suspects[in.First] {
			t.emit(kernel.Put{First: in.First + t.flags, Count: in.Count, Index: in.Index, Value: t.undefined(in.Value)})
		}
	case kernel.Require:
		t.use("branches on", in.Condition)
	case kernel.Load:
		t.setFlag(in.Target, term.Zero)
	case kernel.Store:
		t.use("stores", in.Value)
	case kernel.Update:
		// Its terms see the value that it loads, so no choice in them can be decided beforehand.
		t.setFlag(in.Target, term.Zero)
		for _, local := range term.Add(in.Condition, in.Value).Vars() {
			t.use("stores", term.Var(local))
		}
	case kernel.Meet:
		t.meet(in)
		return
	case kernel.Fence:
	}
	t.emit(instruction)
}

func (t *tracker) meet(in kernel.Meet) {
	lane := in.Source
	if in.Kind == kernel.Match {
		lane = nil // its source is the value that it gives
	}
	t.use("takes a mask or a lane from", in.Mask, lane)
	given, target, outside := t.undefined(in.Value), in.Target, term.Zero
	if in.Kind == kernel.Shuffle && in.Mask != kernel.EveryLane {
		// The model has a shuffle read a lane of its mask.
		outside = term.Var(t.temporary(term.Bool))
		t.emit(kernel.Assign{Target: outside.Index, Value: term.Not(kernel.HasLane(in.Mask, in.Source))})
		in.Source = term.If(outside, kernel.Lane, in.Source)
	}
	if in.Kind == kernel.Shuffle && t.Contract.EarlyExit {
		in.Target, in.Value = t.temporary(term.U64), term.Add(term.Wrap(term.U32, in.Value), term.If(given, term.Zero, mark))
		t.emit(in)
		t.emit(kernel.Assign{Target: target, Value: term.Var(in.Target)})
		t.setFlag(target, term.Or(outside, term.Less(term.Var(in.Target), mark)))
		return
	}
	if given != term.Zero {
		// The flag stays behind. So no proof gets past this point, and no refutation ends at it.
		used := t.temporary(term.Bool)
		t.emit(kernel.Choose{Target: used, MadeUp: "whether another lane uses an undefined value that it is given"})
		t.forbid(term.And(given, term.Var(used)), "gives another lane")
	}
	t.emit(in)
	t.setFlag(target, outside)
}
