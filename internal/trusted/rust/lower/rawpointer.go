package lower

import (
	"slices"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/mir"
)

// rawPointer lowers `&raw const` and `&raw mut`.
func (l *lowering) rawPointer(r *mir.RawPtr, p place) pointer {
	l.refusePacked(p)
	to := l.addressOf(p)
	// The statement itself lies in core if `addr_of!` makes it.
	if l.crate.InSysroot(l.frame.body.Locals[r.Place.Local].Span) && l.crate.InSysroot(l.site.Span) {
		return to
	}
	if p.inVariable() && p.slot.path != "" && (len(p.outer) > 0 || p.slot.width == 1) {
		p.slot.variable.walked = true
	}
	isDeref := func(step mir.Projection) bool { return step.Kind == mir.Deref }
	if r.Mutable || slices.ContainsFunc(r.Place.Projections, isDeref) || !l.isImmutableBinding(r.Place.Local) {
		return to
	}
	hasCell := true
	if l.Attempt(func() { hasCell = l.holdsCell(p.typ) }) != nil || hasCell {
		to.access = l.shared(to, p.typ)
	} else {
		to.access = immutable
	}
	return to
}

// isImmutableBinding reports whether a local is declared without `mut`. For a parameter,
// only the span of its pattern shows that.
func (l *lowering) isImmutableBinding(local int) bool {
	return slices.ContainsFunc(l.frame.body.Vars, func(v mir.Var) bool {
		return v.Place != nil && v.Place.Local == local && len(v.Place.Projections) == 0 &&
			v.Span.Line == v.Span.EndLine && v.Span.EndCol-v.Span.Col == utf8.RuneCountInString(v.Name)
	})
}
