package kernel

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	global = iota + 1
	shared
)

const x = FirstLocal

var tid, bid = term.Var(ThreadX), term.Var(BlockX)

func cell(allocation int64, index *term.Term) Address {
	return Address{Allocation: term.Int(allocation), Offset: term.Mul(term.Int(4), index), Align: 4}
}

func block(end Terminator, instructions ...Instruction) Block {
	b := Block{Terminator: end}
	for _, instruction := range instructions {
		b.Statements = append(b.Statements, Statement{Instruction: instruction})
	}
	return b
}

func build(blocks ...Block) *Kernel {
	return &Kernel{Locals: []Local{{Type: term.U32}}, Blocks: blocks, Allocations: []Allocation{
		{Space: Global, Base: term.Zero, Extent: term.Int(4096)}, {Space: Shared, Base: term.Zero, Extent: term.Int(4096)},
	}}
}

func launchOf(blocks, threads int64) *Launch {
	launch := &Launch{}
	for _, size := range []int64{threads, 1, 1, blocks, 1, 1, 0} {
		launch.Inputs = append(launch.Inputs, big.NewInt(size))
	}
	return launch
}

func meet(name int, kind Collective, mask *term.Term) Meet {
	return Meet{Target: x, Name: name, Kind: kind, Mask: mask, Value: tid, Source: term.One}
}

// outcome runs a launch, and checks that its fault, if any, replays.
func outcome(t *testing.T, k *Kernel, blocks, threads int64) string {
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
	swap := func(between Instruction) *Kernel {
		return build(block(Return{},
			Store{Type: term.U32, Address: cell(shared, tid), Value: tid}, between,
			Load{Target: x, Address: cell(shared, term.BitXor(tid, term.One))},
			Store{Type: term.U32, Address: cell(global, tid), Value: term.Var(x)}))
	}
	m, err := Run(swap(meet(1, Sync, nil)), launchOf(1, 1024))
	require.NoError(t, err)
	assert.EqualValues(t, 1022, m.Read(global, 4*1023, term.U32).Int64())
	assert.Equal(t, 6*1024, m.Steps())
	assert.Equal(t, "race", outcome(t, swap(meet(1, Sync, nil)), 2, 2))
	assert.Equal(t, "memory", outcome(t, swap(Fence{SeqCst, Sys}), 1, 2))
	assert.Equal(t, "clean", outcome(t, swap(meet(1, Sync, term.Int(3))), 1, 2))
	assert.Equal(t, "race", outcome(t, swap(meet(1, Shuffle, term.Int(3))), 1, 2))
	assert.Equal(t, "barrier", outcome(t, swap(meet(1, Sync, term.Int(7))), 1, 2))
}

func TestMeetingsAnswer(t *testing.T) {
	for kind, want := range map[Collective]int64{Sync: 0, Tally: 3, Ballot: 14, Shuffle: 1} {
		k := build(block(Return{}, meet(1, kind, term.Int(15)), Store{Type: term.U32, Address: cell(global, tid), Value: term.Var(x)}))
		m, err := Run(k, launchOf(1, 4))
		require.NoError(t, err)
		assert.Equal(t, want, m.Read(global, 8, term.U32).Int64(), kind)
	}
}

func TestDivergence(t *testing.T) {
	split := func(yes, no Block) *Kernel { return build(block(Branch{tid, 1, 2}), yes, no) }
	for _, mask := range []*term.Term{nil, term.Int(3)} {
		first, second := block(Return{}, meet(1, Sync, mask)), block(Return{}, meet(2, Sync, mask))
		assert.Equal(t, "clean", outcome(t, split(first, first), 1, 2))
		assert.Equal(t, "barrier", outcome(t, split(first, second), 1, 2))
		for _, k := range []*Kernel{split(first, block(Return{})), split(block(Return{}), first)} {
			assert.Equal(t, "barrier", outcome(t, k, 1, 2))
			k.Contract.EarlyExit = true
			assert.Equal(t, "clean", outcome(t, k, 1, 2))
		}
	}
	crossed := split(block(Return{}, meet(1, Sync, nil), meet(2, Sync, term.Int(3))), block(Return{}, meet(2, Sync, term.Int(3)), meet(1, Sync, nil)))
	assert.Equal(t, "barrier", outcome(t, crossed, 1, 2))
}

func TestMessagePassing(t *testing.T) {
	data, flag := cell(global, term.Zero), cell(global, term.One)
	none := Fence{Relaxed, Sys}
	for name, c := range map[string]struct {
		before, after Fence
		store, load   Ordering
		scope         Scope
		near, far     string
	}{
		"release and acquire": {none, none, Release, Acquire, Gpu, "clean", "clean"},
		"block scope":         {none, none, Release, Acquire, Cta, "clean", "race"},
		"relaxed load":        {none, none, Release, Relaxed, Gpu, "race", "race"},
		"fences":              {Fence{Release, Gpu}, Fence{Acquire, Gpu}, Relaxed, Relaxed, Gpu, "clean", "clean"},
		"narrow fence":        {Fence{Release, Cta}, Fence{Acquire, Gpu}, Relaxed, Relaxed, Gpu, "clean", "race"},
		"one fence":           {none, Fence{Acquire, Gpu}, Relaxed, Relaxed, Gpu, "race", "race"},
	} {
		// The flag reaches the reader through its own relaxed update, which continues the release sequence.
		k := build(block(Branch{term.Add(tid, bid), 1, 4}),
			block(Branch{term.Var(x), 2, 3}),
			block(Return{}, Load{x, flag, Mode{true, c.load, c.scope}}, c.after, Load{Target: x, Address: data}),
			block(Goto{1}, Update{x, flag, Relaxed, Relaxed, c.scope, term.Var(x), term.Int(2)}),
			block(Return{}, Store{Type: term.U32, Address: data, Value: term.One}, c.before,
				Store{term.U32, flag, Mode{true, c.store, c.scope}, term.One}))
		assert.Equal(t, c.near, outcome(t, k, 1, 2), name)
		assert.Equal(t, c.far, outcome(t, k, 2, 1), name)
	}
}

func TestFaultsOfOneThread(t *testing.T) {
	assert.Equal(t, "memory", outcome(t, build(block(Return{}, Load{Target: x, Address: cell(global, term.Int(1024))})), 1, 1))
	assert.Equal(t, "memory", outcome(t, build(block(Goto{5})), 1, 1))
	assert.Equal(t, "panic", outcome(t, build(block(Abort{Fault: Panic})), 1, 1))
	_, err := Run(build(block(Goto{0}, Load{x, cell(global, tid), Mode{Atomic: true}})), launchOf(1, 2))
	assert.ErrorIs(t, err, ErrUnfinished)
}
