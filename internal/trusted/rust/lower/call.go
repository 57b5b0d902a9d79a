package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// invocation is a call whose callee and arguments are known.
type invocation struct {
	path *mir.Path
	args []value
	// result is the type that it returns.
	result *mir.Type
}

// panicFunctions matches the functions of core that never return because they panic.
var panicFunctions = regexp.MustCompile(`panic|_fail(ed|ure)?\b|_fail_rt$|^intrinsics::abort(_immediate)?$|^core_arch::nvptx::trap$`)

func (l *lowering) call(t *mir.Call) {
	callee := l.operand(t.Func)
	if callee.typ.Kind == mir.TypeFnDef {
		l.callPath(t, callee.typ.Path, false)
		return
	}
	allocation := l.pointer(callee).allocation
	known := l.OptionsOf(allocation)
	if known == nil {
		l.Unsupported("a call through a pointer whose origin is not known")
	}
	callOption := func(option *term.Term) {
		to, _ := l.targetOf(option)
		if to.function == nil {
			l.Unsupported("a call through a pointer that may not come from a function")
		}
		if !sameSignature(to.element, callee.typ) {
			l.Unsupported("a call of a `%s` as a `%s`", to.element, callee.typ)
		}
		l.callPath(t, to.function, strings.HasPrefix(to.function.Last().Name, "{closure#"))
	}
	for _, option := range known[1:] {
		l.branch(term.Equal(allocation, option), func() { callOption(option) })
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
	c := invocation{path: path, result: l.typeOf(t.Dest)}
	if bareClosure {
		c.args = []value{unit}
	}
	for _, arg := range t.Args {
		c.args = append(c.args, l.operand(arg))
	}
	name, inCore := l.coreFunction(path)
	if inCore && t.Target == mir.NoBlock && panicFunctions.MatchString(name) {
		l.Span = l.panicSpan()
		l.End(kernel.Abort{Fault: kernel.Panic, Reason: panicReason(name)})
		return
	}
	if inCore && rustc.IsDropGlue(name) && len(c.args) == 1 {
		l.dropAt(c.args[0].typ.Elem, t.Target, func() value { return c.args[0] })
		return
	}
	result, done := l.builtin(c, name, inCore)
	switch {
	case !done:
		instance, err := l.crate.Resolve(l.ctx, path)
		if err != nil && (inCore || path.Trait != nil && strings.HasPrefix(path.Trait.Name(), "core::")) {
			instance, err = l.crate.CoreFunction(l.ctx, path, len(c.args))
			l.assumeGap(l.crate.Gaps().Core)
			c.args, l.missesCore = append([]value{unit}, c.args...), l.missesCore || err != nil
		}
		l.check(err)
		if l.refuseStub(path, instance); t.Target == mir.NoBlock && !inCore && l.crate.Dialect == rustc.CUDAOxide {
			l.End(kernel.Abort{Fault: kernel.Panic, Reason: "traps, as cuda-oxide does in place of calling a function that never returns"})
			return
		}
		l.enter(path.String(), instance, c.args, &t.Dest, t.Target)
	case t.Target == mir.NoBlock:
		l.End(unreachable)
	default:
		l.write(t.Dest, result)
		l.jump(l.frame, t.Target)
	}
}

func panicReason(function string) string {
	switch {
	case strings.Contains(function, "unwrap_failed"), strings.Contains(function, "expect_failed"):
		return "unwraps a value that is not there"
	case strings.Contains(function, "slice::index"), strings.Contains(function, "bounds_check"):
		return "indexes out of bounds"
	case strings.Contains(function, "assert_failed"):
		return "fails an assertion"
	case strings.Contains(function, "::abort"), strings.HasSuffix(function, "trap"):
		return "traps"
	default:
		return "panics"
	}
}

// coreFunction returns the name of a function of the real core, without "core::" and generic arguments.
func (l *lowering) coreFunction(path *mir.Path) (string, bool) {
	name, ok := strings.CutPrefix(path.Name(), "core::")
	if !ok || l.coreIsReal {
		return name, ok
	}
	_, err := l.crate.Resolve(l.ctx, path)
	hasTwin, calledByCore := err == nil, l.crate.InSysroot(l.site.Span)
	switch {
	case calledByCore && !hasTwin:
		return name, true
	case !calledByCore && hasTwin && strings.HasPrefix(name, "core_arch::"): // private in the real core
		return "", false
	}
	l.Unsupported("a call of `%s`, in a crate that has its own `core`,", path)
	return "", false
}

// builtin lowers a call that has no body to enter, and reports whether it is one.
func (l *lowering) builtin(c invocation, coreName string, inCore bool) (value, bool) {
	if l.isVariant(c.result, c.path) || inCore && c.result.Name() == c.path.Name() {
		return l.construct(c.result, c.path, c.args), true
	}
	if l.checkPrecondition(c) {
		return unit, true
	}
	if inCore {
		return l.coreCall(coreName, c)
	}
	if result, ok := l.oxideCall(c); ok {
		return result, true
	}
	if result, ok := l.libmCall(c); ok {
		return result, true
	}
	if c.path.Self != nil {
		return unit, false
	}
	symbol, err := l.crate.LinkName(l.ctx, c.path.Name())
	if l.check(err); symbol == "" {
		return unit, false
	}
	if symbol == "vprintf" && isScalar(c.result) {
		return l.print(nil, c), true
	}
	if l.crate.Dialect == rustc.RustCUDA {
		if result, ok := l.rustCUDACall(symbol, c); ok {
			return result, true
		}
	}
	return l.foreignCall(symbol, c), true
}

// enter goes on in a copy of a function's body. result is nil if the caller wants none.
func (l *lowering) enter(name string, instance *rustc.Instance, args []value, result *mir.Place, next int) {
	callee := l.point.callees[name]
	if callee == nil {
		l.refuseDeepCall(name)
		callee = l.newFrame(instance, l.point)
		callee.name, callee.result, callee.next, l.point.callees[name] = name, result, next, callee
	}
	if instance.Spread && len(args) == 2 {
		spread := args[1]
		args = args[:1:1]
		for i, t := range spread.typ.Elems {
			args = append(args, spread.field(fieldPath("", i), t))
		}
	}
	if len(args) != callee.body.ArgCount {
		l.Unsupported("a call of `%s` with %d arguments", name, len(args))
	}
	for i, arg := range args {
		l.store(l.variablePlace(callee.variable(i+1), callee.body.Locals[i+1].Type), l.protect(call{callee, 0}, i+1, arg))
	}
	l.jump(callee, 0)
}

// refuseDeepCall ends recursion that constants do not end.
func (l *lowering) refuseDeepCall(name string) {
	depth, repeats := 0, 0
	for f := l.frame; f.call != nil; f = f.call.frame {
		if depth++; f.name == name {
			repeats++
		}
	}
	switch {
	case repeats > maxRecursion && (l.evaluation == nil || depth > maxCallDepth):
		l.Unsupported("the recursive call of `%s`", name)
	case depth > maxCallDepth:
		l.Unsupported("a call of `%s` that is more than %d calls deep", name, maxCallDepth)
	}
}

// leave returns from the current frame.
func (l *lowering) leave() {
	f := l.frame
	switch {
	case f.call == nil && l.evaluation == nil:
		l.End(kernel.Return{})
		return
	case f.call == nil:
		result := l.read(mir.Place{})
		l.evaluation.result = &result
		return
	case f.next == mir.NoBlock:
		l.End(unreachable)
		return
	}
	result := l.read(mir.Place{})
	l.frame, l.site = f.call.frame, f.call.frame.body.Blocks[f.call.index].Terminator.Site
	if f.result != nil {
		l.write(*f.result, result)
	}
	for _, v := range f.variables {
		if v != nil {
			l.release(v)
		}
	}
	l.jump(l.frame, f.next)
}

func (l *lowering) drop(t *mir.Drop) {
	dropped := l.typeOf(t.Place)
	l.dropAt(dropped, t.Target, func() value {
		return l.at(t.Place, func(p place) value { return l.addressOf(p).value(mir.PtrTo(dropped, true)) })
	})
}

// dropAt runs the drop glue of a type, if it has any, on the value at an address.
func (l *lowering) dropAt(t *mir.Type, next int, address func() value) {
	glue, err := l.crate.DropGlue(l.ctx, t)
	if l.check(err); glue == nil {
		l.jump(l.frame, next)
		return
	}
	l.enter("drop "+t.String(), glue, []value{address()}, nil, next)
}
