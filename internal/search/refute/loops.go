package refute

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// region is one block or, if it has a body, a loop that starts at that block.
type region struct {
	block int
	body  []region
}

// regions orders a kernel's blocks so that every jump goes forwards, or to the start of a loop around it.
func regions(k *kernel.Kernel) []region {
	order := k.ReversePostorder()
	return nest(order, k.Predecessors(order))
}

// nest relies on this: in reverse postorder, the later blocks that reach a block are in its loop.
func nest(order []int, predecessors map[int][]int) []region {
	var all []region
	for len(order) > 0 {
		head, inLoop := order[0], map[int]bool{}
		for work := slices.Clone(predecessors[head]); len(work) > 0; work = work[1:] {
			if block := work[0]; !inLoop[block] && slices.Contains(order, block) {
				inLoop[block], work = true, append(work, predecessors[block]...)
			}
		}
		current := region{block: head}
		if inLoop[head] {
			rest := slices.DeleteFunc(slices.Clone(order[1:]), func(block int) bool { return !inLoop[block] })
			current.body = append([]region{{block: head}}, nest(rest, predecessors)...)
		}
		all = append(all, current)
		order = slices.DeleteFunc(slices.Clone(order[1:]), func(block int) bool { return inLoop[block] })
	}
	return all
}

// ranks gives each block its place in the order of [regions].
func ranks(k *kernel.Kernel) map[int]int {
	rank := map[int]int{}
	var number func([]region)
	number = func(all []region) {
		for _, r := range all {
			if number(r.body); r.body == nil {
				rank[r.block] = len(rank)
			}
		}
	}
	number(regions(k))
	return rank
}
