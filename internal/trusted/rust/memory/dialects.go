package memory

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// DynamicAlignment is that of dynamic shared memory in both dialects, unless the kernel asks for more.
const DynamicAlignment = 16

// The address spaces of NVVM that are no ordinary global memory, and the symbol of dynamic shared memory.
const (
	sharedSpace   = 3
	constantSpace = 4
	dynamicSymbol = "_Zcuda_std_dyn_shared"
)

// DialectStatic returns a pointer to a static that a dialect puts in shared or constant memory.
func (mem *Model) DialectStatic(dump *mir.Dump, alloc *mir.Alloc, t *mir.Type) (p values.Pointer, ok bool) {
	name := mem.StaticName(dump, alloc)
	p = values.Pointer{Offset: term.Zero, Access: values.Writable}
	if mem.IsSharedArray(t) {
		p.Allocation = term.Int(mem.sharedArray(name, t))
		return p, true
	}
	if mem.OxideName(t.Name()) == "barrier::Barrier" || mem.OxideName(t.Name()) == "Barrier" {
		p.Allocation = term.Int(mem.sharedStatic(name, term.U64.Size(), term.U64.Size(), term.U64.Size()))
		return p, true
	}
	if mem.Crate.Dialect != rustc.RustCUDA {
		return p, false
	}
	if alloc.Extern {
		symbol, err := mem.Crate.LinkName(mem.Ctx, name)
		if mem.CheckFact(err); symbol != dynamicSymbol {
			return p, false
		}
		return mem.DynamicShared(DynamicAlignment), true
	}
	space, err := mem.Crate.AddressSpace(mem.Ctx, name)
	switch mem.CheckFact(err); {
	case space < sharedSpace:
		return p, false
	case space == sharedSpace:
		size, align := mem.SizeOf(t)
		stride, _ := mem.SizeOf(mem.Strip(t).Element)
		p.Allocation = term.Int(mem.sharedStatic(name, size, align, stride))
	case space == constantSpace: // the host fills it
		p.Allocation, p.Access = term.Int(mem.MutableStatic(name, t)), values.ReadOnly
	default:
		mem.Unsupported("the static `%s`, in address space %d,", name, space)
	}
	return p, true
}

// sharedArray returns the allocation of a static SharedArray. To rustc it is empty; its type gives its real size.
func (mem *Model) sharedArray(name string, t *mir.Type) int {
	size, align := mem.SizeOf(t.Args()[0])
	return mem.sharedStatic(name, mem.Product(size, mem.ConstArgument(t.Args(), 1, 0)), max(align, mem.ConstArgument(t.Args(), 2, 0)), size)
}

func (mem *Model) sharedStatic(name string, size, align, stride int) int {
	allocation := mem.AllocateShared(mem.identifyStatic(name), ptx.Shared{Size: size, Align: align}, name[strings.LastIndex(name, ":")+1:])
	mem.Kernel.Allocations[allocation-1].Stride = stride
	return allocation
}

func (mem *Model) DynamicShared(align int) values.Pointer {
	allocation := mem.AllocateShared(DynamicKey{}, ptx.Shared{Extern: true, Align: align}, "dynamic_shared")
	return values.Pointer{Allocation: term.Int(allocation), Offset: term.Zero, Access: values.Writable}
}

// isDynamicMarker reports whether a place is the cell by which cuda_std names dynamic shared memory.
// That is only an address, and the launch need not have room for it.
func (mem *Model) isDynamicMarker(p Place) bool {
	dynamic := mem.allocations[DynamicKey{}]
	return mem.Crate.Dialect == rustc.RustCUDA && p.Type.String() == "core::cell::UnsafeCell<u128>" &&
		dynamic != 0 && p.Start.Allocation == term.Int(dynamic) && mem.IsIn(p.Start.Allocation, kernel.Shared)
}
