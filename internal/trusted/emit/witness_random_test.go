package emit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// dice make kernels whose threads often meet and touch the same few words.
type dice struct{ *rand.Rand }

func oneOf[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) address(allocation int64) kernel.Address {
	own := term.Add(threadIndex, term.Mul(blockIndex, term.Int(4)))
	return word(allocation, oneOf(d, own, own, own, term.BitXor(own, term.One), threadIndex, term.Zero))
}

func (d dice) instruction() kernel.Instruction {
	ordering := func() kernel.Ordering { return kernel.Ordering(d.IntN(int(kernel.SeqCst) + 1)) }
	scope, flag := oneOf(d, kernel.Cta, kernel.Gpu, kernel.Gpu, kernel.Sys), word(globalWords, term.Int(oneOf[int64](d, 0, 20, 20, 20)))
	atomic, value := kernel.Mode{Atomic: true, Ordering: ordering(), Scope: scope}, term.Add(scratchValue, term.One)
	meet := meeting(1+d.IntN(2), kernel.Collective(d.IntN(int(kernel.Match)+1)), oneOf(d, nil, nil, term.Int(3), term.Int(7)))
	return oneOf[kernel.Instruction](d,
		kernel.Load{Target: scratch, Address: d.address(oneOf[int64](d, globalWords, globalWords, sharedWords))},
		kernel.Store{Type: oneOf(d, term.U32, term.U8, term.I64), Address: d.address(oneOf[int64](d, globalWords, sharedWords)), Value: value},
		kernel.Load{Target: scratch, Address: flag, Mode: atomic},
		kernel.Store{Type: oneOf(d, term.U32, term.U32, term.U32, term.U16), Address: flag, Mode: atomic, Value: value},
		kernel.Update{
			Target: scratch, Address: flag, Success: ordering(), Failure: ordering(), Scope: scope,
			Condition: oneOf(d, term.One, scratchValue), Value: value,
		},
		kernel.Fence{Ordering: ordering(), Scope: scope},
		meet)
}

func (d dice) kernel() *kernel.Kernel {
	code := func(end kernel.Terminator) kernel.Block {
		instructions := make([]kernel.Instruction, d.IntN(4))
		for i := range instructions {
			instructions[i] = d.instruction()
		}
		return toyBlock(end, instructions...)
	}
	// The last block stores to one word for all, so it races unless what came before has ordered it.
	k := toyKernel(
		code(kernel.Branch{Condition: oneOf(d, threadIndex, blockIndex, scratchValue), Yes: 1, No: 2}),
		code(kernel.Goto{Target: 3}),
		code(oneOf[kernel.Terminator](d, kernel.Goto{Target: 3}, kernel.Goto{Target: 3}, kernel.Return{})),
		code(kernel.Branch{Condition: scratchValue, Yes: 4, No: 5}),
		toyBlock(kernel.Abort{Fault: kernel.Panic}, storeWord(globalWords, term.One, term.One)),
		toyBlock(kernel.Return{}))
	k.Contract.EarlyExit = d.IntN(3) == 0
	return k
}

// witness lets random threads take one step each until one faults.
func (d dice) witness(program *interp.Program) (kernel.Witness, bool) {
	launch := flatLaunch(oneOf[int64](d, 1, 2), oneOf[int64](d, 1, 2, 2, 3))
	machine := program.Start(&launch)
	for range 400 {
		runner := machine.Runner(oneOf(d, launch.ThreadsOf([3]int64{d.Int64N(launch.Size(kernel.GridDimX))})...))
		if !machine.Ready(runner) {
			continue
		}
		if fault := machine.Step(runner); fault != nil {
			return machine.Witness(fault), true
		}
	}
	return kernel.Witness{}, false
}

func TestCoqAndTheMachineAgreeOnRandomSchedules(t *testing.T) {
	d, c := dice{rand.New(rand.NewPCG(1, 2))}, newChecks()
	faults, rejected := map[kernel.Property]int{}, 0
	for round := range 200 {
		k := d.kernel()
		program := interp.Compile(k)
		witness, found := d.witness(program)
		if !found {
			continue
		}
		faults[witness.Fault]++
		module := c.define(k)
		c.expectWitness(fmt.Sprint("kernel ", round), true, module, witness)

		witness.Schedule = slices.Clone(witness.Schedule)
		i, j := d.IntN(len(witness.Schedule)), d.IntN(len(witness.Schedule))
		witness.Schedule[i], witness.Schedule[j] = witness.Schedule[j], witness.Schedule[i]
		_, err := program.Replay(&witness, nil)
		if err != nil {
			rejected++
		}
		c.expectWitness(fmt.Sprintf("kernel %d, reordered: %v", round, err), err == nil, module, witness)
	}
	assert.Len(t, faults, len(kernel.Properties))
	assert.Positive(t, rejected)
	c.run(t)
}
