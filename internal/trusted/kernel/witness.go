package kernel

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Launch is one call of a kernel. It lists neither the grid nor a buffer, so both can be huge.
type Launch struct {
	// Inputs[i] is input i+1, the shape of the launch included.
	Inputs []*big.Int
	// Contents[i] is what allocation i+1 holds at first. Missing ones hold zeroes.
	Contents []Contents
}

// Contents are an allocation's bytes: Pattern over and over (zeroes if it is empty), except in Patches.
type Contents struct {
	Pattern []byte
	Patches []Patch
}

// Patch is a run of bytes at an offset. The patches of an allocation do not overlap.
type Patch struct {
	Offset int64
	Bytes  []byte
}

// Thread is a thread's index in its block and the block's index in the grid, as x, y and z.
type Thread struct{ Index, Block [3]int64 }

// Turn lets one thread take some steps. A statement or a terminator is one step, but a [Meet] is
// two: arriving and leaving. Each load reads the latest write.
type Turn struct {
	Thread Thread
	Steps  int
	// Choices answer the turn's [Choose] instructions in order. Missing ones are zero.
	Choices []*big.Int
}

// Witness is an execution whose last step is its first fault.
type Witness struct {
	Launch   Launch
	Schedule []Turn
	Fault    Property
}

// Suspicion describes where a fault may be: it is an obligation that the proof search left open.
type Suspicion struct {
	Property Property
	// Facts hold when the fault happens. They mention inputs, and symbols of the search's own.
	Facts []*term.Term
	// Threads gives the six symbols of the position of each thread involved.
	Threads [][6]*term.Term
	// Iterations are the symbols that count a loop's iterations so far.
	Iterations []*term.Term
}
