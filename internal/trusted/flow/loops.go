package flow

import (
	"iter"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Loop is a natural loop, or a whole kernel.
type Loop struct {
	Header int
	// Blocks are in reverse postorder. The header is the first, unless the loop has another entry.
	Blocks   []int
	Contains Set
	// Assigns holds the locals that the loop may set, and Meets says that it has a [kernel.Meet].
	Assigns Set
	Meets   bool
}

// Whole is all the reachable blocks of a kernel.
func Whole(k *kernel.Kernel) *Loop { return newLoop(k, 0, Order(k)) }

// Loops yields the header and the blocks of each natural loop that root reaches, each before those inside it.
// The blocks are as those of a [Loop].
func (g Graph) Loops(root int) iter.Seq2[int, []int] {
	order := g.ReversePostorder(root)
	position, before := Positions(order), g.Reversed(order)
	return func(yield func(int, []int) bool) {
		for _, header := range order {
			latches := before.Without(func(from int) bool { return position[from] < position[header] })(header)
			if len(latches) == 0 {
				continue
			}
			body := before.Without(func(from int) bool { return from == header })
			blocks := append(body.Reach(slices.DeleteFunc(latches, func(from int) bool { return from == header })...), header)
			slices.SortFunc(blocks, func(a, b int) int { return position[a] - position[b] })
			if !yield(header, blocks) {
				return
			}
		}
	}
}

// Loops lists a kernel's loops, each before those inside it.
func Loops(k *kernel.Kernel) []*Loop {
	var all []*Loop
	for header, blocks := range Of(k).Loops(0) {
		all = append(all, newLoop(k, header, blocks))
	}
	return all
}

// ByHeader maps each header to its loop.
func ByHeader(loops []*Loop) map[int]*Loop {
	all := map[int]*Loop{}
	for _, l := range loops {
		all[l.Header] = l
	}
	return all
}

func newLoop(k *kernel.Kernel, header int, blocks []int) *Loop {
	l := &Loop{Header: header, Blocks: blocks, Contains: SetOf(blocks...), Assigns: Set{}}
	for _, block := range blocks {
		for _, statement := range k.Blocks[block].Statements {
			l.Assigns.Add(kernel.Written(statement.Instruction)...)
			if _, meets := statement.Instruction.(kernel.Meet); meets {
				l.Meets = true
			}
		}
	}
	return l
}
