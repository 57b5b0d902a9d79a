package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// In Rust, moving a whole value accesses its padding too, and a store leaves that uninitialised. A
// kernel only moves the scalars. No access can tell unless it has another type, and memory is
// written, so those three together are refused.

// views records the types at which one allocation is used.
type views struct {
	// declared holds the types of its parameters, and those that pointers into it are cast from.
	declared []string
	cast     []string
	stored   []string
	// padded is a place at which a value with padding is moved.
	padded *kernel.Span
	// storesVariants is set if an enum is stored.
	storesVariants bool
}

func (l *lowering) noteViews(allocation *term.Term, note func(*views)) {
	for _, option := range l.OptionsOf(allocation) {
		if l.views[option] == nil {
			l.views[option] = &views{}
		}
		note(l.views[option])
	}
}

func (l *lowering) noteDeclared(allocation *term.Term, name string) {
	l.noteViews(allocation, func(v *views) { v.declared = lists.AppendNew(v.declared, name) })
}

func (l *lowering) noteCastTo(allocation *term.Term, name string) {
	l.noteViews(allocation, func(v *views) { v.cast = lists.AppendNew(v.cast, name) })
}

func (l *lowering) noteStored(p place) {
	l.noteViews(p.start.allocation, func(v *views) { v.stored = lists.AppendNew(v.stored, l.strip(p.typ).element.String()) })
}

// moving lowers the load or store of a place, which reports each scalar that it accesses.
func (l *lowering) moving(p place, move func(accessed func(term.Type))) {
	block := l.Block
	untouched, _ := l.sizeOf(p.typ)
	move(func(ty term.Type) {
		if l.Block == block { // elsewhere only some variants have it
			untouched -= ty.Size()
		}
	})
	if untouched > 0 {
		l.noteViews(p.start.allocation, func(v *views) { v.padded = new(l.Span) })
	}
}

func (l *lowering) checkPadding() {
	for i, allocation := range l.Kernel.Allocations {
		v := l.views[term.Int(i+1)]
		if v == nil || v.padded == nil || !l.Written[term.Int(i+1)] {
			continue
		}
		// Shared memory starts uninitialised, so the type that it is declared with counts only if a store has it.
		used := lists.Filter(v.declared, func(name string) bool { return allocation.Space != kernel.Shared || slices.Contains(v.stored, name) })
		if len(lists.AppendNew(used, v.cast...)) > 1 {
			l.Span = *v.padded
			l.Unsupported("moving a value with padding in memory that is written, and is also used at another type")
		}
	}
}

// noteVariantsStored follows the store of a value in memory.
func (l *lowering) noteVariantsStored(p place, v value) {
	if slices.ContainsFunc(v.columns, func(c column) bool { return strings.HasSuffix(c.path, tagPath) }) {
		l.noteViews(p.start.allocation, func(v *views) { v.storesVariants = true })
		l.aliases.OutdateVariants()
	}
}

func (l *lowering) StoresVariants(allocation *term.Term) bool {
	return l.views[allocation] != nil && l.views[allocation].storesVariants
}
