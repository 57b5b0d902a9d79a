package primitives

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/operators"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var orderings = map[string]kernel.Ordering{
	"Relaxed": kernel.Relaxed, "Acquire": kernel.Acquire, "Release": kernel.Release, "AcqRel": kernel.AcqRel, "SeqCst": kernel.SeqCst,
}

// atomicUpdates gives the new value from the old one and the operand, by the name of the intrinsic.
var atomicUpdates = map[string]operators.Operator{
	"xadd": term.Add, "xsub": term.Sub, "and": term.BitAnd, "or": term.BitOr, "xor": term.BitXor,
	"max": term.Max, "umax": term.Max, "min": term.Min, "umin": term.Min,
	"xchg": func(_, operand *term.Term) *term.Term { return operand },
	"nand": func(old, operand *term.Term) *term.Term { return term.Sub(term.Int(-1), term.BitAnd(old, operand)) },
}

// atomicIntrinsic lowers core's atomics.
func (lib *Library) atomicIntrinsic(name string, c Invocation) (values.Value, bool) {
	name, isAtomic := strings.CutPrefix(name, "atomic_")
	name, orders := orderingsInName(name)
	for _, arg := range c.Path.Last().Args {
		if ordering, ok := orderings[strings.TrimPrefix(arg.String(), "core::intrinsics::AtomicOrdering::")]; ok {
			orders = append(orders, ordering)
		}
	}
	if !isAtomic || len(orders) == 0 {
		return values.Unit, false
	}
	orders, scope := lib.asEmitted(name, orders)
	mode := kernel.Mode{Atomic: true, Ordering: orders[0], Scope: scope}
	switch {
	case name == "fence":
		lib.Emit(kernel.Fence{Ordering: orders[0], Scope: scope})
		return values.Unit, true
	case name == "singlethreadfence":
		lib.checkCompilerFence()
		return values.Unit, true // it orders nothing between threads
	case name == "load":
		return lib.Behind(c.Args[0], func(p memory.Place) values.Value { return lib.LoadWith(p, mode) }), true
	case name == "store":
		return lib.Behind(c.Args[0], func(p memory.Place) values.Value { return lib.StoreWith(p, mode, c.Args[1]) }), true
	case (name == "min" || name == "max") && !c.Result.Signed, (name == "umin" || name == "umax") && c.Result.Signed:
		return values.Unit, false // the name says how it compares, and here the type says otherwise
	case atomicUpdates[name] != nil:
		operand := lib.Bits(lib.Snapshot(c.Args[1]))
		u := ir.Update{Success: orders[0], Scope: scope, Change: func(old *term.Term) (_, _ *term.Term) { return term.One, atomicUpdates[name](old, operand) }}
		return lib.Behind(c.Args[0], func(p memory.Place) values.Value { return lib.UpdatePlace(p, u) }), true
	case (name == "cxchg" || name == "cxchgweak") && len(orders) == 2:
		return lib.compareExchange(c, orders, scope, name == "cxchgweak"), true
	default:
		return values.Unit, false
	}
}

// orderingsInName splits a name such as cxchg_acquire_relaxed, which older releases of Rust have.
func orderingsInName(name string) (operation string, orders []kernel.Ordering) {
	words := strings.Split(name, "_")
	for _, word := range words[1:] {
		for spelling, ordering := range orderings {
			if word == strings.ToLower(spelling) {
				orders = append(orders, ordering)
			}
		}
	}
	if len(orders) != len(words)-1 {
		return name, nil
	}
	return words[0], orders
}

func (lib *Library) compareExchange(c Invocation, orders []kernel.Ordering, scope kernel.Scope, weak bool) values.Value {
	expected, stored, spurious := lib.Bits(lib.Snapshot(c.Args[1])), lib.Bits(c.Args[2]), term.Zero
	if weak {
		spurious = lib.failsSpuriously()
	}
	succeeds := func(old *term.Term) *term.Term { return term.And(term.Equal(old, expected), term.Not(spurious)) }
	u := ir.Update{Success: orders[0], Failure: orders[1], Scope: scope, Change: func(old *term.Term) (_, _ *term.Term) { return succeeds(old), stored }}
	old := lib.Behind(c.Args[0], func(p memory.Place) values.Value { return lib.UpdatePlace(p, u) })
	return values.Tuple(old, lib.Scalar(types.Bool, succeeds(lib.Bits(old))))
}

// failsSpuriously may hold any number of times in a row, but not for ever. A local counts the failures down, and
// is chosen again once they have run out.
func (lib *Library) failsSpuriously() *term.Term {
	left := lib.NewLocals(kernel.Local{Type: term.Integer, Name: "spurious failures"}, 1)
	more := term.Less(term.Zero, term.Var(left))
	lib.Emit(kernel.Assign{Target: left, Value: term.If(more, term.Sub(term.Var(left), term.One), lib.AnyValue(term.Integer, ""))})
	return lib.Hold(kernel.Local{Type: term.Bool}, more)
}

// checkCompilerFence refuses a `compiler_fence` unless the kernel compiles, since LLVM can abort on its scope.
func (lib *Library) checkCompilerFence() {
	if lib.Crate.WhyNoPTX() != "" {
		return
	}
	_, err := lib.Emitted()
	if lib.CheckFact(lib.Ctx.Err()); err != nil {
		lib.Unsupported("a `compiler_fence`, which rustc does not compile to PTX (call `fence`)")
	}
}
