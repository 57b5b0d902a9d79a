package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/primitives"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// panicFunctions matches the functions of core that never return because they panic.
var panicFunctions = regexp.MustCompile(`panic|_fail(ed|ure)?\b|_fail_rt$|^intrinsics::abort(_immediate)?$|^core_arch::nvptx::trap$`)

func (l *lowering) call(t *mir.Call) {
	callee := l.operand(t.Func)
	if callee.Type.Kind == mir.TypeFnDef {
		l.callPath(t, callee.Type.Path, false)
		return
	}
	allocation := l.PointerOf(callee).Allocation
	known := l.OptionsOf(allocation)
	if known == nil {
		l.Unsupported("a call through a pointer whose origin is not known")
	}
	callOption := func(option *term.Term) {
		to, _ := l.TargetOf(option)
		if to.Function == nil {
			l.Unsupported("a call through a pointer that may not come from a function")
		}
		if !sameSignature(to.Element, callee.Type) {
			l.Unsupported("a call of a `%s` as a `%s`", to.Element, callee.Type)
		}
		l.callPath(t, to.Function, strings.HasPrefix(to.Function.Last().Name, "{closure#"))
	}
	for _, option := range known[1:] {
		l.Branch(term.Equal(allocation, option), func() { callOption(option) })
	}
	callOption(known[0])
}

func sameSignature(a, b *mir.Type) bool {
	same := func(x, y *mir.Type) bool { return fmt.Sprint(x) == fmt.Sprint(y) }
	return slices.EqualFunc(a.Elems, b.Elems, same) && same(a.Elem, b.Elem)
}

// callPath lowers a call of a known function. bareClosure is set for a closure that is called
// through a function pointer, and so is not given its captures.
func (l *lowering) callPath(t *mir.Call, path *mir.Path, bareClosure bool) {
	c := primitives.Invocation{Path: path, Result: l.TypeOf(t.Dest)}
	if bareClosure {
		c.Args = []values.Value{values.Unit}
	}
	for _, arg := range t.Args {
		c.Args = append(c.Args, l.operand(arg))
	}
	name, inCore := l.coreFunction(path)
	if inCore && t.Target == mir.NoBlock && panicFunctions.MatchString(name) {
		abort := kernel.Abort{Fault: kernel.Panic}
		l.Span, abort.Reason = l.Namer.Panic(l.Source(), name)
		l.End(abort)
		return
	}
	if inCore && rustc.IsDropGlue(name) && len(c.Args) == 1 {
		l.dropAt(c.Args[0].Type.Elem, t.Target, func() values.Value { return c.Args[0] })
		return
	}
	result, done := l.primitives.Call(c, name, inCore)
	switch {
	case !done:
		instance, err := l.Crate.Resolve(l.Ctx, path)
		if err != nil && (inCore || path.Trait != nil && strings.HasPrefix(path.Trait.Name(), "core::")) {
			instance, err = l.Crate.CoreFunction(l.Ctx, path, len(c.Args))
			l.AssumeGap(l.Crate.Gaps().Core)
			c.Args, l.missesCore = append([]values.Value{values.Unit}, c.Args...), l.missesCore || err != nil
		}
		l.CheckFact(err)
		if l.primitives.RefuseStub(path, instance); t.Target == mir.NoBlock && !inCore && l.Crate.Dialect == rustc.CUDAOxide {
			l.End(kernel.Abort{Fault: kernel.Panic, Reason: "traps, as cuda-oxide does in place of calling a function that never returns"})
			return
		}
		l.enter(path.String(), instance, c.Args, &t.Dest, t.Target)
	case t.Target == mir.NoBlock:
		l.End(unreachable)
	default:
		l.Write(t.Dest, result)
		l.jump(l.Frame, t.Target)
	}
}

// coreFunction returns the name of a function of the real core, without "core::" and generic arguments.
func (l *lowering) coreFunction(path *mir.Path) (string, bool) {
	name, ok := strings.CutPrefix(path.Name(), "core::")
	if !ok || l.CoreIsReal {
		return name, ok
	}
	_, err := l.Crate.Resolve(l.Ctx, path)
	hasTwin, calledByCore := err == nil, l.Crate.InSysroot(l.Site.Span)
	switch {
	case calledByCore && !hasTwin:
		return name, true
	case !calledByCore && hasTwin && strings.HasPrefix(name, "core_arch::"): // private in the real core
		return "", false
	}
	l.Unsupported("a call of `%s`, in a crate that has its own `core`,", path)
	return "", false
}

// enter goes on in a copy of a function's body. result is nil if the caller wants none.
func (l *lowering) enter(name string, instance *rustc.Instance, args []values.Value, result *mir.Place, next int) {
	callee := l.Point.Callees[name]
	if callee == nil {
		l.RefuseDeepCall(name)
		callee = l.NewFrame(instance, l.Point)
		callee.Name, callee.Result, callee.Next, l.Point.Callees[name] = name, result, next, callee
	}
	if instance.Spread && len(args) == 2 {
		spread := args[1]
		args = args[:1:1]
		for i, t := range spread.Type.Elems {
			args = append(args, spread.Field(values.FieldPath("", i), t))
		}
	}
	if len(args) != callee.Body.ArgCount {
		l.Unsupported("a call of `%s` with %d arguments", name, len(args))
	}
	for i, arg := range args {
		l.StorePlace(l.VariablePlace(callee.Variable(i+1), callee.Body.Locals[i+1].Type), l.Protect(frames.Call{Frame: callee, Scope: 0}, i+1, arg))
	}
	l.jump(callee, 0)
}

// leave returns from the current frame.
func (l *lowering) leave() {
	f := l.Frame
	switch {
	case f.Call == nil && l.Evaluation == nil:
		l.End(kernel.Return{})
		return
	case f.Call == nil:
		result := l.Read(mir.Place{})
		l.Evaluation.Result = &result
		return
	case f.Next == mir.NoBlock:
		l.End(unreachable)
		return
	}
	result := l.Read(mir.Place{})
	l.Frame, l.Site = f.Call.Frame, f.Call.Frame.Body.Blocks[f.Call.Index].Terminator.Site
	if f.Result != nil {
		l.Write(*f.Result, result)
	}
	for _, v := range f.Variables {
		if v != nil {
			l.Release(v)
		}
	}
	l.jump(l.Frame, f.Next)
}

func (l *lowering) drop(t *mir.Drop) {
	dropped := l.TypeOf(t.Place)
	l.dropAt(dropped, t.Target, func() values.Value {
		return l.At(t.Place, func(p memory.Place) values.Value { return l.AddressOf(p).Value(mir.PtrTo(dropped, true)) })
	})
}

// dropAt runs the drop glue of a type, if it has any, on the value at an address.
func (l *lowering) dropAt(t *mir.Type, next int, address func() values.Value) {
	glue, err := l.Crate.DropGlue(l.Ctx, t)
	if l.CheckFact(err); glue == nil {
		l.jump(l.Frame, next)
		return
	}
	l.enter("drop "+t.String(), glue, []values.Value{address()}, nil, next)
}
