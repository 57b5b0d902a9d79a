package prove

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// fewestEnclosed is the number of summaries that hulls must save to be worth a try.
const fewestEnclosed = 12

// placed is a store, by the number of its summary, with the constant part of its offset.
type placed struct{ summary, offset int }

// enclose replaces rows of stores by their hulls, if the goals about races can then still be proved.
func (a *attempt) enclose() {
	if !a.stands(kernel.Race) || len(a.Protocols)+len(a.PhaseRings())+len(a.Steady) > 0 {
		return
	}
	hulls := outline.Hulls{Places: make([]*outline.PlaceInHull, len(a.summaries))}
	for _, row := range rowsOfStores(a.summaries) {
		hull := hullOf(a.summaries, row)
		for _, store := range row {
			hulls.Places[store.summary] = &outline.PlaceInHull{Hull: len(hulls.All), Strides: (store.offset - row[0].offset) / hull.Stride}
		}
		hulls.All = append(hulls.All, hull)
	}
	fewer := hulls.Enclose(a.summaries)
	if len(a.summaries)-len(fewer) < fewestEnclosed {
		return
	}
	pairs := a.Pairs(fewer)
	for goal := range pairs.Races() {
		if !a.isShown(goal) {
			return
		}
	}
	a.pairs, a.outline.Hulls = pairs, hulls
}

// rowsOfStores groups the plain stores whose offsets differ by constants, each row in the order of those.
func rowsOfStores(all []*outline.Summary) (rows [][]placed) {
	var starts []*term.Term
	for i, s := range all {
		if s.Touch == nil || s.Touch.Reads || s.Touch.Mode.Atomic {
			continue
		}
		offset := arith.Normalize(s.Touch.Offset)
		constant, isSmall := term.Const(offset.Constant()).Small()
		if !isSmall {
			continue
		}
		start, row := offset.Plus(-constant).Term(), 0
		for row < len(rows) && (starts[row] != start || !storeAlike(all[rows[row][0].summary], s)) {
			row++
		}
		if row == len(rows) {
			rows, starts = append(rows, nil), append(starts, start)
		}
		rows[row] = append(rows[row], placed{i, constant})
	}
	for _, row := range rows {
		slices.SortStableFunc(row, func(a, b placed) int { return cmp.Compare(a.offset, b.offset) })
	}
	return slices.DeleteFunc(rows, func(row []placed) bool { return len(row) < 2 })
}

func storeAlike(a, b *outline.Summary) bool {
	return a.Touch.Allocation == b.Touch.Allocation && a.Touch.Size == b.Touch.Size && maps.Equal(a.Ghosts, b.Ghosts)
}

func hullOf(all []*outline.Summary, row []placed) outline.Hull {
	model, stride := all[row[0].summary], new(big.Int)
	hull := outline.Hull{Model: row[0].summary, Facts: len(model.Path), Step: outline.FirstFreeSymbol}
	for _, store := range row {
		path, same := all[store.summary].Path, 0
		for same < min(hull.Facts, len(path)) && path[same].Term == model.Path[same].Term {
			same++
		}
		hull.Facts = same
		stride.GCD(nil, nil, stride, big.NewInt(int64(store.offset-row[0].offset)))
	}
	hull.Stride = max(1, int(stride.Int64()))
	hull.Strides = (row[len(row)-1].offset-row[0].offset)/hull.Stride + 1
	kept := append(slices.Collect(maps.Values(model.Ghosts)), model.Touch.Offset)
	for _, fact := range model.Path[:hull.Facts] {
		kept = append(kept, fact.Term)
	}
	for _, t := range kept {
		for _, symbol := range t.Vars() {
			hull.Step = max(hull.Step, symbol+1)
		}
	}
	return hull
}
