package interp

import (
	"math"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Program is a kernel compiled for the [Machine]. Several goroutines may share it.
type Program struct {
	// AllowsRings lets lanes wait for each other in a ring, so that a run ends in a stuck state and not in a fault.
	AllowsRings bool
	Kernel      *kernel.Kernel
	// blocks has one more entry than the kernel, for a jump to a block that does not exist.
	blocks     [][]operation
	types      []term.Type
	usesWarps  bool
	usesBlocks bool
}

// operation is a compiled statement or terminator.
type operation struct {
	site kernel.Site
	// code is an Instruction or a Terminator.
	code     any
	checks   []check
	operands []formula
}

type check struct {
	kernel.Require
	holds formula
}

// Compile prepares a kernel for running.
func Compile(k *kernel.Kernel) *Program {
	p := &Program{Kernel: k, types: make([]term.Type, kernel.FirstLocal+len(k.Locals))}
	for local := range p.types {
		p.types[local] = k.Type(local)
	}
	known := formulas{}
	for b, block := range k.Blocks {
		var operations []operation
		for i, statement := range block.Statements {
			operations = append(operations, p.compile(known, kernel.Site{Block: b, Index: i}, statement.Instruction))
		}
		last := operation{site: kernel.Site{Block: b, Index: len(block.Statements)}, code: block.Terminator}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			last.operands = []formula{known.of(branch.Condition)}
		}
		p.blocks = append(p.blocks, append(operations, last))
	}
	missing := operation{site: kernel.Site{Block: len(k.Blocks)}, code: kernel.Abort{Fault: kernel.Memory, Reason: "jumps to no block"}}
	p.blocks = append(p.blocks, []operation{missing})
	return p
}

func (p *Program) compile(known formulas, site kernel.Site, instruction kernel.Instruction) operation {
	op := operation{site: site, code: instruction}
	for _, requirement := range p.Kernel.Requirements(instruction) {
		op.checks = append(op.checks, check{requirement, known.of(requirement.Condition)})
	}
	operands := kernel.Operands(instruction)
	if meet, ok := instruction.(kernel.Meet); ok {
		operands = []*term.Term{meet.Value, meet.Source, meet.Mask}
		p.usesWarps = p.usesWarps || meet.Mask != nil
		p.usesBlocks = p.usesBlocks || meet.Mask == nil
	}
	for _, operand := range operands {
		op.operands = append(op.operands, known.of(operand))
	}
	return op
}

// Meets reports whether the kernel has barriers of the whole block, and operations of a warp.
func (p *Program) Meets() (blocks, warps bool) { return p.usesBlocks, p.usesWarps }

// realFunctions are the functions that a [Choose] can name.
var realFunctions = map[string]func(x, y float64) float64{
	"ex2": unary(math.Exp2), "lg2": unary(math.Log2), "sin": unary(math.Sin), "cos": unary(math.Cos),
	"tanh": unary(math.Tanh), "sqrt": unary(math.Sqrt), "exp": unary(math.Exp), "log": unary(math.Log),
	"exp2": unary(math.Exp2), "log2": unary(math.Log2), "log10": unary(math.Log10), "pow": math.Pow,
	"rsqrt": func(x, _ float64) float64 { return 1 / math.Sqrt(x) },
	"rcp":   func(x, _ float64) float64 { return 1 / x },
	"div":   func(x, y float64) float64 { return x / y },
}

func unary(function func(float64) float64) func(x, y float64) float64 {
	return func(x, _ float64) float64 { return function(x) }
}

// realistic is the value that hardware would give a [Choose], to within its rounding.
func realistic(function string, ty term.Type, operands []*big.Int) *big.Int {
	compute := realFunctions[function]
	if compute == nil || ty.Bits() != 32 && ty.Bits() != 64 {
		return new(big.Int)
	}
	format := term.F32
	if ty.Bits() == 64 {
		format = term.F64
	}
	var values [2]float64
	for i := range min(len(operands), len(values)) {
		values[i] = format.Decode(operands[i])
	}
	return format.Encode(compute(values[0], values[1]))
}
