package lower

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// options lists, in ascending order, the constants that a local can hold. It is nil for "any value".
type options []*term.Term

func (o options) union(other options) options {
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

// state is what is known before a statement. A local that it lacks has no value on any path, such
// as the payload of a None. Rust reads such a local only inside a MaybeUninit, which has its own flag.
type state map[int]options

// join widens s to cover other too, and reports whether that changed it. Only a tag keeps several
// options, so that loops settle at once.
func (l *lowering) join(s, other state) bool {
	changed := false
	for local, theirs := range other {
		ours, defined := s[local]
		if defined && (ours == nil || slices.Equal(ours, theirs)) {
			continue
		}
		if defined {
			if theirs = ours.union(theirs); len(theirs) == len(ours) {
				continue
			}
			if !l.kernel.Locals[local-kernel.FirstLocal].Tag {
				theirs = nil
			}
		}
		s[local], changed = theirs, true
	}
	return changed
}

// optionsOf lists the values that a term can have.
func (l *lowering) optionsOf(t *term.Term) options {
	switch {
	case t.IsConst():
		return options{t}
	case t.Kind == term.KindVar:
		return l.state[t.Index]
	case t.Kind == term.KindInput:
		return l.inputOptions[t]
	case t.Is(term.OpIf):
		return l.optionsOf(t.Args[1]).union(l.optionsOf(t.Args[2]))
	default:
		return nil
	}
}

// get returns a local's value, or nil if it has none.
func (l *lowering) get(local int) *term.Term {
	known, defined := l.state[local]
	switch {
	case !defined:
		return nil
	case len(known) == 1:
		return known[0]
	default:
		return term.Var(local)
	}
}

// wrapped returns the options that result from assigning these to a local of a type.
func (o options) wrapped(ty term.Type) options {
	var all options
	for i, option := range o {
		single := options{term.Const(ty.Wrap(option.Value))}
		if i == 0 {
			all = single
		}
		all = all.union(single)
	}
	return all
}

func (s state) clone() state { return maps.Clone(s) }
