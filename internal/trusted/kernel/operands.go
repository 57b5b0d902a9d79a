package kernel

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Operands lists the terms that an instruction evaluates.
func Operands(instruction Instruction) []*term.Term {
	var operands []*term.Term
	MapOperands(instruction, func(operand *term.Term) *term.Term {
		operands = append(operands, operand)
		return operand
	})
	return operands
}

// MapOperands returns the instruction with each of its terms passed through change.
func MapOperands(instruction Instruction, change func(*term.Term) *term.Term) Instruction {
	each := func(operands ...**term.Term) {
		for _, operand := range operands {
			if *operand != nil {
				*operand = change(*operand)
			}
		}
	}
	switch in := instruction.(type) {
	case Assign:
		each(&in.Value)
		return in
	case Choose:
		in.Operands = slices.Clone(in.Operands)
		for i := range in.Operands {
			each(&in.Operands[i])
		}
		return in
	case Pick:
		each(&in.Index)
		return in
	case Put:
		each(&in.Index, &in.Value)
		return in
	case Require:
		each(&in.Condition)
		return in
	case Load:
		each(&in.Address.Allocation, &in.Address.Offset)
		return in
	case Store:
		each(&in.Address.Allocation, &in.Address.Offset, &in.Value)
		return in
	case Update:
		each(&in.Address.Allocation, &in.Address.Offset, &in.Condition, &in.Value)
		return in
	case Meet:
		each(&in.Mask, &in.Value, &in.Source)
		return in
	case Fence, nil:
		return in
	}
	panic(fmt.Sprintf("the operands of %T are not known", instruction))
}

// Target is the local that an instruction always sets, if there is one. A [Put] has none.
func Target(instruction Instruction) (int, bool) {
	switch in := instruction.(type) {
	case Assign:
		return in.Target, true
	case Choose:
		return in.Target, true
	case Pick:
		return in.Target, true
	case Load:
		return in.Target, true
	case Update:
		return in.Target, true
	case Meet:
		return in.Target, true
	case Put, Require, Store, Fence:
	}
	return 0, false
}

// Elements lists the locals that a [Pick] or a [Put] can reach. Other instructions have none.
func Elements(instruction Instruction) []int {
	var first, count int
	switch in := instruction.(type) {
	case Pick:
		first, count = in.First, in.Count
	case Put:
		first, count = in.First, in.Count
	case Assign, Choose, Require, Load, Store, Update, Fence, Meet:
	}
	all := make([]int, count)
	for i := range all {
		all[i] = first + i
	}
	return all
}

// Written lists the locals that an instruction may set.
func Written(instruction Instruction) []int {
	if target, ok := Target(instruction); ok {
		return []int{target}
	}
	return Elements(instruction)
}

// AddressOf is where an instruction accesses memory, if it does.
func AddressOf(instruction Instruction) (Address, bool) {
	switch in := instruction.(type) {
	case Load:
		return in.Address, true
	case Store:
		return in.Address, true
	case Update:
		return in.Address, true
	case Assign, Choose, Pick, Put, Require, Fence, Meet:
	}
	return Address{}, false
}

// IsAtomic reports whether an instruction is an atomic access or a fence.
func IsAtomic(instruction Instruction) bool {
	switch in := instruction.(type) {
	case Load:
		return in.Mode.Atomic
	case Store:
		return in.Mode.Atomic
	case Update, Fence:
		return true
	case Assign, Choose, Pick, Put, Require, Meet:
	}
	return false
}

// AllocationsAt lists the allocations that an address may lie in.
func (k *Kernel) AllocationsAt(at Address) []int {
	var all []int
	for i := range k.Allocations {
		if number, known := at.Allocation.Small(); !known || number == i+1 {
			all = append(all, i+1)
		}
	}
	return all
}

// Terms lists what a block's statements and terminator evaluate.
func (b Block) Terms() []*term.Term {
	var all []*term.Term
	for _, statement := range b.Statements {
		all = append(all, Operands(statement.Instruction)...)
	}
	if condition := b.Condition(); condition != nil {
		all = append(all, condition)
	}
	return all
}

// MapTerms passes every term of the code, hints included, through change.
func (k *Kernel) MapTerms(change func(*term.Term) *term.Term) {
	for i := range k.Blocks {
		block := &k.Blocks[i]
		for j := range block.Statements {
			block.Statements[j].Instruction = MapOperands(block.Statements[j].Instruction, change)
		}
		for j := range block.Invariants {
			block.Invariants[j].Condition = change(block.Invariants[j].Condition)
		}
		if branch, ok := block.Terminator.(Branch); ok {
			branch.Condition = change(branch.Condition)
			block.Terminator = branch
		}
	}
}

// EachInstruction visits those of all blocks, reachable or not.
func (k *Kernel) EachInstruction(visit func(Instruction)) {
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			visit(statement.Instruction)
		}
	}
}
