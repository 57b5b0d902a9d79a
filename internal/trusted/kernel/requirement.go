package kernel

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// WarpSize is the number of lanes in a warp.
const WarpSize = 32

// EveryLane is the mask of a whole warp.
var EveryLane = term.Int(1<<WarpSize - 1)

// The shape of a block, and a thread's place in it.
var (
	BlockSize = term.Mul(term.Input(BlockDimX), term.Mul(term.Input(BlockDimY), term.Input(BlockDimZ)))
	Rank      = term.Add(term.Var(ThreadX), term.Mul(term.Input(BlockDimX),
		term.Add(term.Var(ThreadY), term.Mul(term.Input(BlockDimY), term.Var(ThreadZ)))))
	Warp = term.Div(Rank, term.Int(WarpSize))
	Lane = term.Mod(Rank, term.Int(WarpSize))
)

// HasLane says that a mask names a lane from 0 to 31. Of a constant run of lanes, it says so by comparisons.
func HasLane(mask, lane *term.Term) *term.Term {
	if bits, ok := mask.Small(); ok && bits > 0 && (bits+bits&-bits)&bits == 0 {
		return term.Within(term.Int(int(mask.Value.TrailingZeroBits())), lane, term.Int(mask.Value.BitLen()))
	}
	return term.Bit(mask, lane)
}

// Requirements mirrors [requirements] in theories/Trusted/Semantics.v: what must hold for an
// instruction to run. The first one that fails is the thread's fault.
func (k *Kernel) Requirements(instruction Instruction) []Require {
	switch in := instruction.(type) {
	case Require:
		return []Require{in}
	case Pick:
		return elementRequirements(in.Index, in.Count)
	case Put:
		return elementRequirements(in.Index, in.Count)
	case Load:
		return k.accessRequirements(in.Address, k.Type(in.Target), Verb(in))
	case Store:
		return k.accessRequirements(in.Address, in.Type, Verb(in))
	case Update:
		return k.accessRequirements(in.Address, k.Type(in.Target), Verb(in))
	case Meet:
		return k.meetingRequirements(in)
	case Assign, Choose, Fence:
	}
	return nil
}

// Verb says what an access does, for reports.
func Verb(access Instruction) string {
	if _, loads := access.(Load); loads {
		return "reads"
	}
	if _, stores := access.(Store); stores {
		return "writes"
	}
	return "updates"
}

func elementRequirements(index *term.Term, count int) []Require {
	return []Require{{Otherwise: Memory, Condition: term.Within(term.Zero, index, term.Int(int64(count))), Reason: "reaches outside a local array"}}
}

func (k *Kernel) accessRequirements(at Address, ty term.Type, verb string) []Require {
	end := term.Add(at.Offset, term.Int(int64(ty.Size())))
	inBounds := term.And(term.AtMost(term.Zero, at.Offset), term.AtMost(end, k.Extent(at.Allocation)))
	aligned := term.Equal(term.Mod(term.Add(k.Base(at.Allocation), at.Offset), term.Int(int64(at.Align))), term.Zero)
	return []Require{
		{Otherwise: Memory, Condition: inBounds, Reason: verb + " out of bounds"},
		{Otherwise: Memory, Condition: aligned, Reason: verb + " a misaligned address"},
	}
}

func (k *Kernel) meetingRequirements(meet Meet) []Require {
	if meet.Mask == nil {
		if meet.Kind == Shuffle {
			return []Require{{Otherwise: Memory, Condition: term.Zero, Reason: "shuffles without a mask"}}
		}
		return nil
	}
	all := []Require{{Otherwise: Memory, Condition: term.Bit(meet.Mask, Lane), Reason: "is not in the mask of its warp operation"}}
	if meet.Kind == Shuffle {
		named := term.And(term.Within(term.Zero, meet.Source, term.Int(WarpSize)), term.Bit(meet.Mask, meet.Source))
		all = append(all, Require{Otherwise: Memory, Condition: named, Reason: "reads a lane outside the mask of its shuffle"})
	}
	if !k.Contract.EarlyExit {
		last := term.Add(term.Mul(term.Int(WarpSize), Warp), term.BitLength(meet.Mask))
		all = append(all, Require{Otherwise: Barrier, Condition: term.AtMost(last, BlockSize), Reason: "waits for a lane that its block does not have"})
	}
	return all
}

// Extent is the size in bytes of the allocation with this number, or -1 if there is none.
func (k *Kernel) Extent(allocation *term.Term) *term.Term {
	return k.byAllocation(allocation, term.Int(-1), func(a Allocation) *term.Term { return a.Extent })
}

// Base is the address of the allocation with this number, or 0 if there is none.
func (k *Kernel) Base(allocation *term.Term) *term.Term {
	return k.byAllocation(allocation, term.Zero, func(a Allocation) *term.Term { return a.Base })
}

func (k *Kernel) byAllocation(number, otherwise *term.Term, field func(Allocation) *term.Term) *term.Term {
	chosen := otherwise
	for i, allocation := range slices.Backward(k.Allocations) {
		chosen = term.If(term.Equal(number, term.Int(int64(i+1))), field(allocation), chosen)
	}
	return chosen
}
