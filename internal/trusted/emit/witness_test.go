package emit_test

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The allocations and the one local of a [toyKernel].
const (
	globalWords = 1
	sharedWords = 2
	scratch     = kernel.FirstLocal
)

var threadIndex, blockIndex, scratchValue = term.Var(kernel.ThreadX), term.Var(kernel.BlockX), term.Var(scratch)

func toyKernel(blocks ...kernel.Block) *kernel.Kernel {
	return &kernel.Kernel{Locals: []kernel.Local{{Type: term.U32}}, Blocks: blocks, Allocations: []kernel.Allocation{
		{Space: kernel.Global, Base: term.Zero, Extent: term.Int(1 << 40)},
		{Space: kernel.Shared, Base: term.Zero, Extent: term.Int(4096)},
	}}
}

func toyBlock(end kernel.Terminator, instructions ...kernel.Instruction) kernel.Block {
	block := kernel.Block{Terminator: end}
	for _, instruction := range instructions {
		block.Statements = append(block.Statements, kernel.Statement{Instruction: instruction})
	}
	return block
}

func straightKernel(instructions ...kernel.Instruction) *kernel.Kernel {
	return toyKernel(toyBlock(kernel.Return{}, instructions...))
}

func word(allocation int64, index *term.Term) kernel.Address {
	return kernel.Address{Allocation: term.Int(allocation), Offset: term.Mul(term.Int(4), index), Align: 4}
}

func storeWord(allocation int64, index, value *term.Term) kernel.Store {
	return kernel.Store{Type: term.U32, Address: word(allocation, index), Value: value}
}

func loadWord(allocation int64, index *term.Term) kernel.Load {
	return kernel.Load{Target: scratch, Address: word(allocation, index)}
}

func meeting(name int, kind kernel.Collective, mask *term.Term) kernel.Meet {
	return kernel.Meet{Target: scratch, Name: name, Kind: kind, Mask: mask, Value: threadIndex, Source: term.One}
}

func panicsIf(condition *term.Term) kernel.Require {
	return kernel.Require{Otherwise: kernel.Panic, Condition: term.Not(condition)}
}

func flatLaunch(blocks, threads int64, inputs ...int64) kernel.Launch {
	var launch kernel.Launch
	for _, value := range append([]int64{threads, 1, 1, blocks, 1, 1, 0}, inputs...) {
		launch.Inputs = append(launch.Inputs, big.NewInt(value))
	}
	return launch
}

func firstFault(t *testing.T, k *kernel.Kernel, launch kernel.Launch) kernel.Witness {
	t.Helper()
	machine, err := interp.Run(k, &launch)
	var fault *interp.Fault
	require.ErrorAs(t, err, &fault)
	return machine.Witness(fault)
}

// checks has one run of coqc compute many Boolean checks.
type checks struct {
	file  *coq.File
	names []string
	want  []bool
}

func newChecks() *checks { return &checks{file: emit.NewFile(emit.WitnessModule)} }

func (c *checks) expect(name string, want bool, check coq.Term) {
	ident := coq.Ident(fmt.Sprint("check", len(c.names)))
	c.file.Define(ident, coq.Ident("bool"), check)
	c.file.Command(fmt.Sprintf("Eval vm_compute in %s.", ident))
	c.names, c.want = append(c.names, name), append(c.want, want)
}

// define names a kernel and its contract, for [checks.expectWitness].
func (c *checks) define(k *kernel.Kernel) (module string) {
	module = fmt.Sprint("Kernel", len(c.names))
	file := &coq.File{Predefined: emit.IsShipped}
	emit.DefineKernel(file, k, nil)
	c.file.Command(fmt.Sprintf("Module %s.\n%s\nEnd %[1]s.", module, file))
	return module
}

func (c *checks) expectWitness(name string, want bool, module string, w kernel.Witness) {
	prefix := coq.Ident(module + ".")
	c.expect(name, want, coq.App("check_witness", prefix+emit.KernelName, prefix+emit.ContractName, evidence.Witness(w), emit.Property(w.Fault)))
}

func (c *checks) run(t *testing.T) {
	t.Helper()
	answers := strings.Split(coqtest.Accepts(t, c.file.String()), "= ")[1:]
	require.Len(t, answers, len(c.want))
	for i, answer := range answers {
		assert.Equal(t, strconv.FormatBool(c.want[i]), strings.Fields(answer)[0], c.names[i])
	}
}

func TestWitnessesOfEveryKindPassAndAlteredOnesFail(t *testing.T) {
	barrier, neighbour := meeting(1, kernel.Sync, nil), term.BitXor(threadIndex, term.One)
	split := func(yes, no kernel.Block) *kernel.Kernel {
		return toyKernel(toyBlock(kernel.Branch{Condition: threadIndex, Yes: 1, No: 2}), yes, no)
	}
	swap := func(between kernel.Instruction) *kernel.Kernel {
		return straightKernel(storeWord(sharedWords, threadIndex, term.One), between, loadWord(sharedWords, neighbour))
	}
	answers := func(kind kernel.Collective, answer int64) *kernel.Kernel {
		return straightKernel(meeting(1, kind, term.Int(15)), panicsIf(term.Equal(scratchValue, term.Int(answer))))
	}
	count := func(scope kernel.Scope) *kernel.Kernel {
		increment := kernel.Update{
			Target: scratch, Address: word(globalWords, term.Zero), Scope: scope, Condition: term.One, Value: term.Add(scratchValue, term.One),
		}
		return straightKernel(increment, panicsIf(term.Equal(scratchValue, term.Int(5))))
	}
	leavesEarly := split(toyBlock(kernel.Abort{Fault: kernel.Panic}, barrier), toyBlock(kernel.Return{}))
	leavesEarly.Contract.EarlyExit = true
	c := newChecks()
	for _, test := range []struct {
		name            string
		kernel          *kernel.Kernel
		blocks, threads int64
		fault           kernel.Property
	}{
		{"two writes", straightKernel(storeWord(globalWords, term.Zero, term.One)), 1, 2, kernel.Race},
		{"a barrier does not order blocks", straightKernel(barrier, storeWord(globalWords, threadIndex, term.One)), 2, 2, kernel.Race},
		{"a shuffle does not order memory", swap(meeting(1, kernel.Shuffle, term.Int(3))), 1, 2, kernel.Race},
		{"an atomic of too small a scope", count(kernel.Cta), 2, 1, kernel.Race},
		{"a missing barrier", swap(kernel.Fence{Ordering: kernel.SeqCst}), 1, 2, kernel.Memory},
		{"out of bounds", straightKernel(storeWord(sharedWords, term.Int(1024), term.One)), 1, 1, kernel.Memory},
		{"two barriers", split(toyBlock(kernel.Return{}, barrier), toyBlock(kernel.Return{}, meeting(2, kernel.Sync, nil))), 1, 2, kernel.Barrier},
		{"an early return", split(toyBlock(kernel.Return{}, barrier), toyBlock(kernel.Return{})), 1, 2, kernel.Barrier},
		{"a missing lane", swap(meeting(1, kernel.Sync, term.Int(7))), 1, 2, kernel.Barrier},
		{"a shuffle without a mask", swap(meeting(1, kernel.Shuffle, nil)), 1, 2, kernel.Memory},
		{"an allowed early return", leavesEarly, 1, 3, kernel.Panic},
		{"a tally", answers(kernel.Tally, 3), 1, 4, kernel.Panic},
		{"a ballot", answers(kernel.Ballot, 14), 1, 4, kernel.Panic},
		{"a shuffle", answers(kernel.Shuffle, 1), 1, 4, kernel.Panic},
		{"a match", answers(kernel.Match, 2), 1, 4, kernel.Panic},
		{"a counter", count(kernel.Gpu), 2, 3, kernel.Panic},
	} {
		witness, module := firstFault(t, test.kernel, flatLaunch(test.blocks, test.threads)), c.define(test.kernel)
		require.Equal(t, test.fault, witness.Fault, test.name)
		for _, witness.Fault = range kernel.Properties {
			c.expectWitness(fmt.Sprint(test.name, ", as ", witness.Fault), witness.Fault == test.fault, module, witness)
		}
		witness.Fault = test.fault
		for _, change := range []int{-1, 1} {
			altered := witness
			altered.Schedule = slices.Clone(witness.Schedule)
			altered.Schedule[len(altered.Schedule)-1].Steps += change
			c.expectWitness(fmt.Sprintf("%s, with %+d steps", test.name, change), false, module, altered)
		}
		witness.Launch = flatLaunch(test.blocks, witness.Schedule[len(witness.Schedule)-1].Thread.Index[0])
		c.expectWitness(test.name+", without its thread", false, module, witness)
	}
	c.run(t)
}

func TestAWitnessProvesItsTheoremsOnlyWithinTheContract(t *testing.T) {
	// The last thread of the largest grid reads a patch far into its buffer, and a choice matches it.
	const blocks, threads = 1<<31 - 1, 64
	position := term.Add(term.Mul(blockIndex, term.Int(threads)), threadIndex)
	k := straightKernel(loadWord(globalWords, position), kernel.Choose{Target: scratch + 1},
		panicsIf(term.And(scratchValue, term.Equal(scratchValue, term.Var(scratch+1)))))
	k.Locals = append(k.Locals, k.Locals[0])
	last := kernel.Thread{Index: [3]int64{threads - 1}, Block: [3]int64{blocks - 1}}
	witness := kernel.Witness{
		Launch: flatLaunch(blocks, threads), Fault: kernel.Panic,
		Schedule: []kernel.Turn{{Thread: last, Steps: 3, Choices: []*big.Int{big.NewInt(777)}}},
	}
	witness.Launch.Set(globalWords, 4*(blocks*threads-1), kernel.Bytes(term.U32, big.NewInt(777)))
	withWordsBelow := func(limit int64) string {
		k.Contract.Requires = []kernel.Clause{forEach(term.Int(blocks*threads), term.Less(initialWord(boundIndex), term.Int(limit)))}
		file := emit.NewFile(emit.WitnessModule)
		emit.DefineKernel(file, k, nil)
		file.Define("w", coq.Ident("witness"), evidence.Witness(witness))
		file.Theorem("refuted", coq.Ident("~ panic_free the_kernel the_contract"), "apply (check_witness_sound the_kernel the_contract w Panic)", emit.ByComputation)
		file.Define("l", coq.Ident("sparse_launch"), evidence.Launch(witness.Launch))
		file.Theorem("possible", coq.Ident("satisfiable the_contract"), "apply (check_launch_sound the_contract l)", emit.ByComputation)
		return file.String()
	}
	coqtest.Accepts(t, withWordsBelow(778))
	assert.Contains(t, coqtest.Rejects(t, withWordsBelow(777)), "check_witness")
}

func TestAFullBlockReplaysThroughBarriers(t *testing.T) {
	const threads = 1024
	var code []kernel.Instruction
	for round := range int64(2) {
		code = append(code, storeWord(sharedWords, threadIndex, term.Add(threadIndex, term.Int(round))), meeting(1, kernel.Sync, nil),
			loadWord(sharedWords, term.Sub(term.Int(threads-1), threadIndex)), panicsIf(term.Equal(scratchValue, term.Int(threads))),
			meeting(2, kernel.Sync, nil))
	}
	k, c := straightKernel(code...), newChecks()
	witness := firstFault(t, k, flatLaunch(1, threads))
	require.Greater(t, len(witness.Schedule), 2*threads)
	assert.Less(t, strings.Count(coq.Show(evidence.Witness(witness)), "Turns"), 20)
	module := c.define(k)
	c.expectWitness("the whole block", true, module, witness)
	witness.Schedule = witness.Schedule[1:]
	c.expectWitness("one thread is late", false, module, witness)
	c.run(t)
}

var boundIndex = term.Var(1)

func forEach(limit, body *term.Term) kernel.Clause {
	return kernel.Clause{Binders: []kernel.Binder{{Var: 1, Low: term.Zero, Limit: limit}}, Body: body}
}

func initialWord(index *term.Term) *term.Term {
	return term.Initial(globalWords, term.U32, term.Mul(term.Int(4), index))
}

func TestLaunchesAreCheckedWithoutListingTheirBuffers(t *testing.T) {
	const length = 1 << 36
	n := term.Input(kernel.FirstInput)
	bounded := forEach(n, term.Less(initialWord(boundIndex), term.Int(8)))
	sorted := forEach(term.Sub(n, term.One), term.AtMost(initialWord(boundIndex), initialWord(term.Add(boundIndex, term.One))))
	allPairs := forEach(n, term.AtMost(initialWord(boundIndex), initialWord(term.Var(2))))
	allPairs.Binders = append(allPairs.Binders, kernel.Binder{Var: 2, Low: boundIndex, Limit: n})
	filled := func(index int64, value byte) kernel.Launch {
		launch := flatLaunch(1, 1, length)
		launch.Contents = []kernel.Contents{{Pattern: []byte{3, 0, 0, 0}, Patches: []kernel.Patch{{Offset: 4 * index, Bytes: []byte{value}}}}}
		return launch
	}
	c := newChecks()
	for _, test := range []struct {
		name    string
		clause  kernel.Clause
		launch  kernel.Launch
		allowed bool
	}{
		{"bounded", bounded, filled(length/3, 7), true},
		{"one word too large", bounded, filled(length/3, 8), false},
		{"too large outside the range", bounded, filled(length, 8), true},
		{"sorted", sorted, filled(length-1, 9), true},
		{"one word out of order", sorted, filled(length-2, 9), false},
		{"sorted in pairs", allPairs, filled(0, 1), true},
		{"one pair out of order", allPairs, filled(5, 1), false},
		{"too many threads", bounded, flatLaunch(1, 1025, 1), false},
		{"no blocks", bounded, flatLaunch(0, 1, 1), false},
	} {
		contract := emit.Contract(kernel.Contract{Requires: []kernel.Clause{test.clause}})
		c.expect(test.name, test.allowed, coq.App("check_launch", contract, evidence.Launch(test.launch)))
	}
	c.run(t)
}
