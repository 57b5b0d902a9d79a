package kernel

import "slices"

// ReversePostorder lists the reachable blocks, each after all its predecessors but those that close a loop.
func (k *Kernel) ReversePostorder() []int {
	var order []int
	seen := make([]bool, len(k.Blocks))
	var visit func(int)
	visit = func(block int) {
		if block >= len(k.Blocks) || seen[block] {
			return
		}
		seen[block] = true
		for _, next := range slices.Backward(k.Blocks[block].Terminator.Successors()) {
			visit(next)
		}
		order = append(order, block)
	}
	visit(0)
	slices.Reverse(order)
	return order
}

// Predecessors lists, for each block, those among the given ones that jump to it.
func (k *Kernel) Predecessors(among []int) map[int][]int {
	all := map[int][]int{}
	for _, block := range among {
		for _, next := range k.Blocks[block].Terminator.Successors() {
			all[next] = append(all[next], block)
		}
	}
	return all
}
