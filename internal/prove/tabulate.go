package prove

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/outline"
	"github.com/cuq-verifier/cuq/internal/term"
)

// maxTable is the most elements whose owners a table lists.
const maxTable = 2048

// tabulated finds owners by trying every thread, for offsets that no formula inverts, such as a
// reversal of bits. It needs a block of known shape, and offsets that depend on the thread alone.
func (a *attempt) tabulated(stores []*outline.Summary) (owner outline.Owner, ok bool) {
	var shape [3]int64
	for axis := range shape {
		size, known := a.dimension(axis).Small()
		if !known {
			return owner, false
		}
		shape[axis] = int64(size)
	}
	size := stores[0].Touch.Size
	owners, length := map[int][3]int64{}, 0
	for _, store := range stores {
		for rank := range kernel.Volume(shape) {
			position := kernel.Point(shape, rank)
			offset, known := offsetAt(store, position)
			if _, taken := owners[offset/size]; known && !taken && offset >= 0 && offset/size < maxTable {
				owners[offset/size], length = position, max(length, offset/size+1)
			}
		}
	}
	for axis := range owner {
		owner[axis] = term.Zero
		if entries := make([]*big.Int, length); shape[axis] > 1 {
			for element := range entries {
				entries[element] = big.NewInt(owners[element][axis])
			}
			owner[axis] = term.Lookup(entries, term.Div(term.Var(outline.WatchedOffset), number(size)))
		}
	}
	return owner, length > 0
}

// offsetAt is where one thread stores, if that is a constant and no guard keeps the thread away.
func offsetAt(store *outline.Summary, position [3]int64) (offset int, known bool) {
	indices := map[*term.Term]*term.Term{}
	for axis, index := range position {
		indices[term.Var(kernel.ThreadX+axis)] = term.Int(index)
	}
	for _, fact := range store.Path {
		if fact.Origin == outline.Condition && fact.Term.Replace(indices) == term.Zero {
			return 0, false
		}
	}
	return store.Touch.Offset.Replace(indices).Small()
}
