package tidy

import (
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// sortBlocks drops the unreachable blocks and puts the others in reverse postorder, so that an
// edge closes a loop exactly if it does not lead to a later block.
func sortBlocks(k *kernel.Kernel) {
	order := flow.Order(k)
	position := flow.Positions(order)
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
	case kernel.Return, kernel.Abort:
	}
	return terminator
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

// arrayLocals holds the locals that are reached by index, whose order and types must stay.
func arrayLocals(k *kernel.Kernel) flow.Set {
	all := flow.Set{}
	eachInstruction(k, func(instruction kernel.Instruction) {
		all.Add(kernel.Elements(instruction)...)
	})
	return all
}

func nodes(t *term.Term) int {
	count := 0
	t.Walk(func(*term.Term) { count++ })
	return count
}
