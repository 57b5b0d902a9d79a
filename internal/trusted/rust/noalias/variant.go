package noalias

import (
	"slices"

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
func (t *Tracker) variantState(state string) int {
	open := t.program.OpenCalls()
	p := Protector{Call: open[len(open)-1], Path: state}
	if !slices.Contains(t.protectors, p) {
		t.protectors = append(t.protectors, p)
	}
	return slices.Index(t.protectors, p)
}

func keepAll(int) bool { return true }

// EnterVariant is the tag of a pointer that goes on to a field of a variant.
func (t *Tracker) EnterVariant(tag *term.Term) *term.Term {
	return t.retag(tag, keepAll, t.variantState(currentVariant))
}

// OutdateVariants follows the store of an enum, or precedes an instruction that [Orders].
func (t *Tracker) OutdateVariants() {
	current, former := t.variantState(currentVariant), t.variantState(formerVariant)
	for _, local := range t.tagsDerivedFrom(current) {
		outdated := byTag(t.Get(local), t.State[local], func(option *term.Term) *term.Term {
			if !slices.Contains(t.setOf(option), current) {
				return option
			}
			return t.retag(option, func(p int) bool { return p != current }, former)
		})
		if local == t.exposed {
			t.State[local] = t.OptionsOf(outdated)
		} else {
			t.Set(local, outdated)
		}
	}
}

// refuseFormerVariants stops at an access through such a pointer, if the kernel stores enums there.
func (t *Tracker) refuseFormerVariants(marks []mark) {
	former := slices.IndexFunc(t.protectors, func(p Protector) bool { return p.Path == formerVariant })
	for _, m := range marks {
		if slices.ContainsFunc(m.allocations, t.program.StoresVariants) && t.derives(m, former) != term.Zero {
			t.Span = m.span
			t.Unsupported("the use of a pointer to a field of an enum that may have been overwritten")
		}
	}
}
