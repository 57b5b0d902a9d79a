package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Storing an enum leaves uninitialised what only other variants use, but a kernel stores just the
// tag and the fields. So a pointer into a variant in memory, kept while the enum is overwritten,
// would read an old field. Its tag says whether that can have happened, as two protectors would.

// The states of a pointer into a variant.
const (
	// currentVariant holds until the thread stores an enum or synchronises, and then formerVariant does.
	currentVariant = "current variant"
	formerVariant  = "former variant"
)

// variantState returns the index of the protector that stands for a state. It lasts as long as the kernel.
func (l *lowering) variantState(state string) int {
	root := l.frame
	for root.call != nil {
		root = root.call.frame
	}
	p := protector{call: call{frame: root}, path: state}
	if !slices.Contains(l.provenance.protectors, p) {
		l.provenance.protectors = append(l.provenance.protectors, p)
	}
	return slices.Index(l.provenance.protectors, p)
}

func keepAll(int) bool { return true }

// enterVariant is the tag of a pointer that goes on to a field of a variant.
func (l *lowering) enterVariant(tag *term.Term) *term.Term {
	return l.retag(tag, keepAll, l.variantState(currentVariant))
}

// noteVariantsStored follows the store of a value in memory.
func (l *lowering) noteVariantsStored(p place, v value) {
	if slices.ContainsFunc(v.columns, func(c column) bool { return strings.HasSuffix(c.path, tagPath) }) {
		l.noteViews(p.start.allocation, func(v *views) { v.storesVariants = true })
		l.outdateVariants()
	}
}

func (l *lowering) outdateVariants() {
	current, former := l.variantState(currentVariant), l.variantState(formerVariant)
	for _, local := range l.tagsDerivedFrom(current) {
		outdated := byTag(l.Get(local), l.State[local], func(option *term.Term) *term.Term {
			if !slices.Contains(l.provenance.setOf(option), current) {
				return option
			}
			return l.retag(option, func(p int) bool { return p != current }, former)
		})
		if local == l.provenance.exposed {
			l.State[local] = l.OptionsOf(outdated)
		} else {
			l.Set(local, outdated)
		}
	}
}

// refuseFormerVariants stops at an access through such a pointer, if the kernel stores enums there.
func (l *lowering) refuseFormerVariants(marks []mark) {
	former := slices.IndexFunc(l.provenance.protectors, func(p protector) bool { return p.path == formerVariant })
	for _, m := range marks {
		if slices.ContainsFunc(m.allocations, func(a *term.Term) bool { return l.views[a] != nil && l.views[a].storesVariants }) && l.derives(m, former) != term.Zero {
			l.Span = m.span
			l.Unsupported("the use of a pointer to a field of an enum that may have been overwritten")
		}
	}
}
