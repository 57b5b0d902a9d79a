package lower

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// call is a frame, or a scope of it that rustc has inlined.
type call struct {
	frame *frame
	scope int
}

func (l *lowering) OpenCalls() []noalias.Call {
	var calls []noalias.Call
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
		to := l.protected(l.pointer(argument.field(path, usizeType)))
		argument.columns[i].terms = []*term.Term{l.aliases.Protect(noalias.Protector{Call: callee, Local: local, Path: path}, c.terms[0], to)}
	}
	return argument
}

// Reference describes a protector, if rustc marks it `noalias`: a `&mut`, or a `&` to data
// without a cell, that is an argument or lies in one that is passed as one or two scalars.
func (l *lowering) Reference(p noalias.Protector) *noalias.Reference {
	argument := p.Call.(call).frame.body.Locals[p.Local].Type
	t, steps := argument, strings.Split(p.Path, "/")[1:]
	for len(steps) > 0 {
		variant := ""
		if _, err := strconv.Atoi(steps[0]); err != nil {
			variant, steps = steps[0], steps[1:]
		}
		field, _ := strconv.Atoi(steps[0]) // see fieldPath
		t, steps = l.fieldsOf(t, variant)[field], steps[1:]
	}
	if t.Kind != mir.TypeRef || p.Path != "" && l.scalarsIn(argument) > 2 || !t.Mutable && l.mayHoldCell(t.Elem) {
		return nil
	}
	return &noalias.Reference{Type: t, Description: l.describe(p, t)}
}

func (l *lowering) mayHoldCell(t *mir.Type) bool {
	if captures, isClosure := l.captures[t.String()]; isClosure {
		return slices.ContainsFunc(captures, l.mayHoldCell)
	}
	return t.Kind == mir.TypeDyn || t.Kind != mir.TypeStr && l.holdsCell(t)
}

// fieldsOf lists the types in a tuple, a closure, a struct or a variant.
func (l *lowering) fieldsOf(t *mir.Type, variant string) []*mir.Type {
	t = l.strip(t).element
	if captures, isClosure := l.captures[t.String()]; isClosure {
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
	if captures, isClosure := l.captures[parts.element.String()]; isClosure {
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
func (l *lowering) describe(p noalias.Protector, t *mir.Type) string {
	c := p.Call.(call)
	kind, name, function := "`&`", "", c.frame.name
	if t.Mutable {
		kind = "`&mut`"
	}
	for _, v := range c.frame.body.Vars {
		if v.Scope == c.scope && v.Place != nil && v.Place.Local == p.Local {
			name = " `" + v.Name + "`"
		}
	}
	if c.scope > 0 {
		function = c.frame.body.Scopes[c.scope].Inlined
	} else if c.frame.call == nil {
		function = l.entry.Name
	}
	if p.Path != "" {
		return fmt.Sprintf("a %s in the argument%s of `%s`", kind, name, function)
	}
	return fmt.Sprintf("the %s argument%s of `%s`", kind, name, function)
}

// localsOf lists the locals that hold count elements from a slot on.
func localsOf(s slot, count *term.Term) []noalias.Interval {
	var all []noalias.Interval
	for _, r := range s.variable.runs {
		if _, ok := under(r.path, s.path); ok && s.rows*s.width > 0 {
			each := term.Int(r.count / (s.rows * s.width))
			all = append(all, noalias.Interval{Allocation: noalias.InVariables, Start: term.Add(term.Int(r.first), term.Mul(s.index(), each)), Size: term.Mul(count, each)})
		}
	}
	return all
}

// referent is what a reference points to as it enters its call. It may leave parts out.
func (l *lowering) referent(p pointer, allocations ir.Options, t *mir.Type) []noalias.Interval {
	count := term.One
	if p.length != nil {
		count = p.length
	}
	if len(allocations) == 0 {
		return nil
	}
	if allocations[0].Value.Sign() >= 0 {
		size, _ := l.sizeOf(t)
		return []noalias.Interval{{Allocation: p.allocation, Start: p.offset, Size: term.Mul(term.Int(size), count)}}
	}
	to, _ := l.targetOf(allocations[0])
	if len(allocations) > 1 || to.variable == nil {
		return nil
	}
	s := slot{region: to.region}
	s.row, s.position = to.split(p.offset)
	return localsOf(s, term.Mul(term.Int(l.elementsIn(to.variable, t)), count))
}

func (l *lowering) protected(p pointer) noalias.Pointee {
	allocations := l.OptionsOf(p.allocation)
	to := noalias.Pointee{Allocation: p.allocation, Referent: func(t *mir.Type) []noalias.Interval { return l.referent(p, allocations, t) }}
	for _, allocation := range allocations {
		if target, _ := l.targetOf(allocation); target.variable != nil {
			to.Variables = append(to.Variables, target.variable)
		}
	}
	return to
}

func (l *lowering) markVariable(p place, writes bool) {
	if s := p.slot; s.variable.borrowed && !s.variable.constant && l.evaluation == nil {
		locals := func() []noalias.Interval { return localsOf(s, term.Int(s.count)) }
		l.aliases.MarkVariable(noalias.Place{Variable: s.variable, Path: s.path, Locals: locals}, p.start.tagged(), writes)
	}
}
