package tidy_test

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/search/tidy"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const cells = 8

// The first three locals double as an array.
var localTypes = []term.Type{term.U8, term.U8, term.U8, term.U8, term.I8, term.I8, term.Bool, term.Bool, term.Integer, term.Integer, term.U32}

// generator makes random structured kernels. Generators with one seed make equal ones.
type generator struct {
	*rand.Rand
	kernel *kernel.Kernel
	block  int
}

func generate(seed uint64) *kernel.Kernel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), kernel: &kernel.Kernel{
		Inputs:      []kernel.Input{{Type: term.U8}, {Type: term.I8}},
		Allocations: []kernel.Allocation{{Base: term.Int(64), Extent: term.Int(4 * cells)}},
		Blocks:      make([]kernel.Block, 1),
	}}
	for _, ty := range localTypes {
		g.kernel.Locals = append(g.kernel.Locals, kernel.Local{Type: ty})
	}
	g.statements(3)
	for i := range cells / 2 {
		g.emit(kernel.Store{Type: term.I32, Address: at(term.Int(int64(i))), Value: term.Var(g.local())})
	}
	g.end(kernel.Return{})
	return g.kernel
}

func at(index *term.Term) kernel.Address {
	return kernel.Address{Allocation: term.One, Offset: term.Mul(term.Int(4), index), Align: 4}
}

func (g *generator) local() int { return kernel.FirstLocal + g.IntN(len(localTypes)) }

func (g *generator) emit(instruction kernel.Instruction) {
	block := &g.kernel.Blocks[g.block]
	block.Statements = append(block.Statements, kernel.Statement{Instruction: instruction})
}

func (g *generator) end(terminator kernel.Terminator) {
	g.kernel.Blocks[g.block].Terminator = terminator
}

func (g *generator) newBlock() int {
	g.kernel.Blocks = append(g.kernel.Blocks, kernel.Block{})
	return len(g.kernel.Blocks) - 1
}

func (g *generator) term(depth int) *term.Term {
	switch choice := g.IntN(10); {
	case choice < 2:
		return term.Int([]int64{0, 0, 1, 1, 2, 3, 4, 7, -1, 255}[g.IntN(10)])
	case choice == 2:
		return term.Input(kernel.FirstInput + g.IntN(2))
	case choice < 5 || depth == 0:
		return term.Var(g.local())
	case choice == 5:
		return term.If(g.condition(depth-1), g.term(depth-1), g.term(depth-1))
	case choice == 6:
		return g.condition(depth - 1)
	}
	codes := []term.Code{term.OpAdd, term.OpAdd, term.OpSub, term.OpMul, term.OpDiv, term.OpMod, term.OpQuot, term.OpRem, term.OpBitAnd, term.OpBitOr, term.OpBitXor}
	return term.Apply(term.Op{Code: codes[g.IntN(len(codes))]}, g.term(depth-1), g.term(depth-1))
}

func (g *generator) condition(depth int) *term.Term {
	switch choice := g.IntN(8); {
	case choice == 0:
		return term.Not(g.term(depth))
	case choice == 1:
		return g.term(0)
	case choice == 2 && depth > 0:
		return term.And(g.condition(depth-1), g.condition(depth-1))
	case choice == 3 && depth > 0:
		return term.Or(g.condition(depth-1), g.condition(depth-1))
	default:
		return term.Apply(term.Op{Code: []term.Code{term.OpLess, term.OpAtMost, term.OpEqual}[g.IntN(3)]}, g.term(depth), g.term(depth))
	}
}

// index is usually below limit.
func (g *generator) index(limit int64) *term.Term {
	if g.IntN(8) == 0 {
		return g.term(0)
	}
	return term.Mod(g.term(1), term.Int(limit))
}

func (g *generator) statements(depth int) {
	for range g.IntN(5) + 1 {
		switch choice := g.IntN(20); {
		case choice < 3 && depth > 0:
			g.branch(depth)
		case choice < 5 && depth > 0:
			g.loop(depth)
		case choice == 5:
			g.emit(kernel.Require{Otherwise: kernel.Memory + kernel.Property(g.IntN(2)), Condition: term.Or(g.condition(1), g.condition(1))})
		case choice == 6:
			g.emit(kernel.Store{Type: term.I32, Address: at(g.index(cells)), Value: g.term(1)})
		case choice == 7:
			g.emit(kernel.Load{Target: kernel.FirstLocal + g.IntN(6), Address: at(g.index(cells))})
		case choice == 8:
			g.emit(kernel.Pick{Target: g.local(), First: kernel.FirstLocal, Count: 3, Index: g.index(3)})
		case choice == 9:
			g.emit(kernel.Put{First: kernel.FirstLocal, Count: 3, Index: g.index(3), Value: g.term(1)})
		case choice == 10:
			g.emit(kernel.Update{Target: kernel.FirstLocal + g.IntN(6), Address: at(g.index(cells)), Condition: g.condition(0), Value: g.term(1)})
		default:
			g.assign()
		}
	}
}

func (g *generator) assign() {
	target, value := g.local(), g.term(g.IntN(3))
	if g.kernel.Type(target) == term.Integer && value.Kind == term.KindApply {
		// Sums of multiples can be rescaled, and stay small in loops.
		value = term.Add(term.Var(g.local()), term.Mul(term.Int(4), term.Rem(value, term.Int(9))))
	}
	g.emit(kernel.Assign{Target: target, Value: value})
}

func (g *generator) branch(depth int) {
	arms, after := []int{g.newBlock(), g.newBlock()}, g.newBlock()
	g.end(kernel.Branch{Condition: g.condition(g.IntN(2)), Yes: arms[0], No: arms[1]})
	for _, g.block = range arms {
		if g.IntN(2) == 0 {
			g.statements(depth - 1)
		} else if g.IntN(4) > 0 {
			g.assign()
		}
		if g.end(kernel.Goto{Target: after}); g.IntN(12) == 0 {
			g.end(kernel.Abort{Fault: kernel.Panic})
		}
	}
	g.block = after
}

func (g *generator) loop(depth int) {
	g.kernel.Locals = append(g.kernel.Locals, kernel.Local{Type: term.U8})
	counter := kernel.FirstLocal + len(g.kernel.Locals) - 1
	head, body, after := g.newBlock(), g.newBlock(), g.newBlock()
	g.emit(kernel.Assign{Target: counter, Value: term.Zero})
	g.end(kernel.Goto{Target: head})
	g.block = head
	g.end(kernel.Branch{Condition: term.Less(term.Var(counter), term.Int(3)), Yes: body, No: after})
	g.block = body
	g.statements(depth - 1)
	g.emit(kernel.Assign{Target: counter, Value: term.Add(term.Var(counter), term.One)})
	g.end(kernel.Branch{Condition: g.condition(0), Yes: head, No: []int{head, after}[g.IntN(2)]})
	g.block = after
}

// outcome is the kind of the fault, or else what memory holds at the end.
func outcome(k *kernel.Kernel, a, b int64) string {
	inputs := append(slices.Repeat([]*big.Int{big.NewInt(1)}, kernel.FirstInput-1), big.NewInt(a), big.NewInt(b))
	machine, err := interp.Run(k, &kernel.Launch{Inputs: inputs})
	if fault, ok := errors.AsType[*interp.Fault](err); ok {
		return fault.Property.String()
	}
	var memory []*big.Int
	for i := range int64(cells) {
		memory = append(memory, machine.Read(1, 4*i, term.I32))
	}
	return fmt.Sprint(err, memory)
}

func TestTidyingKeepsWhatRandomKernelsDo(t *testing.T) {
	shorter := 0
	const count = 1500
	for seed := range uint64(count) {
		original, tidied := generate(seed), generate(seed)
		require.NoError(t, tidy.Kernel(tidied))
		for _, in := range [][2]int64{{0, 0}, {1, -1}, {2, 1}, {255, -128}, {7, 3}, {4, 127}} {
			if before, after := outcome(original, in[0], in[1]), outcome(tidied, in[0], in[1]); before != after {
				require.Equal(t, before, after, "seed %d on %v\n%s\n%s", seed, in, original, tidied)
			}
		}
		if len(tidied.String()) < len(original.String()) {
			shorter++
		}
	}
	require.Greater(t, shorter, count*9/10)
}

func TestALoopWithTwoEntriesIsRefused(t *testing.T) {
	step := []kernel.Statement{{Instruction: kernel.Fence{}}}
	k := &kernel.Kernel{Blocks: []kernel.Block{
		{Terminator: kernel.Branch{Condition: term.Var(kernel.ThreadX), Yes: 1, No: 2}},
		{Statements: step, Terminator: kernel.Goto{Target: 2}},
		{Statements: step, Terminator: kernel.Goto{Target: 1}},
	}}
	require.ErrorIs(t, tidy.Kernel(k), tidy.ErrIrreducible)
}
