package prove

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxTable is the most elements whose owners a table lists.
	maxTable = 2048
	// maxTabulatedTrips is how many iterations of a store's loop are tried.
	maxTabulatedTrips = 64
)

// tabulated finds owners by trying every thread, for offsets that no formula inverts, such as a
// reversal of bits. It needs a block of known shape, and offsets that depend on no input.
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
			for _, offset := range a.offsetsOf(store, position) {
				if _, taken := owners[offset/size]; !taken && offset >= 0 && offset/size < maxTable {
					owners[offset/size], length = position, max(length, offset/size+1)
				}
			}
		}
	}
	for axis := range owner {
		owner[axis] = term.Zero
		if entries := make([]*big.Int, length); shape[axis] > 1 {
			for element := range entries {
				entries[element] = big.NewInt(owners[element][axis])
			}
			owner[axis] = term.Lookup(entries, term.Div(term.Var(outline.WatchedOffset), term.Int(size)))
		}
	}
	return owner, length > 0
}

// offsetsOf lists the constant offsets at which one thread stores.
func (a *attempt) offsetsOf(store *outline.Summary, position [3]int64) (offsets []int) {
	counters := lists.Filter(store.Touch.Offset.Vars(), func(symbol int) bool {
		meaning, known := a.meanings[symbol]
		return known && meaning == nil
	})
	for trip := 0; trip == 0 || len(counters) == 1 && trip < maxTabulatedTrips; trip++ {
		values := map[*term.Term]*term.Term{}
		for axis, index := range position {
			values[term.Var(kernel.ThreadX+axis)] = term.Int(index)
		}
		if len(counters) == 1 {
			values[term.Var(counters[0])] = term.Int(trip)
		}
		if offset, known := offsetAt(store, values); known {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// offsetAt is where a store goes at some values of its symbols, if that is a constant and no guard keeps it away.
func offsetAt(store *outline.Summary, values map[*term.Term]*term.Term) (offset int, known bool) {
	for _, fact := range store.Path {
		switch t := fact.Term; {
		case fact.Origin == outline.Condition && t.Replace(values) == term.Zero:
			return 0, false
		case fact.Origin == outline.Given && t.Is(term.OpEqual) && t.Args[0].Kind == term.KindVar:
			values[t.Args[0]] = t.Args[1].Replace(values)
		}
	}
	return store.Touch.Offset.Replace(values).Small()
}
