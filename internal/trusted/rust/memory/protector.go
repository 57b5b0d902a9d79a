package memory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// passed protects a value that is about to be written, if that makes it an argument of an inlined call.
func (mem *Model) passed(destination mir.Place, v values.Value) values.Value {
	scope, isArgument := mem.Frame.Arguments[destination.Local]
	if !isArgument || len(destination.Projections) > 0 || frames.IsWithin(mem.Frame.Body, mem.Site.Scope, scope) {
		return v
	}
	return mem.Protect(frames.Call{Frame: mem.Frame, Scope: scope}, destination.Local, v)
}

// Protect gives each pointer in an argument a protector.
func (mem *Model) Protect(callee frames.Call, local int, argument values.Value) values.Value {
	if mem.Evaluation != nil || argument.Type.Kind == mir.TypePtr {
		return argument
	}
	argument.Columns = slices.Clone(argument.Columns)
	for i, c := range argument.Columns {
		path, isTag := strings.CutSuffix(c.Path, values.TagsPath)
		if !isTag || len(c.Terms) != 1 || c.Terms[0] == nil {
			continue
		}
		to := mem.protected(mem.PointerOf(argument.Field(path, types.Usize)))
		argument.Columns[i].Terms = []*term.Term{mem.Aliases.Protect(noalias.Protector{Call: callee, Local: local, Path: path}, c.Terms[0], to)}
	}
	return argument
}

// Reference describes a protector, if rustc marks it `noalias`: a `&mut`, or a `&` to data
// without a cell, that is an argument or lies in one that is passed as one or two scalars.
func (mem *Model) Reference(p noalias.Protector) *noalias.Reference {
	argument := p.Call.(frames.Call).Frame.Body.Locals[p.Local].Type
	t, steps := argument, strings.Split(p.Path, "/")[1:]
	for len(steps) > 0 {
		variant := ""
		if _, err := strconv.Atoi(steps[0]); err != nil {
			variant, steps = steps[0], steps[1:]
		}
		field, _ := strconv.Atoi(steps[0]) // see fieldPath
		t, steps = mem.FieldsOf(t, variant)[field], steps[1:]
	}
	if t.Kind != mir.TypeRef || p.Path != "" && mem.ScalarsIn(argument) > 2 || !t.Mutable && mem.MayHoldCell(t.Elem) {
		return nil
	}
	return &noalias.Reference{Type: t, Description: mem.describe(p, t)}
}

func (mem *Model) describe(p noalias.Protector, t *mir.Type) string {
	c := p.Call.(frames.Call)
	var argument *mir.Var
	for _, v := range c.Frame.Body.Vars {
		if v.Scope == c.Scope && v.Place != nil && v.Place.Local == p.Local {
			argument = &v
		}
	}
	function := c.Frame.Name
	if c.Scope > 0 {
		function = c.Frame.Body.Scopes[c.Scope].Inlined
	} else if c.Frame.Call == nil {
		function = mem.Kernel.Name
	}
	return mem.Namer.Reference(function, argument, t, p.Path != "")
}

// localsOf lists the locals that hold count elements from a slot on.
func localsOf(s values.Slot, count *term.Term) []noalias.Interval {
	var all []noalias.Interval
	for _, r := range s.Variable.Runs {
		if _, ok := values.Under(r.Path, s.Path); ok && s.Rows*s.Width > 0 {
			each := term.Int(r.Count / (s.Rows * s.Width))
			all = append(all, noalias.Interval{Allocation: noalias.InVariables, Start: term.Add(term.Int(r.First), term.Mul(s.Index(), each)), Size: term.Mul(count, each)})
		}
	}
	return all
}

// referent is what a reference points to as it enters its call. It may leave parts out.
func (mem *Model) referent(p values.Pointer, allocations ir.Options, t *mir.Type) []noalias.Interval {
	count := term.One
	if p.Length != nil {
		count = p.Length
	}
	if len(allocations) == 0 {
		return nil
	}
	if allocations[0].Value.Sign() >= 0 {
		size, _ := mem.SizeOf(t)
		return []noalias.Interval{{Allocation: p.Allocation, Start: p.Offset, Size: term.Mul(term.Int(size), count)}}
	}
	to, _ := mem.TargetOf(allocations[0])
	if len(allocations) > 1 || to.Variable == nil {
		return nil
	}
	s := values.Slot{Region: to.Region}
	s.Row, s.Position = to.Split(p.Offset)
	return localsOf(s, term.Mul(term.Int(mem.elementsIn(to.Variable, t)), count))
}

func (mem *Model) protected(p values.Pointer) noalias.Pointee {
	p.Allocation, p.Offset = mem.toHeap(p.Allocation, p.Offset)
	allocations := mem.OptionsOf(p.Allocation)
	to := noalias.Pointee{Allocation: p.Allocation, Referent: func(t *mir.Type) []noalias.Interval { return mem.referent(p, allocations, t) }}
	for _, allocation := range allocations {
		if target, _ := mem.TargetOf(allocation); target.Variable != nil {
			to.Variables = append(to.Variables, target.Variable)
		}
	}
	return to
}

func (mem *Model) markVariable(p Place, writes bool) {
	if s := p.slot; s.Variable.Borrowed && !s.Variable.Constant && mem.Evaluation == nil {
		locals := func() []noalias.Interval { return localsOf(s, term.Int(s.Count)) }
		mem.Aliases.MarkVariable(noalias.Place{Variable: s.Variable, Path: s.Path, Locals: locals}, p.Start.Tagged(), writes)
	}
}
