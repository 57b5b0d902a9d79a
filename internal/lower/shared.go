package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/term"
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
		return a.allocateShared(sharedSite{a.point, name}, a.template.Shared[index], a.outputName(name))
	}
	declared := append(a.moduleDeclarations(), a.template.Shared...)
	index := slices.IndexFunc(declared, isNamed)
	switch {
	case index < 0:
		a.refuse("no `asm!` or `global_asm!` declares `%s` in the shared space", name)
	case declared[index].Extern:
		// All such names start at the same address.
		return a.allocateShared(dynamicKey{}, declared[index], "dynamic_shared")
	}
	return a.allocateShared(symbolKey(name), declared[index], name)
}

func (l *lowering) allocateShared(key any, declared ptx.Shared, name string) int {
	if l.allocations[key] == 0 {
		allocation := kernel.Allocation{Space: kernel.Shared, Extent: number(declared.Size), Name: name, Stride: 1}
		if declared.Extern {
			allocation.Extent = term.Input(kernel.DynamicShared)
		}
		l.allocations[key] = l.allocate(allocation, declared.Align)
		l.assume("shared memory starts uninitialised")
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

// refuseSecondCopy stops if the function that declares a shared array is called from two places.
// The calls then share the array unless the compiler inlines them.
func (a *assembly) refuseSecondCopy() {
	function, use := a.frame.name, functionCopy{frame: a.frame}
	for scope := a.site.Scope; scope > 0; scope = a.frame.body.Scopes[scope].Parent {
		if inlined := a.frame.body.Scopes[scope].Inlined; inlined != "" {
			function, use.scope = inlined, scope
			break
		}
	}
	if first, seen := a.sharedOwners[function]; seen && first != use {
		a.unsupported("a second call of `%s`, which declares shared memory that its calls may or may not share,", function)
	}
	a.sharedOwners[function] = use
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
