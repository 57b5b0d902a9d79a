// Package isa gives PTX's instructions their meaning in the kernel language, for inline and emitted code alike.
// A front end keeps the registers and the addresses, and hands each instruction to an [Executor].
package isa

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Machine is the state of one kernel's translation that PTX needs.
type Machine struct {
	*ir.Builder
	// site tells the meetings of a kernel apart.
	site     func() any
	meetings map[any]int
	// leaders has the lane that is elected from each mask.
	leaders map[*term.Term]*term.Term
	// readOnly holds a place at which each allocation is read past the coherent caches.
	readOnly map[*term.Term]kernel.Span
	// reduction is the place of a `red`, if there is one.
	reduction *kernel.Span
	// copySteps has what the markers of asynchronous copies stand for, by their targets.
	copySteps map[int]copyStep
	// counters is the allocation of the barriers that count threads, if there are any. counted has their
	// calls in order, and uncounted the numbers of the other barriers.
	counters    int
	counted     []countedCall
	uncounted   flow.Set
	watchedWarp *term.Term
	// token is zero until an arrival or a wait has one.
	token lastToken
	// uses has what the markers of mbarriers and bulk copies stand for.
	uses map[int]use
}

// NewMachine takes a function that names the instruction being translated. Each inlined copy has a name of its own.
func NewMachine(b *ir.Builder, site func() any) *Machine {
	return &Machine{
		Builder: b, site: site, meetings: map[any]int{}, leaders: map[*term.Term]*term.Term{}, readOnly: map[*term.Term]kernel.Span{},
		copySteps: map[int]copyStep{}, uncounted: flow.Set{}, uses: map[int]use{},
	}
}

// marker holds a place and some terms, until [Machine.Expand] puts code there. It returns its target.
func (m *Machine) marker(operands ...*term.Term) int {
	return m.MadeUp(term.Bool, "", operands...).Index
}

// Expand adds what needs the whole kernel in view. A front end calls it before the kernel is tidied.
func (m *Machine) Expand() {
	m.checkMbarriers()
	m.startCounters()
	m.keepInFlight()
}

// NoteReadOnly records an `ld.global.nc`.
func (m *Machine) NoteReadOnly(allocation *term.Term) {
	for _, option := range m.OptionsOf(allocation) {
		m.readOnly[option] = m.Span
	}
}

// CheckUsage stops at instructions that are weaker than the access that stands for them, where that can show.
func (m *Machine) CheckUsage() {
	for i := range m.Kernel.Allocations {
		if span, ok := m.readOnly[term.Int(i+1)]; ok && m.Written[term.Int(i+1)] {
			m.Span = span
			m.Unsupported("`ld.global.nc` from a buffer that the kernel writes")
		}
	}
	for _, block := range m.Kernel.Blocks {
		for _, statement := range block.Statements {
			if fence, ok := statement.Instruction.(kernel.Fence); ok && fence.Ordering != kernel.Release && m.reduction != nil {
				m.Span = *m.reduction
				m.Unsupported("`red`, whose read no fence can acquire, in a kernel with such a fence")
			}
		}
	}
}

// SpecialRegister reads one of PTX's, named without its %. It returns nil for one that it does not know.
func (m *Machine) SpecialRegister(name string) *term.Term {
	family, suffix, _ := strings.Cut(name, ".")
	if axis := slices.Index(ir.Axes[:], suffix); axis >= 0 {
		if first, isSize := map[string]int{"ntid": kernel.BlockDimX, "nctaid": kernel.GridDimX}[family]; isSize {
			return term.Input(first + axis)
		}
		return map[string]*term.Term{"tid": term.Var(kernel.ThreadX + axis), "ctaid": term.Var(kernel.BlockX + axis)}[family]
	}
	switch name = strings.Replace(name, "lanemask.", "lanemask_", 1); name {
	case "laneid":
		return m.Lane()
	case "warpsize":
		return term.Int(kernel.WarpSize)
	case "dynamic_smem_size":
		return term.Input(kernel.DynamicShared)
	case "lanemask_eq":
		return term.Pow2(m.Lane())
	case "lanemask_lt":
		return term.Sub(term.Pow2(m.Lane()), term.One)
	case "lanemask_le":
		return term.Sub(term.Pow2(term.Add(m.Lane(), term.One)), term.One)
	case "lanemask_ge":
		return term.Sub(term.Const(term.U32.Count()), term.Pow2(m.Lane()))
	case "lanemask_gt":
		return term.Sub(term.Const(term.U32.Count()), term.Pow2(term.Add(m.Lane(), term.One)))
	case "warpid", "nwarpid", "smid", "nsmid", "total_smem_size":
		return m.AnyResult(term.U32, name)
	case "gridid":
		return m.AnyResult(term.U64, name)
	case "clock": // time passes, so a run in which it stands still or goes back refutes nothing
		return m.MadeUp(term.U32, "the time")
	case "clock64", "globaltimer":
		return m.MadeUp(term.U64, "the time")
	default:
		return nil
	}
}
