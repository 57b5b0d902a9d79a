package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// sharedSite is a `.shared` declaration of an asm! block, in one inlined copy of its function.
type sharedSite struct {
	point *point
	name  string
}

// functionCopy is one inlined copy of a function: a frame, or a scope in it that rustc has inlined.
type functionCopy struct {
	frame *frame
	scope int
}

// The keys of the allocations that global_asm! declares.
type (
	dynamicKey struct{}
	symbolKey  string
)

// sharedSymbol returns the allocation that a name in the template stands for.
func (a *assembly) sharedSymbol(name string) int {
	isNamed := func(s ptx.Shared) bool { return s.Name == name }
	if index := slices.IndexFunc(a.template.Shared, isNamed); index >= 0 && !a.template.Shared[index].Extern {
		a.refuseSecondCopy()
		use := sharedUse{sharedSite{a.point, name}, a.instruction, a.source.Template, a.useSpan()}
		if !slices.ContainsFunc(a.sharedUses, func(u sharedUse) bool { return u.sharedSite == use.sharedSite && u.instruction == use.instruction }) {
			a.sharedUses = append(a.sharedUses, use)
		}
		return a.allocateShared(use.sharedSite, a.template.Shared[index], a.outputName(name))
	}
	declared := append(a.moduleDeclarations(), a.template.Shared...)
	index := slices.IndexFunc(declared, isNamed)
	switch {
	case index < 0:
		a.Refuse("no `asm!` or `global_asm!` declares `%s` in the shared space", name)
	case declared[index].Extern:
		// All such names start at the same address.
		return a.allocateShared(dynamicKey{}, declared[index], "dynamic_shared")
	}
	return a.allocateShared(symbolKey(name), declared[index], name)
}

func (l *lowering) allocateShared(key any, declared ptx.Shared, name string) int {
	if l.allocations[key] == 0 {
		allocation := kernel.Allocation{Space: kernel.Shared, Extent: term.Int(declared.Size), Name: name, Stride: 1}
		if declared.Extern {
			allocation.Extent = term.Input(kernel.DynamicShared)
		}
		l.allocations[key] = l.Allocate(allocation, declared.Align)
		l.Assume("shared memory starts uninitialised")
	}
	return l.allocations[key]
}

func (l *lowering) moduleDeclarations() []ptx.Shared {
	texts, err := l.crate.GlobalAsm(l.ctx)
	l.check(err)
	var all []ptx.Shared
	for _, text := range texts {
		module, err := ptx.ParseTemplate(strings.NewReplacer("{", "{{", "}", "}}").Replace(text), nil)
		l.checkPTX(err)
		all = append(all, module.Shared...)
	}
	return all
}

// refuseSecondCopy stops if a function that leads to a shared array is called from two places. The
// calls then share the array unless the compiler inlines them, which only an attribute makes certain.
func (a *assembly) refuseSecondCopy() {
	check := func(function string, use functionCopy) {
		if first, seen := a.sharedOwners[function]; seen && first != use && !a.alwaysInlined(function) {
			a.Unsupported("a second call of `%s`, which declares shared memory and is not `#[inline(always)]`,", function)
		}
		a.sharedOwners[function] = use
	}
	for f, site := a.frame, a.site; ; {
		for scope := site.Scope; scope > 0; scope = f.body.Scopes[scope].Parent {
			if inlined := f.body.Scopes[scope].Inlined; inlined != "" {
				check(inlined, functionCopy{f, scope})
			}
		}
		if f.call == nil {
			return
		}
		check(f.name, functionCopy{frame: f})
		f, site = f.call.frame, f.call.frame.body.Blocks[f.call.index].Terminator.Site
	}
}

// alwaysInlined looks for the attribute among the lines directly above a function of the crate.
func (l *lowering) alwaysInlined(function string) bool {
	path, err := mir.ParsePath(function)
	if err != nil {
		return false
	}
	instance, err := l.crate.Resolve(l.ctx, path)
	if err != nil {
		return false
	}
	functions, err := instance.Crate.Functions(l.ctx)
	l.check(err)
	index := slices.IndexFunc(functions, func(f rustc.Function) bool { return f.Item == instance.Body.Item })
	if index < 0 {
		return false
	}
	span := functions[index].Span
	lines := sourceLines(instance.Crate, span)
	for i := min(span.Line, len(lines)) - 1; i >= 0; i-- {
		line := strings.TrimSpace(lines[i])
		if i == span.Line-1 {
			line = strings.TrimSpace(lines[i][:min(span.Col-1, len(lines[i]))])
		}
		if line == "#[inline(always)]" {
			return true
		}
		if line != "" && !strings.HasPrefix(line, "//") && (!strings.HasPrefix(line, "#[") || !strings.HasSuffix(line, "]")) {
			break
		}
	}
	return false
}

// useSpan is where the kernel's file gets the result of an asm! block, which may lie in another file's macro.
func (a *assembly) useSpan() kernel.Span {
	if a.Span.File == a.entry.Span.File || a.source.Target == mir.NoBlock {
		return a.Span
	}
	var spans []mir.Span
	next := a.frame.body.Blocks[a.source.Target]
	for _, statement := range next.Statements {
		if assign, ok := statement.Kind.(*mir.Assign); ok {
			spans = append(spans, a.frame.body.Locals[assign.Place.Local].Span)
		}
		spans = append(spans, statement.Span)
	}
	for _, span := range append(spans, next.Terminator.Span) {
		if span.File == a.entry.Span.File {
			return spanOf(span)
		}
	}
	return a.Span
}

// outputName names a shared array after the first source variable that its address is moved to at once.
func (a *assembly) outputName(fallback string) string {
	index := slices.IndexFunc(a.source.Operands, func(operand mir.AsmOperand) bool { return operand.Out != nil })
	if index < 0 || a.source.Target == mir.NoBlock {
		return fallback
	}
	holder := a.source.Operands[index].Out.Local
	for _, statement := range a.frame.body.Blocks[a.source.Target].Statements {
		assign, ok := statement.Kind.(*mir.Assign)
		if !ok || !slices.Contains(movedLocals(assign.Value), holder) {
			continue
		}
		holder = assign.Place.Local
		if variable := a.frame.variable(holder).name; !strings.HasPrefix(variable, "_") {
			return variable
		}
	}
	return fallback
}

func movedLocals(rvalue mir.Rvalue) []int {
	var operand mir.Operand
	switch r := rvalue.(type) {
	case *mir.Use:
		operand = r.Operand
	case *mir.Cast:
		operand = r.Operand
	}
	switch o := operand.(type) {
	case *mir.Copy:
		return []int{o.Place.Local}
	case *mir.Move:
		return []int{o.Place.Local}
	default:
		return nil
	}
}
