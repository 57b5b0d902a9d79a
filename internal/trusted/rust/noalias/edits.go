package noalias

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// edits holds changes to a kernel's code, by the place of a statement in the code as it was lowered.
type edits struct {
	before map[kernel.Site][]kernel.Statement
	// instead replaces a statement by any number of instructions.
	instead map[kernel.Site][]kernel.Instruction
}

func newEdits() edits {
	return edits{map[kernel.Site][]kernel.Statement{}, map[kernel.Site][]kernel.Instruction{}}
}

func (e edits) insert(at mark, instructions ...kernel.Instruction) {
	for _, instruction := range instructions {
		e.before[at.Site] = append(e.before[at.Site], kernel.Statement{Instruction: instruction, Span: at.span})
	}
}

// applied returns a changed copy of some blocks.
func (e edits) applied(blocks []kernel.Block) []kernel.Block {
	blocks = slices.Clone(blocks)
	for b, block := range blocks {
		var code []kernel.Statement
		for i, statement := range block.Statements {
			site := kernel.Site{Block: b, Index: i}
			instructions, replaced := e.instead[site]
			if code = append(code, e.before[site]...); !replaced {
				code = append(code, statement)
			}
			for _, instruction := range instructions {
				code = append(code, kernel.Statement{Instruction: instruction, Span: statement.Span})
			}
		}
		blocks[b].Statements = append(code, e.before[kernel.Site{Block: b, Index: len(block.Statements)}]...)
		blocks[b].Invariants = slices.Clone(block.Invariants)
	}
	return blocks
}
