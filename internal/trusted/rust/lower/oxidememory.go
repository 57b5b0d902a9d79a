package lower

import (
	"fmt"
	"os"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// dynamicAlignment is that of dynamic shared memory in both dialects, unless the kernel asks for more.
const dynamicAlignment = 16

func (l *lowering) isSharedArray(t *mir.Type) bool { return l.oxideName(t.Name()) == "SharedArray" }

// constArgument is a const generic argument, or its default if MIR leaves it out.
func (l *lowering) constArgument(args []*mir.Type, index, otherwise int) int {
	if index >= len(args) {
		return otherwise
	}
	switch arg := args[index]; {
	case arg.String() == "true":
		return 1
	case arg.String() == "false":
		return 0
	case arg.Value != nil && arg.Value.IsInt64():
		return int(arg.Value.Int64())
	}
	l.Unsupported("the generic argument `%s`", args[index])
	return 0
}

// sharedArray returns the allocation of a static SharedArray. To rustc it is empty; its type gives its real size.
func (l *lowering) sharedArray(name string, t *mir.Type) int {
	size, align := l.sizeOf(t.Args()[0])
	return l.sharedStatic(name, l.product(size, l.constArgument(t.Args(), 1, 0)), max(align, l.constArgument(t.Args(), 2, 0)), size)
}

func (l *lowering) sharedStatic(name string, size, align, stride int) int {
	allocation := l.allocateShared(l.identifyStatic(name), ptx.Shared{Size: size, Align: align}, name[strings.LastIndex(name, ":")+1:])
	l.Kernel.Allocations[allocation-1].Stride = stride
	return allocation
}

func (l *lowering) dynamicShared(align int) pointer {
	allocation := l.allocateShared(dynamicKey{}, ptx.Shared{Extern: true, Align: align}, "dynamic_shared")
	return pointer{allocation: term.Int(allocation), offset: term.Zero, access: writable}
}

// sharedElement lowers the methods of SharedArray. The backend checks no index.
func (l *lowering) sharedElement(match []string, c invocation) value {
	p := l.pointer(c.args[0])
	for _, option := range l.OptionsOf(p.allocation) {
		if !l.IsIn(option, kernel.Shared) {
			l.Unsupported("a `SharedArray` that is not a static of its own")
		}
	}
	if p.access = writable; !strings.HasPrefix(match[1], "index") {
		return p.value(c.result)
	}
	size, _ := l.sizeOf(c.result.Elem)
	p.offset = l.Hold(offsetKind, term.Add(p.offset, term.Mul(term.Int(size), l.bits(c.args[1]))))
	return l.behind(p.value(mir.PtrTo(c.result.Elem, true)), func(element place) value {
		return l.borrow(element, c.result.Mutable).value(c.result)
	})
}

func (l *lowering) dynamicElement(_ []string, c invocation) value {
	p := l.dynamicShared(max(l.dynamicAlignment, l.constArgument(parentOf(c.path).Last().Args, 1, dynamicAlignment)))
	if len(c.args) == 1 {
		p = l.offset(p, u8Type, l.bits(c.args[0]))
	}
	return p.value(c.result)
}

// disjointElement returns the element type of a DisjointSlice, and nil for any other type.
func (l *lowering) disjointElement(t *mir.Type) *mir.Type {
	if l.oxideName(t.Name()) != "DisjointSlice" {
		return nil
	}
	return t.Args()[0]
}

// disjointParameter makes a DisjointSlice whose length is that of its buffer.
func (l *lowering) disjointParameter(name string, t *mir.Type) value {
	var fields []value
	b := l.BufferNamed(name)
	for _, m := range l.members(name, t) {
		switch m.name {
		case name + ".ptr":
			fields = append(fields, l.bufferParameter(b, m.typ))
		case name + ".len":
			fields = append(fields, l.scalar(usizeType, b.Length))
		case name + ".space":
			fields = append(fields, l.parameter(name+"."+rowWidth, m.typ))
		default:
			fields = append(fields, l.parameter(m.name, m.typ))
		}
	}
	return record(t, "", fields...)
}

// rowWidth is what contracts call the number that some index spaces keep in a DisjointSlice.
const rowWidth = "row_width"

// launchAttribute reads one of the empty functions that cuda-oxide's attributes call at a kernel's start.
func (l *lowering) launchAttribute(match []string, c invocation) value {
	argument := func(i int) int { return l.constArgument(c.path.Last().Args, i, 0) }
	if !l.inKernelItself() && match[1] != "" {
		return unit // a helper's attributes bind no launch
	}
	switch match[1] {
	case "launch_bounds":
		l.declared("launch_bounds", term.AtMost(kernel.BlockSize, term.Int(argument(0))), "a block has at most %d threads", argument(0))
	case "launch_contract":
		for axis := range min(argument(0), len(ir.Axes)) {
			l.sized[axis] = true
		}
		for axis := argument(0); axis > 0 && axis < len(ir.Axes); axis++ {
			flat := term.And(term.Equal(term.Input(kernel.BlockDimX+axis), term.One), term.Equal(term.Input(kernel.GridDimX+axis), term.One))
			l.declared("launch_contract", flat, "the %s sizes are 1", ir.Axes[axis])
		}
		for axis, name := range ir.Axes[:argument(1)*len(ir.Axes)] { // none, unless its coordinates are u32
			threads := term.Mul(term.Input(kernel.GridDimX+axis), term.Input(kernel.BlockDimX+axis))
			l.declared("launch_contract", term.AtMost(threads, term.Const(term.U32.Count())), "grid_dim.%[1]s * block_dim.%[1]s <= 2^32", name)
		}
	case "launch_contract_block":
		for axis, name := range ir.Axes {
			l.declared("launch_contract", term.Equal(term.Input(kernel.BlockDimX+axis), term.Int(argument(axis))), "block_dim.%s == %d", name, argument(axis))
			l.sized[axis] = l.sized[axis] || argument(axis) != 1
		}
	case "unchecked_indexing":
		l.uncheckedIndexing = argument(0) == 1
	case "":
		l.dynamicAlignment = max(l.dynamicAlignment, argument(0))
	}
	return unit
}

// dropsBoundsChecks reports whether cuda-oxide's backend does so, for this kernel or for the whole build.
func (l *lowering) dropsBoundsChecks() bool {
	setting := strings.ToLower(os.Getenv("CUDA_OXIDE_UNCHECKED_INDEXING"))
	return l.uncheckedIndexing || l.crate.Dialect == rustc.CUDAOxide && (setting == "1" || setting == "true")
}

// inKernelItself reports whether the current statement is in the entry, or in the function that
// holds a generic kernel's body.
func (l *lowering) inKernelItself() bool {
	own, _, _ := strings.Cut(l.entry.Name, "::<")
	for scope := l.site.Scope; scope > 0; scope = l.frame.body.Scopes[scope].Parent {
		if inlined, _, _ := strings.Cut(l.frame.body.Scopes[scope].Inlined, "::<"); inlined != "" && inlined != own {
			return false
		}
	}
	return l.frame.call == nil
}

// declared assumes what an attribute says of the launch.
func (l *lowering) declared(attribute string, condition *term.Term, format string, args ...any) {
	text, before := fmt.Sprintf(format, args...), len(l.Kernel.Contract.Assumptions)
	if l.Assume("#[%s]: %s", attribute, text); len(l.Kernel.Contract.Assumptions) > before {
		l.Given(condition, text)
	}
}
