package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Hull mirrors [hull]: one summary for the stores that lie whole strides after its model.
type Hull struct{ Model, Facts, Step, Stride, Strides int }

// PlaceInHull says which hull replaces a store, and how many strides that lies after the model.
type PlaceInHull struct{ Hull, Strides int }

// Hulls are those of an outline. Places is empty, or has an entry for each summary.
type Hulls struct {
	All    []Hull
	Places []*PlaceInHull
}

// Enclose mirrors [enclose].
func (h Hulls) Enclose(all []*Summary) (fewer []*Summary) {
	for i, s := range all {
		if i >= len(h.Places) || h.Places[i] == nil {
			fewer = append(fewer, s)
		}
	}
	for _, hull := range h.All {
		wide, touch, step := *all[hull.Model], *all[hull.Model].Touch, term.Var(hull.Step)
		touch.Offset = term.Add(touch.Offset, term.Mul(term.Int(hull.Stride), step))
		wide.Touch, wide.Path = &touch, append(slices.Clip(wide.Path[:hull.Facts]), Fact{term.Within(term.Zero, step, term.Int(hull.Strides)), Given})
		fewer = append(fewer, &wide)
	}
	return fewer
}
