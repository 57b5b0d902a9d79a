package store

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Granule is the alignment of the driver's allocations.
const Granule = 256

// MostBytes bounds an allocation, since no processor has more address bits.
var MostBytes = term.Pow2(term.Int(57))

// Buffer is a run of elements in device memory.
type Buffer struct {
	Element *mir.Type
	// Stride is the size of an element, or zero if that is not known.
	Stride int
	// Address is never zero: Null says when the pointer really is.
	Length, Address, Null *term.Term
	// Allocations lists those in which it may lie.
	Allocations []*Allocation
	// IsOwner is set if dropping it frees the memory, and IsRaw if it does not keep the memory alive.
	IsOwner, IsRaw bool
}

// Allocation is device memory that one call has allocated, or that the run is given.
type Allocation struct {
	Base, Bytes *term.Term
	Origin      Origin
	// Holder is set if a struct or an array that the run is given owns it. No two of one holder overlap.
	Holder *Opaque
	// Zeroed and Live hold the number one while that is sure.
	Zeroed, Live *Cell
	// IsUnbound marks a slice of cust, which borrows nothing. It may overlap any allocation but one that IsNew in this run.
	IsUnbound, IsNew bool
}

// Origin says what an allocation may overlap.
type Origin uint8

// The origins.
const (
	Anywhere  Origin = iota // any other
	View                    // any that is not Exclusive
	Whole                   // likewise, but another Whole one only by being the same
	Exclusive               // only one from Anywhere
)

// Address is any multiple of a unit, but the lowest ones.
func (w *World) Address(unit int) *term.Term {
	return term.Mul(term.Int(unit), w.Symbol("", interval.Between(Granule, 1<<62/int64(unit)), Chosen))
}

func (j *joiner) mergeBuffers(x, y *Buffer) *Buffer {
	pick := func(a, b *term.Term) *term.Term { return j.number(a, b, interval.Interval{}) }
	return &Buffer{
		x.Element, x.Stride, pick(x.Length, y.Length), pick(x.Address, y.Address), pick(x.Null, y.Null),
		lists.AppendNew(slices.Clone(x.Allocations), y.Allocations...), x.IsOwner || y.IsOwner, x.IsRaw || y.IsRaw,
	}
}

func (b *Buffer) isUnique() bool {
	return b.IsOwner && !b.IsRaw && b.Stride > 0 && !slices.ContainsFunc(b.Allocations, func(a *Allocation) bool { return a.Origin != Exclusive })
}

// widenOwner stands for a variable that owns another allocation in each iteration, as when two
// are swapped. Whichever it is, no other variable owns it.
func (j *joiner) widenOwner(old, next *Buffer) *Buffer {
	j.lost = append(j.lost, next)
	length := j.number(old.Length, next.Length, interval.New(new(big.Int), term.Div(MostBytes, term.Int(old.Stride)).Value))
	isNew := !slices.ContainsFunc(slices.Concat(old.Allocations, next.Allocations), func(a *Allocation) bool { return !a.IsNew })
	if first := old.Allocations[0]; length == old.Length && j.free[first] && isNew == first.IsNew {
		return old
	}
	j.lost = append(j.lost, old)
	a := &Allocation{Base: j.Address(Granule), Bytes: term.Mul(term.Int(old.Stride), length), Origin: Exclusive, Zeroed: j.NewCell(Bool(term.Zero)), Live: j.NewCell(Bool(term.One))}
	a.IsNew, j.free[a] = isNew, true
	null := And(Equal(length, term.Zero), j.Flag("whether an empty buffer is null", Unknown))
	return &Buffer{old.Element, old.Stride, length, a.Base, null, []*Allocation{a}, true, false}
}
