package lower

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

var orderings = map[string]kernel.Ordering{
	"Relaxed": kernel.Relaxed, "Acquire": kernel.Acquire, "Release": kernel.Release, "AcqRel": kernel.AcqRel, "SeqCst": kernel.SeqCst,
}

// atomicUpdates gives the new value from the old one and the operand, by the name of the intrinsic.
var atomicUpdates = map[string]operator{
	"xadd": term.Add, "xsub": term.Sub, "and": term.BitAnd, "or": term.BitOr, "xor": term.BitXor,
	"max": term.Max, "umax": term.Max, "min": term.Min, "umin": term.Min,
	"xchg": func(_, operand *term.Term) *term.Term { return operand },
	"nand": func(old, operand *term.Term) *term.Term { return term.Sub(term.Int(-1), term.BitAnd(old, operand)) },
}

// atomicIntrinsic lowers core's atomics.
func (l *lowering) atomicIntrinsic(name string, c invocation) (value, bool) {
	name, isAtomic := strings.CutPrefix(name, "atomic_")
	name, orders := orderingsInName(name)
	for _, arg := range c.path.Last().Args {
		if ordering, ok := orderings[strings.TrimPrefix(arg.String(), "core::intrinsics::AtomicOrdering::")]; ok {
			orders = append(orders, ordering)
		}
	}
	if !isAtomic || len(orders) == 0 {
		return unit, false
	}
	orders, scope := l.asEmitted(name, orders)
	mode := kernel.Mode{Atomic: true, Ordering: orders[0], Scope: scope}
	switch {
	case name == "fence":
		l.Emit(kernel.Fence{Ordering: orders[0], Scope: scope})
		return unit, true
	case name == "singlethreadfence":
		l.checkCompilerFence()
		return unit, true // it orders nothing between threads
	case name == "load":
		return l.behind(c.args[0], func(p place) value { return l.loadWith(p, mode) }), true
	case name == "store":
		return l.behind(c.args[0], func(p place) value { return l.storeWith(p, mode, c.args[1]) }), true
	case (name == "min" || name == "max") && !c.result.Signed, (name == "umin" || name == "umax") && c.result.Signed:
		return unit, false // the name says how it compares, and here the type says otherwise
	case atomicUpdates[name] != nil:
		operand := l.bits(l.snapshot(c.args[1]))
		u := ir.Update{Success: orders[0], Scope: scope, Change: func(old *term.Term) (_, _ *term.Term) { return term.One, atomicUpdates[name](old, operand) }}
		return l.behind(c.args[0], func(p place) value { return l.update(p, u) }), true
	case (name == "cxchg" || name == "cxchgweak") && len(orders) == 2:
		return l.compareExchange(c, orders, scope, name == "cxchgweak"), true
	default:
		return unit, false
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

func (l *lowering) compareExchange(c invocation, orders []kernel.Ordering, scope kernel.Scope, weak bool) value {
	expected, stored, spurious := l.bits(l.snapshot(c.args[1])), l.bits(c.args[2]), term.Zero
	if weak {
		spurious = l.AnyValue(term.Bool, "")
	}
	succeeds := func(old *term.Term) *term.Term { return term.And(term.Equal(old, expected), term.Not(spurious)) }
	u := ir.Update{Success: orders[0], Failure: orders[1], Scope: scope, Change: func(old *term.Term) (_, _ *term.Term) { return succeeds(old), stored }}
	old := l.behind(c.args[0], func(p place) value { return l.update(p, u) })
	return tuple(old, l.scalar(boolType, succeeds(l.bits(old))))
}

func (l *lowering) atomicType(t *mir.Type) term.Type {
	if !isScalar(t) {
		l.Unsupported("an atomic `%s`", t)
	}
	return l.scalarType(t)
}

// refuseLocal stops at an atomic access to a thread's stack. PTX defines none there, and rustc emits
// them all the same unless it can keep the variable in a register.
func (l *lowering) refuseLocal(p place) {
	if p.inVariable() {
		l.Unsupported("an atomic operation on a local or a constant, which PTX does not define,")
	}
}

func (l *lowering) loadWith(p place, mode kernel.Mode) value {
	if p.inVariable() && !mode.Atomic {
		return l.load(p)
	}
	l.refuseLocal(p)
	return l.scalar(p.typ, l.loadScalar(l.atomicType(p.typ), l.addressAt(p, 0), mode))
}

func (l *lowering) storeWith(p place, mode kernel.Mode, v value) value {
	if p.inVariable() && !mode.Atomic {
		return l.store(p, v)
	}
	l.refuseLocal(p)
	l.requireWritable(p.access, mode.Atomic)
	l.Emit(kernel.Store{Type: l.atomicType(p.typ), Address: l.addressAt(p, 0), Mode: mode, Value: l.bits(v)})
	return unit
}

func (l *lowering) update(p place, u ir.Update) value {
	l.refuseLocal(p)
	l.requireWritable(p.access, true)
	return l.scalar(p.typ, l.Update(l.atomicType(p.typ), l.addressAt(p, 0), u))
}

// checkCompilerFence refuses a `compiler_fence` unless the kernel compiles, since LLVM can abort on its scope.
func (l *lowering) checkCompilerFence() {
	if l.crate.WhyNoPTX() != "" {
		return
	}
	_, err := l.crate.Emitted(l.ctx, l.entry.Function, l.entry.Name)
	if l.check(l.ctx.Err()); err != nil {
		l.Unsupported("a `compiler_fence`, which rustc does not compile to PTX (call `fence`)")
	}
}
