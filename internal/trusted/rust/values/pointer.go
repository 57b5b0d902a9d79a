package values

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Pointer is a reference, a raw pointer or a function pointer.
type Pointer struct {
	// Allocation is positive for memory, negative for a [target], and zero without provenance.
	Allocation *term.Term
	// Offset counts bytes in memory, and elements in a target. Without provenance it is the address.
	Offset *term.Term
	Access *term.Term
	// Length is nil in a thin pointer.
	Length *term.Term
	// Tag numbers the protectors that it derives from, and is nil if there are none. See [noalias.Tracker].
	Tag *term.Term
}

func (p Pointer) Tagged() *term.Term { return cmp.Or(p.Tag, term.Zero) }

// What may be written through a pointer.
var (
	ReadOnly = term.Int(0)
	Writable = term.Int(1)
	// CellsOnly comes from a shared reference to a type that may have an UnsafeCell in some field.
	CellsOnly = term.Int(2)
	// Doubtful comes from an address in an allocation that some shared reference has exposed.
	Doubtful = term.Int(3)
	// Immutable comes from a variable that is not `mut`.
	Immutable = term.Int(4)
)

var (
	AllocationKind = kernel.Local{Type: term.I32, Tag: true}
	AccessKind     = kernel.Local{Type: term.U8, Tag: true}
)

// Target is something outside memory that a pointer can point to: a region, a function, or a thing
// that cannot be read.
type Target struct {
	Region
	// stripped is the type that a region is declared with. Of a function, its element is the pointer's type.
	types.Stripped
	Function *mir.Path
	Opaque   string
}

// TargetNumber gives equal targets one number.
func (ls *Locals) TargetNumber(to Target) *term.Term {
	index := slices.IndexFunc(ls.targets, func(other Target) bool {
		sameFunction := to.Function == other.Function || to.Function != nil && other.Function != nil && to.Function.String() == other.Function.String()
		return to.Region == other.Region && to.Opaque == other.Opaque && sameFunction
	})
	if index < 0 {
		index, ls.targets = len(ls.targets), append(ls.targets, to)
	}
	return term.Int(-1 - index)
}

func (ls *Locals) TargetOf(allocation *term.Term) (Target, bool) {
	n, ok := allocation.Small()
	if !ok || n >= 0 || -1-n >= len(ls.targets) {
		return Target{}, false
	}
	return ls.targets[-1-n], true
}

// opaque numbers a target that is only passed around, such as the text of a panic.
func (ls *Locals) opaque(what string) *term.Term { return ls.TargetNumber(Target{Opaque: what}) }

func (ls *Locals) OpaquePointer(what string) Pointer {
	return Pointer{Allocation: ls.opaque(what), Offset: term.Zero, Access: ReadOnly}
}

func (p Pointer) Value(t *mir.Type) Value {
	v := Value{t, []Column{
		Single(AllocationPath, AllocationKind, p.Allocation), Single(OffsetPath, OffsetKind, p.Offset), Single(accessPath, AccessKind, p.Access),
		Single(TagsPath, noalias.TagKind, p.Tagged()),
	}}
	if p.Length != nil {
		v.Columns = append(v.Columns, Single(LengthPath, kernel.Local{Type: term.U64}, p.Length))
	}
	return v
}

func (ls *Locals) PointerOf(v Value) Pointer {
	p := Pointer{Allocation: ls.Part(v, AllocationPath), Offset: ls.Part(v, OffsetPath), Access: ls.Part(v, accessPath), Tag: ls.Part(v, TagsPath)}
	if _, ok := v.Column(LengthPath); ok {
		p.Length = ls.Part(v, LengthPath)
	}
	return p
}

func WithoutProvenance(address *term.Term) Pointer {
	return Pointer{Allocation: term.Zero, Offset: address, Access: Writable}
}

func (ls *Locals) WithMetadata(p Pointer, metadata Value) Pointer {
	if p.Length = nil; !metadata.Type.IsUnit() {
		p.Length = ls.Bits(metadata)
	}
	return p
}

// ByTarget lowers work once for each target that a pointer can have, and once for all of memory.
func (ls *Locals) ByTarget(p Pointer, work func(Pointer) Value) Value {
	known := ls.OptionsOf(p.Allocation)
	if known == nil {
		ls.Unsupported("a pointer whose origin is not known")
	}
	if _, isTarget := ls.TargetOf(known[0]); len(known) == 1 {
		p.Allocation = known[0]
		return work(p)
	} else if !isTarget {
		return work(p)
	}
	p.Allocation = ls.Hold(AllocationKind, p.Allocation)
	return ls.Either(term.Equal(p.Allocation, known[0]), func() Value {
		first := p
		first.Allocation = known[0]
		return work(first)
	}, func() Value {
		ls.State[p.Allocation.Index] = known[1:]
		return ls.ByTarget(p, work)
	})
}

// Split turns an offset into a row and a position. Rows are one element apart, so that a pointer
// to the end of a row differs from one to the start of the next.
func (r Region) Split(offset *term.Term) (row, position *term.Term) {
	if r.Rows == 1 {
		return term.Zero, offset
	}
	return term.Div(offset, term.Int(r.Width+1)), term.Mod(offset, term.Int(r.Width+1))
}

// EndPayloads follows a write of some columns. Variants share their bytes but not their locals, so a
// pointer into a variant no longer tells what lies there once the enum is overwritten.
func (ls *Locals) EndPayloads(s Slot, columns []Column) {
	for _, c := range columns {
		enum, isTag := strings.CutSuffix(s.Path+c.Path, TagPath)
		inPayload := func(to Target) bool { return to.Variable == s.Variable && strings.HasPrefix(to.Path, enum+"/") }
		if isTag && slices.ContainsFunc(ls.targets, inPayload) {
			ls.invalidate("a field of an enum that has been overwritten", inPayload)
		}
	}
}

// invalidate makes every pointer to some targets one that cannot be used.
func (ls *Locals) invalidate(what string, ended func(Target) bool) {
	ls.InvalidateAllocations(what, func(option *term.Term) bool {
		to, ok := ls.TargetOf(option)
		return ok && ended(to)
	})
}

// InvalidateAllocations makes every pointer with some allocation numbers one that cannot be used.
func (ls *Locals) InvalidateAllocations(what string, pointsIn func(option *term.Term) bool) {
	for local, known := range ls.State {
		// An i32 of the source has the same type, and only Tag tells it from a pointer's allocation.
		kind := ls.Kernel.Locals[local-kernel.FirstLocal]
		if kind.Tag && kind.Type == AllocationKind.Type && slices.ContainsFunc(known, pointsIn) {
			others := slices.DeleteFunc(slices.Clone(known), pointsIn)
			ls.State[local] = others.Union(ir.Options{ls.opaque(what)})
		}
	}
}
