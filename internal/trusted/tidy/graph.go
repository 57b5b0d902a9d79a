package tidy

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// sortBlocks drops the unreachable blocks and puts the others in reverse postorder, so that an
// edge closes a loop exactly if it does not lead to a later block.
func sortBlocks(k *kernel.Kernel) {
	order := k.ReversePostorder()
	position := make([]int, len(k.Blocks))
	for i, block := range order {
		position[block] = i
	}
	sorted := make([]kernel.Block, len(order))
	for i, block := range order {
		sorted[i] = k.Blocks[block]
		sorted[i].Terminator = Retarget(sorted[i].Terminator, func(target int) int { return position[target] })
	}
	k.Blocks = sorted
}

// Retarget passes each successor of a terminator through change.
func Retarget(terminator kernel.Terminator, change func(int) int) kernel.Terminator {
	switch t := terminator.(type) {
	case kernel.Goto:
		return kernel.Goto{Target: change(t.Target)}
	case kernel.Branch:
		return kernel.Branch{Condition: t.Condition, Yes: change(t.Yes), No: change(t.No)}
	default:
		return t
	}
}

func predecessors(k *kernel.Kernel) [][]int {
	all := make([][]int, len(k.Blocks))
	for i, block := range k.Blocks {
		for _, next := range block.Terminator.Successors() {
			all[next] = append(all[next], i)
		}
	}
	return all
}

// loops maps the head of each loop to the loop's blocks. The blocks must be sorted.
func loops(k *kernel.Kernel) (map[int]set, error) {
	before := predecessors(k)
	bodies := map[int]set{}
	for head := range k.Blocks {
		pending := slices.DeleteFunc(slices.Clone(before[head]), func(from int) bool { return from < head })
		if len(pending) == 0 {
			continue
		}
		body := set{head: true}
		for ; len(pending) > 0; pending = pending[1:] {
			block := pending[0]
			if block < head {
				return nil, ErrIrreducible
			}
			if !body[block] {
				body[block] = true
				pending = append(pending, before[block]...)
			}
		}
		bodies[head] = body
	}
	return bodies, nil
}

// set holds locals or blocks.
type set map[int]bool

func (s set) addVars(t *term.Term) {
	for _, local := range t.Vars() {
		s[local] = true
	}
}

// Terms lists what a block's statements and terminator evaluate.
func Terms(block kernel.Block) []*term.Term {
	var all []*term.Term
	for _, statement := range block.Statements {
		all = append(all, kernel.Operands(statement.Instruction)...)
	}
	if branch, ok := block.Terminator.(kernel.Branch); ok {
		all = append(all, branch.Condition)
	}
	return all
}

// mapTerms passes every term of the code, hints included, through change.
func mapTerms(k *kernel.Kernel, change func(*term.Term) *term.Term) {
	for i := range k.Blocks {
		block := &k.Blocks[i]
		for j := range block.Statements {
			block.Statements[j].Instruction = kernel.MapOperands(block.Statements[j].Instruction, change)
		}
		for j := range block.Invariants {
			block.Invariants[j].Condition = change(block.Invariants[j].Condition)
		}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			branch.Condition = change(branch.Condition)
			block.Terminator = branch
		}
	}
}

func eachInstruction(k *kernel.Kernel, visit func(kernel.Instruction)) {
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			visit(statement.Instruction)
		}
	}
}

// elements lists the locals that a Pick or a Put can reach.
func elements(instruction kernel.Instruction) []int {
	var first, count int
	switch in := instruction.(type) {
	case kernel.Pick:
		first, count = in.First, in.Count
	case kernel.Put:
		first, count = in.First, in.Count
	}
	all := make([]int, count)
	for i := range all {
		all[i] = first + i
	}
	return all
}

// written lists the locals that an instruction may set.
func written(instruction kernel.Instruction) []int {
	if target, ok := kernel.Target(instruction); ok {
		return []int{target}
	}
	return elements(instruction)
}

// arrayLocals holds the locals that are reached by index, whose order and types must stay.
func arrayLocals(k *kernel.Kernel) set {
	all := set{}
	eachInstruction(k, func(instruction kernel.Instruction) {
		for _, local := range elements(instruction) {
			all[local] = true
		}
	})
	return all
}

func nodes(t *term.Term) int {
	count := 0
	t.Walk(func(*term.Term) { count++ })
	return count
}
