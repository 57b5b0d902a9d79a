package ir

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Options lists, in ascending order, the constants that a local can hold. It is nil for "any value".
type Options []*term.Term

// Union lists the constants of both.
func (o Options) Union(other Options) Options {
	if o == nil || other == nil {
		return nil
	}
	if slices.Equal(o, other) {
		return o
	}
	all := slices.Concat(o, other)
	slices.SortFunc(all, func(a, b *term.Term) int { return a.Value.Cmp(b.Value) })
	return slices.Compact(all)
}

// State is what is known before a statement. A local that it lacks has no value on any path, such
// as the payload of a None. A front end never reads such a local.
type State map[int]Options

// Join widens s to cover other too, and reports whether that changed it. Only a tag keeps several
// options, so that loops settle at once.
func (b *Builder) Join(s, other State) bool {
	changed := false
	for local, theirs := range other {
		ours, defined := s[local]
		if defined && (ours == nil || slices.Equal(ours, theirs)) {
			continue
		}
		if defined {
			if theirs = ours.Union(theirs); len(theirs) == len(ours) {
				continue
			}
			if !b.Kernel.Locals[local-kernel.FirstLocal].Tag {
				theirs = nil
			}
		}
		s[local], changed = theirs, true
	}
	return changed
}

// OptionsOf lists the values that a term can have.
func (b *Builder) OptionsOf(t *term.Term) Options {
	switch {
	case t.IsConst():
		return Options{t}
	case t.Kind == term.KindVar:
		return b.State[t.Index]
	case t.Kind == term.KindInput:
		return b.InputOptions[t]
	case t.Is(term.OpIf):
		return b.OptionsOf(t.Args[1]).Union(b.OptionsOf(t.Args[2]))
	default:
		return nil
	}
}

// Get returns a local's value, or nil if it has none.
func (b *Builder) Get(local int) *term.Term {
	known, defined := b.State[local]
	switch {
	case !defined:
		return nil
	case len(known) == 1:
		return known[0]
	default:
		return term.Var(local)
	}
}

// Wrapped returns the options that result from assigning these to a local of a type.
func (o Options) Wrapped(ty term.Type) Options {
	var all Options
	for i, option := range o {
		single := Options{term.Const(ty.Wrap(option.Value))}
		if i == 0 {
			all = single
		}
		all = all.Union(single)
	}
	return all
}

// Clone returns a copy.
func (s State) Clone() State { return maps.Clone(s) }
