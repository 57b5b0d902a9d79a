package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// ForeignStatic makes a pointer of type t to a static of an extern block. What is linked in defines
// it, so the contract has to say where it lies.
func (mem *Model) ForeignStatic(path string, offset int, t *mir.Type) values.Value {
	_, name := paths.Split(path)
	stated := lists.Filter(mem.contract.Foreign, func(f contract.Foreign) bool { return f.Name == name })
	if len(stated) != 1 {
		mem.Unsupported("the foreign static `%s`, without one clause `foreign %[1]s: shared` or `foreign %[1]s: global`,", name)
	}
	symbol, err := mem.Crate.LinkName(mem.Ctx, path)
	mem.CheckFact(err)
	size, align := mem.SizeOf(t.Elem)
	if symbol == "" || size == 0 || offset != 0 {
		mem.Unsupported("the foreign static `%s`, whose size is not known,", name)
	}
	var allocation int
	space := kernel.Global
	if stated[0].Space == "shared" {
		allocation, space = mem.AllocateShared(SymbolKey(symbol), ptx.Shared{Size: size, Align: align}, name), kernel.Shared
	} else {
		allocation = mem.globalStatic(SymbolKey(symbol), path, t.Elem)
	}
	defined := &mem.Kernel.Allocations[allocation-1]
	if defined.Space != space || defined.Extent != term.Int(size) {
		mem.Unsupported("the symbol `%s`, whose declarations differ,", symbol)
	}
	defined.Stride, _ = mem.SizeOf(mem.Strip(t.Elem).Element)
	mem.Assume("what is linked in defines %s as a `%s` of its own in %s memory", name, t.Elem, stated[0].Space)
	p := values.Pointer{Allocation: term.Int(allocation), Offset: term.Zero, Access: values.Writable}
	if !t.Mutable {
		p.Access = mem.SharedAccess(p, t.Elem)
	}
	return p.Value(t)
}

// StaticName is a static's path as the kernel's crate writes it.
func (mem *Model) StaticName(dump *mir.Dump, alloc *mir.Alloc) string {
	path, err := mem.Crate.StaticPath(mem.Ctx, dump, alloc)
	mem.CheckFact(err)
	return path.String()
}

// staticKey is that of a static's allocation.
type staticKey struct{ identity any }

// The keys of the allocations that global_asm! declares.
type (
	DynamicKey struct{}
	SymbolKey  string
)

func (mem *Model) identifyStatic(name string) staticKey {
	identity, err := mem.Crate.StaticIdentity(mem.Ctx, name)
	mem.CheckFact(err)
	return staticKey{identity}
}

// MutableStatic returns the allocation of a static that can change. An earlier launch or the host
// may have changed it, so it can hold anything at first.
func (mem *Model) MutableStatic(name string, t *mir.Type) int {
	return mem.globalStatic(mem.identifyStatic(name), name, t)
}

func (mem *Model) globalStatic(key any, name string, t *mir.Type) int {
	if known := mem.allocations[key]; known != 0 {
		return known
	}
	size, align := mem.SizeOf(t)
	element := mem.Strip(t).Element
	stride, _ := mem.SizeOf(element)
	allocation := mem.Allocate(kernel.Allocation{Space: kernel.Global, Extent: term.Int(size), Name: name, Stride: stride}, align)
	mem.allocations[key] = allocation
	mem.KeepValid(allocation, t)
	mem.Guard(allocation, term.Zero, t)
	mem.AssumeValidElements(allocation, term.Zero, term.One, t, name)
	mem.Assume("the static %s holds any value at launch that the contract allows", name)
	return allocation
}

func (mem *Model) GlobalStatics() (allocations []int) {
	for key, allocation := range mem.allocations {
		if _, isStatic := key.(staticKey); isStatic && mem.IsIn(term.Int(allocation), kernel.Global) {
			allocations = append(allocations, allocation)
		}
	}
	return allocations
}

func (mem *Model) AllocateShared(key any, declared ptx.Shared, name string) int {
	if mem.allocations[key] == 0 {
		allocation := kernel.Allocation{Space: kernel.Shared, Extent: term.Int(declared.Size), Name: name, Stride: 1}
		if declared.Extern {
			allocation.Extent = term.Input(kernel.DynamicShared)
		}
		mem.allocations[key] = mem.Allocate(allocation, declared.Align)
		mem.Assume("shared memory starts uninitialised")
	}
	return mem.allocations[key]
}

// maxLocalBytes is the local memory that a thread can have.
const maxLocalBytes = 512 << 10

// MeasureMemory lists the arrays in shared memory, and refuses more local arrays than a thread can have.
func (mem *Model) MeasureMemory() {
	firstUse, indexed := map[*term.Term]kernel.Span{}, map[int]bool{}
	for _, block := range slices.Backward(mem.Kernel.Blocks) {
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
	for i, a := range mem.Kernel.Allocations {
		if size, static := a.Extent.Small(); static && a.Space == kernel.Shared && !a.Ghost {
			// The base is the alignment times an input.
			align, _ := mem.Simplify(a.Base.Substitute(func(*term.Term) *term.Term { return term.One })).Small()
			piece := kernel.Piece{Size: size, Align: align, Name: a.Name, Span: firstUse[term.Int(i+1)]}
			mem.Kernel.Footprint.StaticShared = append(mem.Kernel.Footprint.StaticShared, piece)
		}
	}
	bytes := 0
	for local := range indexed {
		bytes += mem.Kernel.Type(local).Size()
	}
	if bytes > maxLocalBytes {
		mem.Unsupported("a thread with %d bytes of local arrays, where the hardware allows %d,", bytes, maxLocalBytes)
	}
}
