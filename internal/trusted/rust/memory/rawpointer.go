package memory

import (
	"slices"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

// RawPointer lowers `&raw const` and `&raw mut`.
func (mem *Model) RawPointer(r *mir.RawPtr, p Place) values.Pointer {
	mem.refusePacked(p)
	to := mem.AddressOf(p)
	// The statement itself lies in core if `addr_of!` makes it.
	if mem.Crate.InSysroot(mem.Frame.Body.Locals[r.Place.Local].Span) && mem.Crate.InSysroot(mem.Site.Span) {
		return to
	}
	if p.inVariable() && p.slot.Path != "" && (len(p.outer) > 0 || p.slot.Width == 1) {
		p.slot.Variable.Walked = true
	}
	isDeref := func(step mir.Projection) bool { return step.Kind == mir.Deref }
	if r.Mutable || slices.ContainsFunc(r.Place.Projections, isDeref) || !mem.isImmutableBinding(r.Place.Local) {
		return to
	}
	hasCell := true
	if mem.Attempt(func() { hasCell = mem.HoldsCell(p.Type) }) != nil || hasCell {
		to.Access = mem.SharedAccess(to, p.Type)
	} else {
		to.Access = values.Immutable
	}
	return to
}

// isImmutableBinding reports whether a local is declared without `mut`. For a parameter,
// only the span of its pattern shows that.
func (mem *Model) isImmutableBinding(local int) bool {
	return slices.ContainsFunc(mem.Frame.Body.Vars, func(v mir.Var) bool {
		return v.Place != nil && v.Place.Local == local && len(v.Place.Projections) == 0 &&
			v.Span.Line == v.Span.EndLine && v.Span.EndCol-v.Span.Col == utf8.RuneCountInString(v.Name)
	})
}
