// Package flow analyses control flow: the order of blocks, dominators, natural loops and liveness.
// Trusted code relies on it. No result depends on the order of a map.
package flow

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Graph gives the successors of each node. Nobody changes the lists that it returns.
type Graph func(node int) []int

// Of is the graph of a kernel's blocks.
func Of(k *kernel.Kernel) Graph {
	return func(block int) []int { return k.Blocks[block].Terminator.Successors() }
}

// Edges is the graph whose successors a map lists.
func Edges(successors map[int][]int) Graph {
	return func(node int) []int { return successors[node] }
}

// Without is g less the edges into some nodes.
func (g Graph) Without(drop func(node int) bool) Graph {
	return func(node int) []int { return slices.DeleteFunc(slices.Clone(g(node)), drop) }
}

// Reversed turns round the edges that leave the given nodes, and so gives predecessors.
func (g Graph) Reversed(nodes []int) Graph {
	predecessors := map[int][]int{}
	for _, node := range nodes {
		for _, next := range g(node) {
			predecessors[next] = append(predecessors[next], node)
		}
	}
	return Edges(predecessors)
}

// Reach lists some nodes and all that they lead to, the nearest first.
func (g Graph) Reach(from ...int) []int {
	var found []int
	seen := Set{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		if node := pending[0]; !seen[node] {
			seen[node] = true
			found = append(found, node)
			pending = append(pending, g(node)...)
		}
	}
	return found
}

// ReversePostorder lists the nodes that root reaches, each after all its predecessors but those that close a loop.
func (g Graph) ReversePostorder(root int) []int {
	var order []int
	seen := Set{}
	var visit func(int)
	visit = func(node int) {
		if seen[node] {
			return
		}
		seen[node] = true
		for _, next := range slices.Backward(g(node)) {
			visit(next)
		}
		order = append(order, node)
	}
	visit(root)
	slices.Reverse(order)
	return order
}

// Order lists a kernel's reachable blocks in reverse postorder.
func Order(k *kernel.Kernel) []int { return Of(k).ReversePostorder(0) }

// Positions maps each node to its index in an order.
func Positions(order []int) map[int]int {
	position := map[int]int{}
	for i, node := range order {
		position[node] = i
	}
	return position
}

// Dominators maps each node that root reaches, but root, to the last other node on all paths to it.
// The algorithm is that of Cooper, Harvey and Kennedy.
func (g Graph) Dominators(root int) map[int]int {
	order := g.ReversePostorder(root)
	position, before, dominator := Positions(order), g.Reversed(order), map[int]int{}
	common := func(a, b int) int {
		for a != b {
			if position[a] < position[b] {
				a, b = b, a
			}
			a = dominator[a]
		}
		return a
	}
	unvisited := func(node int) bool {
		_, visited := dominator[node]
		return !visited && node != root
	}
	for changed := true; changed; {
		changed = false
		for _, node := range order[1:] {
			visited := before.Without(unvisited)(node)
			nearest := visited[0]
			for _, from := range visited[1:] {
				nearest = common(nearest, from)
			}
			changed = changed || unvisited(node) || dominator[node] != nearest
			dominator[node] = nearest
		}
	}
	return dominator
}
