package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// Oversized wraps the error of a kernel that could not be lowered, and has more parameters than can be passed.
type Oversized struct {
	error
	Footprint kernel.Footprint
}

func (o *Oversized) Unwrap() error { return o.error }

func (l *lowering) measureParameters() {
	f := &l.Kernel.Footprint
	f.Arch = l.Crate.Arch()
	// They need PTX 8.1. libNVVM writes its newest version, and LLVM the oldest that has the architecture.
	f.LargeParameters = f.Capability() >= 100 || f.Capability() >= 70 && l.Crate.Dialect == rustc.RustCUDA
	names := l.namesOfLocals()
	for local := 1; local <= l.Frame.Body.ArgCount; local++ {
		f.Parameters = append(f.Parameters, l.pieces(names[local], l.Frame.Body.Locals[local].Type)...)
	}
	l.ResetParts()
}

// pieces takes a parameter apart only where rustc may have given no layout.
func (l *lowering) pieces(name string, t *mir.Type) (all []kernel.Piece) {
	element := l.Strip(t).Element
	if element.Kind != mir.TypeTuple && l.DisjointElement(element) == nil {
		size, align := l.SizeOf(t)
		return []kernel.Piece{{Size: size, Align: max(align, 1), Name: name}}
	}
	if inner := l.Unwrap(t); inner != nil {
		return l.pieces(name, inner)
	}
	for _, m := range l.Members(name, t) {
		all = append(all, l.pieces(m.Name, m.Type)...)
	}
	return all
}
