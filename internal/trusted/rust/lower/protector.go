package lower

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// call is a frame, or a scope of it that rustc has inlined.
type call struct {
	frame *frame
	scope int
}

// protector is a pointer among the arguments of a call. If it is a reference that rustc marks
// `noalias`, what is reached through it during the call is reserved to it.
type protector struct {
	call
	local int
	// path leads from the argument to the pointer.
	path string
}

// provenance tracks which protectors each pointer derives from. The pointer's tag numbers that set.
type provenance struct {
	protectors []protector
	// sets holds indices of protectors, in ascending order. Set 0 is empty.
	sets [][]int
	tags map[string]*term.Term
	// exposed is a local that no code sets. Its options are the tags of pointers that became numbers.
	exposed int
	// captures holds the types of what each closure captures.
	captures map[string][]*mir.Type
}

var tagsKind = kernel.Local{Type: term.U32, Tag: true}

func newProvenance(exposed int) provenance {
	return provenance{sets: [][]int{nil}, tags: map[string]*term.Term{"[]": term.Zero}, exposed: exposed, captures: map[string][]*mir.Type{}}
}

func (p *provenance) tagOf(set []int) *term.Term {
	slices.Sort(set)
	set = slices.Compact(set)
	key := fmt.Sprint(set)
	if p.tags[key] == nil {
		// Tags are even, since a choice between one and zero is simplified to a condition, which has no options.
		p.tags[key], p.sets = term.Int(2*len(p.sets)), append(p.sets, set)
	}
	return p.tags[key]
}

func (p *provenance) setOf(tag *term.Term) []int {
	index, _ := tag.Small()
	return p.sets[index/2]
}

// byTag is the term that gives each option of a tag its own result.
func byTag(tag *term.Term, known ir.Options, result func(option *term.Term) *term.Term) *term.Term {
	first := result(known[0])
	all := first
	for _, option := range known[1:] {
		if other := result(option); other != first {
			all = term.If(term.Equal(tag, option), other, all)
		}
	}
	return all
}

// retag keeps some of a tag's protectors, and adds others.
func (l *lowering) retag(tag *term.Term, keep func(protector int) bool, added ...int) *term.Term {
	return byTag(tag, l.OptionsOf(tag), func(option *term.Term) *term.Term {
		kept := slices.DeleteFunc(slices.Clone(l.provenance.setOf(option)), func(p int) bool { return !keep(p) })
		return l.provenance.tagOf(append(kept, added...))
	})
}

// exposedTag is for a pointer that is made from a number. It may derive from any that became one.
func (l *lowering) exposedTag() *term.Term {
	var all []int
	for _, option := range l.State[l.provenance.exposed] {
		all = append(all, l.provenance.setOf(option)...)
	}
	return l.provenance.tagOf(all)
}

// openCalls lists the calls that are under way, innermost first.
func (l *lowering) openCalls() []call {
	var calls []call
	for f, scope := l.frame, l.site.Scope; ; {
		for ; scope > 0; scope = f.body.Scopes[scope].Parent {
			if f.body.Scopes[scope].Inlined != "" {
				calls = append(calls, call{f, scope})
			}
		}
		if calls = append(calls, call{f, 0}); f.call == nil {
			return calls
		}
		f, scope = f.call.frame, f.call.frame.body.Blocks[f.call.index].Terminator.Scope
	}
}

// inlinedArguments maps each local that is an argument of an inlined call to that call's scope. It
// leaves out the calls within core, which is optimised, and trusted to be sound.
func (l *lowering) inlinedArguments(body *mir.Body) map[int]int {
	arguments := map[int]int{}
	note := func(local int, site mir.Site) {
		scope := body.Scopes[site.Scope]
		if scope.Inlined == "" || l.crate.InSysroot(scope.CallSite) && l.crate.InSysroot(site.Span) || isWithin(body, body.Locals[local].Scope, site.Scope) {
			return
		}
		if earlier, found := arguments[local]; !found || site.Scope < earlier {
			arguments[local] = site.Scope
		}
	}
	for _, v := range body.Vars {
		if v.Place != nil {
			note(v.Place.Local, v.Site)
		}
	}
	// An argument that a pattern takes apart has no name.
	for _, block := range body.Blocks {
		for _, statement := range block.Statements {
			if assign, ok := statement.Kind.(*mir.Assign); ok {
				if source, ok := sourceOf(assign.Value); ok {
					note(source.Local, statement.Site)
				}
			}
		}
	}
	return arguments
}

func isWithin(body *mir.Body, scope, outer int) bool {
	for scope > outer {
		scope = body.Scopes[scope].Parent
	}
	return scope == outer
}

// sourceOf returns the place that an rvalue copies, moves or borrows.
func sourceOf(rvalue mir.Rvalue) (mir.Place, bool) {
	if ref, ok := rvalue.(*mir.Ref); ok {
		return ref.Place, true
	}
	if use, ok := rvalue.(*mir.Use); ok {
		switch operand := use.Operand.(type) {
		case *mir.Copy:
			return operand.Place, true
		case *mir.Move:
			return operand.Place, true
		}
	}
	return mir.Place{}, false
}

// passed protects a value that is about to be written, if that makes it an argument of an inlined call.
func (l *lowering) passed(destination mir.Place, v value) value {
	scope, isArgument := l.frame.arguments[destination.Local]
	if !isArgument || len(destination.Projections) > 0 || isWithin(l.frame.body, l.site.Scope, scope) {
		return v
	}
	return l.protect(call{l.frame, scope}, destination.Local, v)
}

// protect gives each pointer in an argument a protector.
func (l *lowering) protect(callee call, local int, argument value) value {
	if l.evaluation != nil || argument.typ.Kind == mir.TypePtr {
		return argument
	}
	argument.columns = slices.Clone(argument.columns)
	for i, c := range argument.columns {
		path, isTag := strings.CutSuffix(c.path, tagsPath)
		if !isTag || len(c.terms) != 1 || c.terms[0] == nil {
			continue
		}
		p, open := protector{callee, local, path}, l.openCalls()
		index := slices.Index(l.provenance.protectors, p)
		isNew := index < 0
		if isNew {
			index, l.provenance.protectors = len(l.provenance.protectors), append(l.provenance.protectors, p)
		}
		tag := l.retag(c.terms[0], func(other int) bool { return slices.Contains(open, l.provenance.protectors[other].call) }, index)
		if argument.columns[i].terms = []*term.Term{l.Hold(tagsKind, tag)}; !isNew {
			l.forget(index, argument.columns[i].terms[0])
		}
		l.markEntry(index, l.pointer(argument.field(path, usizeType)))
	}
	return argument
}

// tagsDerivedFrom lists the locals that hold the tag of a pointer which may derive from a protector.
func (l *lowering) tagsDerivedFrom(protector int) []int {
	derives := func(option *term.Term) bool { return slices.Contains(l.provenance.setOf(option), protector) }
	var locals []int
	for local, known := range l.State {
		if kind := l.Kernel.Locals[local-kernel.FirstLocal]; kind.Tag && kind.Type == tagsKind.Type && slices.ContainsFunc(known, derives) {
			locals = append(locals, local)
		}
	}
	slices.Sort(locals)
	return locals
}

// forget ends what an earlier run of a call left behind: pointers that derive from its argument.
func (l *lowering) forget(protector int, except *term.Term) {
	for _, local := range l.tagsDerivedFrom(protector) {
		if term.Var(local) != except && local != l.provenance.exposed {
			l.Set(local, l.retag(l.Get(local), func(other int) bool { return other != protector }))
		}
	}
}

// reference returns the type of a protector, if rustc marks it `noalias`: a `&mut`, or a `&` to data
// without a cell, that is an argument or lies in one that is passed as one or two scalars.
func (l *lowering) reference(p protector) *mir.Type {
	argument := p.frame.body.Locals[p.local].Type
	t, steps := argument, strings.Split(p.path, "/")[1:]
	for len(steps) > 0 {
		variant := ""
		if _, err := strconv.Atoi(steps[0]); err != nil {
			variant, steps = steps[0], steps[1:]
		}
		field, _ := strconv.Atoi(steps[0]) // see fieldPath
		t, steps = l.fieldsOf(t, variant)[field], steps[1:]
	}
	if t.Kind != mir.TypeRef || p.path != "" && l.scalarsIn(argument) > 2 || !t.Mutable && l.mayHoldCell(t.Elem) {
		return nil
	}
	return t
}

func (l *lowering) mayHoldCell(t *mir.Type) bool {
	if captures, isClosure := l.provenance.captures[t.String()]; isClosure {
		return slices.ContainsFunc(captures, l.mayHoldCell)
	}
	return t.Kind == mir.TypeDyn || t.Kind != mir.TypeStr && l.holdsCell(t)
}

// fieldsOf lists the types in a tuple, a closure, a struct or a variant.
func (l *lowering) fieldsOf(t *mir.Type, variant string) []*mir.Type {
	t = l.strip(t).element
	if captures, isClosure := l.provenance.captures[t.String()]; isClosure {
		return captures
	}
	var types []*mir.Type
	for _, m := range l.members("", t) {
		if paths.Plain(m.variant) == variant {
			types = append(types, m.typ)
		}
	}
	return types
}

// scalarsIn counts the scalars of a type. Of an enum it counts the largest variant, without the tag.
func (l *lowering) scalarsIn(t *mir.Type) int {
	parts := l.strip(t)
	if element := parts.element; isScalar(element) || isPointer(element) {
		size, align := l.sizeOf(element)
		return parts.count * size / align
	}
	byVariant := map[string]int{"": 0}
	if captures, isClosure := l.provenance.captures[parts.element.String()]; isClosure {
		for _, capture := range captures {
			byVariant[""] += l.scalarsIn(capture)
		}
	} else {
		for _, m := range l.members("", parts.element) {
			byVariant[m.variant] += l.scalarsIn(m.typ)
		}
	}
	return parts.count * slices.Max(slices.Collect(maps.Values(byVariant)))
}

// describe names a protector for reports: "the `&mut` argument `slot` of `broadcast`".
func (l *lowering) describe(p protector, t *mir.Type) string {
	kind, name, function := "`&`", "", p.frame.name
	if t.Mutable {
		kind = "`&mut`"
	}
	for _, v := range p.frame.body.Vars {
		if v.Scope == p.scope && v.Place != nil && v.Place.Local == p.local {
			name = " `" + v.Name + "`"
		}
	}
	if p.scope > 0 {
		function = p.frame.body.Scopes[p.scope].Inlined
	} else if p.frame.call == nil {
		function = l.entry.Name
	}
	if p.path != "" {
		return fmt.Sprintf("a %s in the argument%s of `%s`", kind, name, function)
	}
	return fmt.Sprintf("the %s argument%s of `%s`", kind, name, function)
}
