package interp

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	global = iota + 1
	shared
)

const x = kernel.FirstLocal

var tid, bid = term.Var(kernel.ThreadX), term.Var(kernel.BlockX)

func cell(allocation int64, index *term.Term) kernel.Address {
	return kernel.Address{Allocation: term.Int(allocation), Offset: term.Mul(term.Int(4), index), Align: 4}
}

func block(end kernel.Terminator, instructions ...kernel.Instruction) kernel.Block {
	b := kernel.Block{Terminator: end}
	for _, instruction := range instructions {
		b.Statements = append(b.Statements, kernel.Statement{Instruction: instruction})
	}
	return b
}

func build(blocks ...kernel.Block) *kernel.Kernel {
	return &kernel.Kernel{Locals: []kernel.Local{{Type: term.U32}}, Blocks: blocks, Allocations: []kernel.Allocation{
		{Space: kernel.Global, Base: term.Zero, Extent: term.Int(4096)}, {Space: kernel.Shared, Base: term.Zero, Extent: term.Int(4096)},
	}}
}

func launchOf(blocks, threads int64) *kernel.Launch {
	launch := &kernel.Launch{}
	for _, size := range []int64{threads, 1, 1, blocks, 1, 1, 0} {
		launch.Inputs = append(launch.Inputs, big.NewInt(size))
	}
	return launch
}

func meet(name int, kind kernel.Collective, mask *term.Term) kernel.Meet {
	return kernel.Meet{Target: x, Name: name, Kind: kind, Mask: mask, Value: tid, Source: term.One}
}

// outcome runs a launch, and checks that its fault, if any, replays.
func outcome(t *testing.T, k *kernel.Kernel, blocks, threads int64) string {
	t.Helper()
	m, err := Run(k, launchOf(blocks, threads))
	if err == nil {
		return "clean"
	}
	var fault *Fault
	require.ErrorAs(t, err, &fault)
	witness := m.Witness(fault)
	replayed, err := Compile(k).Replay(&witness, nil)
	require.NoError(t, err)
	assert.Equal(t, fault, replayed)
	witness.Schedule[len(witness.Schedule)-1].Steps--
	_, err = Compile(k).Replay(&witness, nil)
	require.Error(t, err)
	return fault.Property.String()
}

func TestMeetingsOrderMemory(t *testing.T) {
	swap := func(between kernel.Instruction) *kernel.Kernel {
		return build(block(kernel.Return{},
			kernel.Store{Type: term.U32, Address: cell(shared, tid), Value: tid}, between,
			kernel.Load{Target: x, Address: cell(shared, term.BitXor(tid, term.One))},
			kernel.Store{Type: term.U32, Address: cell(global, tid), Value: term.Var(x)}))
	}
	m, err := Run(swap(meet(1, kernel.Sync, nil)), launchOf(1, 1024))
	require.NoError(t, err)
	assert.EqualValues(t, 1022, m.Read(global, 4*1023, term.U32).Int64())
	assert.Equal(t, 6*1024, m.Steps())
	assert.Equal(t, "race", outcome(t, swap(meet(1, kernel.Sync, nil)), 2, 2))
	assert.Equal(t, "memory", outcome(t, swap(kernel.Fence{Ordering: kernel.SeqCst, Scope: kernel.Sys}), 1, 2))
	assert.Equal(t, "clean", outcome(t, swap(meet(1, kernel.Sync, term.Int(3))), 1, 2))
	assert.Equal(t, "race", outcome(t, swap(meet(1, kernel.Shuffle, term.Int(3))), 1, 2))
	assert.Equal(t, "barrier", outcome(t, swap(meet(1, kernel.Sync, term.Int(7))), 1, 2))
}

func TestMeetingsAnswer(t *testing.T) {
	for kind, want := range map[kernel.Collective]int64{kernel.Sync: 0, kernel.Tally: 3, kernel.Ballot: 14, kernel.Shuffle: 1, kernel.Match: 2} {
		k := build(block(kernel.Return{}, meet(1, kind, term.Int(15)), kernel.Store{Type: term.U32, Address: cell(global, tid), Value: term.Var(x)}))
		m, err := Run(k, launchOf(1, 4))
		require.NoError(t, err)
		assert.Equal(t, want, m.Read(global, 8, term.U32).Int64(), kind)
	}
}

func TestDivergence(t *testing.T) {
	split := func(yes, no kernel.Block) *kernel.Kernel {
		return build(block(kernel.Branch{Condition: tid, Yes: 1, No: 2}), yes, no)
	}
	for _, mask := range []*term.Term{nil, term.Int(3)} {
		first, second := block(kernel.Return{}, meet(1, kernel.Sync, mask)), block(kernel.Return{}, meet(2, kernel.Sync, mask))
		assert.Equal(t, "clean", outcome(t, split(first, first), 1, 2))
		assert.Equal(t, "barrier", outcome(t, split(first, second), 1, 2))
		for _, k := range []*kernel.Kernel{split(first, block(kernel.Return{})), split(block(kernel.Return{}), first)} {
			assert.Equal(t, "barrier", outcome(t, k, 1, 2))
			k.Contract.EarlyExit = true
			assert.Equal(t, "clean", outcome(t, k, 1, 2))
		}
	}
	crossed := split(block(kernel.Return{}, meet(1, kernel.Sync, nil), meet(2, kernel.Sync, term.Int(3))), block(kernel.Return{}, meet(2, kernel.Sync, term.Int(3)), meet(1, kernel.Sync, nil)))
	assert.Equal(t, "barrier", outcome(t, crossed, 1, 2))
}

func TestMessagePassing(t *testing.T) {
	data, flag := cell(global, term.Zero), cell(global, term.One)
	none := kernel.Fence{Ordering: kernel.Relaxed, Scope: kernel.Sys}
	for name, c := range map[string]struct {
		before, after kernel.Fence
		store, load   kernel.Ordering
		scope         kernel.Scope
		near, far     string
	}{
		"release and acquire": {none, none, kernel.Release, kernel.Acquire, kernel.Gpu, "clean", "clean"},
		"block scope":         {none, none, kernel.Release, kernel.Acquire, kernel.Cta, "clean", "race"},
		"relaxed load":        {none, none, kernel.Release, kernel.Relaxed, kernel.Gpu, "race", "race"},
		"fences":              {kernel.Fence{Ordering: kernel.Release, Scope: kernel.Gpu}, kernel.Fence{Ordering: kernel.Acquire, Scope: kernel.Gpu}, kernel.Relaxed, kernel.Relaxed, kernel.Gpu, "clean", "clean"},
		"narrow fence":        {kernel.Fence{Ordering: kernel.Release, Scope: kernel.Cta}, kernel.Fence{Ordering: kernel.Acquire, Scope: kernel.Gpu}, kernel.Relaxed, kernel.Relaxed, kernel.Gpu, "clean", "race"},
		"one fence":           {none, kernel.Fence{Ordering: kernel.Acquire, Scope: kernel.Gpu}, kernel.Relaxed, kernel.Relaxed, kernel.Gpu, "race", "race"},
	} {
		// The flag reaches the reader through its own relaxed update, which continues the release sequence.
		k := build(block(kernel.Branch{Condition: term.Add(tid, bid), Yes: 1, No: 4}),
			block(kernel.Branch{Condition: term.Var(x), Yes: 2, No: 3}),
			block(kernel.Return{}, kernel.Load{Target: x, Address: flag, Mode: kernel.Mode{Atomic: true, Ordering: c.load, Scope: c.scope}}, c.after, kernel.Load{Target: x, Address: data}),
			block(kernel.Goto{Target: 1}, kernel.Update{Target: x, Address: flag, Success: kernel.Relaxed, Failure: kernel.Relaxed, Scope: c.scope, Condition: term.Var(x), Value: term.Int(2)}),
			block(kernel.Return{}, kernel.Store{Type: term.U32, Address: data, Value: term.One}, c.before,
				kernel.Store{Type: term.U32, Address: flag, Mode: kernel.Mode{Atomic: true, Ordering: c.store, Scope: c.scope}, Value: term.One}))
		assert.Equal(t, c.near, outcome(t, k, 1, 2), name)
		assert.Equal(t, c.far, outcome(t, k, 2, 1), name)
	}
}

func TestFaultsOfOneThread(t *testing.T) {
	assert.Equal(t, "memory", outcome(t, build(block(kernel.Return{}, kernel.Load{Target: x, Address: cell(global, term.Int(1024))})), 1, 1))
	assert.Equal(t, "memory", outcome(t, build(block(kernel.Goto{Target: 5})), 1, 1))
	assert.Equal(t, "panic", outcome(t, build(block(kernel.Abort{Fault: kernel.Panic})), 1, 1))
	_, err := Run(build(block(kernel.Goto{Target: 0}, kernel.Load{Target: x, Address: cell(global, tid), Mode: kernel.Mode{Atomic: true}})), launchOf(1, 2))
	assert.ErrorIs(t, err, ErrUnfinished)
}
