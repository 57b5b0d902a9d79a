package memory

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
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

func (mem *Model) noteViews(allocation *term.Term, note func(*views)) {
	for _, option := range mem.OptionsOf(allocation) {
		if mem.views[option] == nil {
			mem.views[option] = &views{}
		}
		note(mem.views[option])
	}
}

func (mem *Model) NoteDeclared(allocation *term.Term, name string) {
	mem.noteViews(allocation, func(v *views) { v.declared = lists.AppendNew(v.declared, name) })
}

func (mem *Model) noteCastTo(allocation *term.Term, name string) {
	mem.noteViews(allocation, func(v *views) { v.cast = lists.AppendNew(v.cast, name) })
}

func (mem *Model) noteStored(p Place) {
	mem.noteViews(p.Start.Allocation, func(v *views) { v.stored = lists.AppendNew(v.stored, mem.Strip(p.Type).Element.String()) })
}

// moving lowers the load or store of a place, which reports each scalar that it accesses.
func (mem *Model) moving(p Place, move func(accessed func(term.Type))) {
	block := mem.Block
	untouched, _ := mem.SizeOf(p.Type)
	move(func(ty term.Type) {
		if mem.Block == block { // elsewhere only some variants have it
			untouched -= ty.Size()
		}
	})
	if untouched > 0 {
		mem.noteViews(p.Start.Allocation, func(v *views) { v.padded = new(mem.Span) })
	}
}

func (mem *Model) CheckPadding() {
	for i, allocation := range mem.Kernel.Allocations {
		v := mem.views[term.Int(i+1)]
		if v == nil || v.padded == nil || !mem.Written[term.Int(i+1)] {
			continue
		}
		// Shared memory starts uninitialised, so the type that it is declared with counts only if a store has it.
		used := lists.Filter(v.declared, func(name string) bool { return allocation.Space != kernel.Shared || slices.Contains(v.stored, name) })
		if len(lists.AppendNew(used, v.cast...)) > 1 {
			mem.Span = *v.padded
			mem.Unsupported("moving a value with padding in memory that is written, and is also used at another type")
		}
	}
}

// noteVariantsStored follows the store of a value in memory.
func (mem *Model) noteVariantsStored(p Place, v values.Value) {
	if slices.ContainsFunc(v.Columns, func(c values.Column) bool { return strings.HasSuffix(c.Path, values.TagPath) }) {
		mem.noteViews(p.Start.Allocation, func(v *views) { v.storesVariants = true })
		mem.Aliases.OutdateVariants()
	}
}

func (mem *Model) StoresVariants(allocation *term.Term) bool {
	return mem.views[allocation] != nil && mem.views[allocation].storesVariants
}
