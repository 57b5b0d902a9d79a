package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxLocalBytes is the local memory that a thread can have.
const maxLocalBytes = 512 << 10

// Oversized wraps the error of a kernel that could not be lowered, and has more parameters than can be passed.
type Oversized struct {
	error
	Footprint kernel.Footprint
}

func (o *Oversized) Unwrap() error { return o.error }

func (l *lowering) measureParameters() {
	f := &l.Kernel.Footprint
	f.Arch = l.crate.Arch()
	// They need PTX 8.1. libNVVM writes its newest version, and LLVM the oldest that has the architecture.
	f.LargeParameters = f.Capability() >= 100 || f.Capability() >= 70 && l.crate.Dialect == rustc.RustCUDA
	for local := 1; local <= l.frame.body.ArgCount; local++ {
		f.Parameters = append(f.Parameters, l.pieces(l.frame.variable(local).name, l.frame.body.Locals[local].Type)...)
	}
	l.parts = 0
}

// pieces takes a parameter apart only where rustc may have given no layout.
func (l *lowering) pieces(name string, t *mir.Type) (all []kernel.Piece) {
	element := l.strip(t).element
	if element.Kind != mir.TypeTuple && l.disjointElement(element) == nil {
		size, align := l.sizeOf(t)
		return []kernel.Piece{{Size: size, Align: max(align, 1), Name: name}}
	}
	if inner := l.unwrap(t); inner != nil {
		return l.pieces(name, inner)
	}
	for _, m := range l.members(name, t) {
		all = append(all, l.pieces(m.name, m.typ)...)
	}
	return all
}

// measureMemory lists the arrays in shared memory, and refuses more local arrays than a thread can have.
func (l *lowering) measureMemory() {
	firstUse, indexed := map[*term.Term]kernel.Span{}, map[int]bool{}
	for _, block := range slices.Backward(l.Kernel.Blocks) {
		for _, statement := range slices.Backward(block.Statements) {
			first, count := 0, 0
			switch in := statement.Instruction.(type) {
			case kernel.Pick:
				first, count = in.First, in.Count
			case kernel.Put:
				first, count = in.First, in.Count
			case kernel.Assign, kernel.Choose, kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
			}
			for i := range count {
				indexed[first+i] = true
			}
			if at, ok := kernel.AddressOf(statement.Instruction); ok {
				firstUse[at.Allocation] = statement.Span
			}
		}
	}
	for i, a := range l.Kernel.Allocations {
		if size, static := a.Extent.Small(); static && a.Space == kernel.Shared {
			// The base is the alignment times an input.
			align, _ := l.Simplify(a.Base.Substitute(func(*term.Term) *term.Term { return term.One })).Small()
			piece := kernel.Piece{Size: size, Align: align, Name: a.Name, Span: firstUse[term.Int(i+1)]}
			l.Kernel.Footprint.StaticShared = append(l.Kernel.Footprint.StaticShared, piece)
		}
	}
	bytes := 0
	for local := range indexed {
		bytes += l.Kernel.Type(local).Size()
	}
	if bytes > maxLocalBytes {
		l.Unsupported("a thread with %d bytes of local arrays, where the hardware allows %d,", bytes, maxLocalBytes)
	}
}
