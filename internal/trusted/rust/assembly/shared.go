package assembly

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// sharedSite is a `.shared` declaration of an asm! block, in one inlined copy of its function.
type sharedSite struct {
	point *frames.Point
	name  string
}

// sharedSymbol returns the allocation that a name in the template stands for.
func (a *block) sharedSymbol(name string) int {
	isNamed := func(s ptx.Shared) bool { return s.Name == name }
	if index := slices.IndexFunc(a.template.Shared, isNamed); index >= 0 && !a.template.Shared[index].Extern {
		a.refuseSecondCopy()
		span, variable := a.Namer.SharedArray(a.Source(), a.source)
		use := sharedUse{sharedSite{a.Point, name}, a.Instruction, a.source.Template, span}
		if !slices.ContainsFunc(a.sharedUses, func(u sharedUse) bool { return u.sharedSite == use.sharedSite && u.instruction == use.instruction }) {
			a.sharedUses = append(a.sharedUses, use)
		}
		return a.AllocateShared(use.sharedSite, a.template.Shared[index], cmp.Or(variable, name))
	}
	declared := append(a.moduleDeclarations(), a.template.Shared...)
	index := slices.IndexFunc(declared, isNamed)
	switch {
	case index < 0:
		a.Refuse("no `asm!` or `global_asm!` declares `%s` in the shared space", name)
	case declared[index].Extern:
		// All such names start at the same address.
		return a.AllocateShared(memory.DynamicKey{}, declared[index], "dynamic_shared")
	}
	return a.AllocateShared(memory.SymbolKey(name), declared[index], name)
}

func (as *Assembler) moduleDeclarations() []ptx.Shared {
	texts, err := as.Crate.GlobalAsm(as.Ctx)
	as.CheckFact(err)
	var all []ptx.Shared
	for _, text := range texts {
		module, err := ptx.ParseTemplate(strings.NewReplacer("{", "{{", "}", "}}").Replace(text), nil)
		as.checkPTX(err)
		all = append(all, module.Shared...)
	}
	return all
}

// refuseSecondCopy stops if a function that leads to a shared array is called from two places. The
// calls then share the array unless the compiler inlines them, which only an attribute makes certain.
func (a *block) refuseSecondCopy() {
	check := func(function string, use frames.Call) {
		if first, seen := a.sharedOwners[function]; seen && first != use && !a.alwaysInlined(function) {
			a.Unsupported("a second call of `%s`, which declares shared memory and is not `#[inline(always)]`,", function)
		}
		a.sharedOwners[function] = use
	}
	for f, site := a.Frame, a.Site; ; {
		for scope := site.Scope; scope > 0; scope = f.Body.Scopes[scope].Parent {
			if inlined := f.Body.Scopes[scope].Inlined; inlined != "" {
				check(inlined, frames.Call{Frame: f, Scope: scope})
			}
		}
		if f.Call == nil {
			return
		}
		check(f.Name, frames.Call{Frame: f})
		f, site = f.Call.Frame, f.Call.Frame.Body.Blocks[f.Call.Index].Terminator.Site
	}
}

// alwaysInlined looks for the attribute among the lines directly above a function of the crate.
func (as *Assembler) alwaysInlined(function string) bool {
	path, err := mir.ParsePath(function)
	if err != nil {
		return false
	}
	instance, err := as.Crate.Resolve(as.Ctx, path)
	if err != nil {
		return false
	}
	functions, err := instance.Crate.Functions(as.Ctx)
	as.CheckFact(err)
	index := slices.IndexFunc(functions, func(f rustc.Function) bool { return f.Item == instance.Body.Item })
	if index < 0 {
		return false
	}
	span := functions[index].Span
	lines := frames.SourceLines(instance.Crate, span)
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
