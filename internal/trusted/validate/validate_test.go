package validate_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

const (
	x = kernel.FirstLocal + iota
	y
	offset
)

func block(end kernel.Terminator, instructions ...kernel.Instruction) kernel.Block {
	b := kernel.Block{Terminator: end}
	for _, instruction := range instructions {
		b.Statements = append(b.Statements, kernel.Statement{Instruction: instruction})
	}
	return b
}

// sample counts x down in a loop without effects, checks y, and stores both.
func sample() *kernel.Kernel {
	at := kernel.Address{Allocation: term.One, Offset: term.Var(offset), Align: 1}
	return &kernel.Kernel{
		Locals:      []kernel.Local{{Type: term.U32}, {Type: term.U32}, {Type: term.Integer}},
		Allocations: []kernel.Allocation{{Base: term.Int(64), Extent: term.Int(64)}},
		Blocks: []kernel.Block{
			block(kernel.Goto{Target: 1}, kernel.Assign{Target: x, Value: term.Int(5)}, kernel.Load{Target: y, Address: at}),
			block(kernel.Branch{Condition: term.Var(x), Yes: 2, No: 3}),
			block(kernel.Goto{Target: 1}, kernel.Assign{Target: x, Value: term.Sub(term.Var(x), term.One)}),
			block(kernel.Branch{Condition: term.Var(y), Yes: 4, No: 5}),
			block(kernel.Return{}, kernel.Assign{Target: offset, Value: term.Int(6)},
				kernel.Store{Type: term.U32, Address: at, Value: term.Add(term.Var(x), term.Var(y))}),
			block(kernel.Abort{Fault: kernel.Panic}),
		},
	}
}

var inPlace = []int{0, 1, 2, 3, 4, 5}

func liveness(k *kernel.Kernel) flow.Liveness {
	return flow.Live(k, func(live flow.Set, _ kernel.Site, instruction kernel.Instruction) {
		validate.StepBack(live, instruction)
	})
}

func take(k *kernel.Kernel, step func(*validate.Session)) error {
	return validate.Optimise(k, func(s *validate.Session) error { step(s); return nil })
}

func replacing(index int, by kernel.Block) func(*validate.Session) {
	return func(s *validate.Session) {
		s.Draft.Blocks[index] = by
		s.Accept(inPlace, nil)
	}
}

func checking(fault kernel.Property, condition *term.Term) func(*validate.Session) {
	return replacing(3, block(kernel.Goto{Target: 4}, kernel.Require{Otherwise: fault, Condition: condition}))
}

func renaming(holders ...int) func(*validate.Session) {
	return func(s *validate.Session) {
		s.Rename(liveness(s.Draft), append(make([]int, kernel.FirstLocal), holders...), s.Draft.Locals)
	}
}

func scaling(local int, scale int64) func(*validate.Session) {
	return func(s *validate.Session) { s.Rescale(map[int]*big.Int{local: big.NewInt(scale)}) }
}

func TestRightStepsAreTaken(t *testing.T) {
	for name, step := range map[string]func(*validate.Session){
		"a check for a branch": checking(kernel.Panic, term.Var(y)), "a swap of locals": renaming(y, x, offset), "a scale": scaling(offset, 3),
	} {
		k := sample()
		require.NoError(t, take(k, step), name)
		assert.NotEqual(t, sample().String(), k.String(), name)
	}
}

func TestAChangeThatIsNoStepIsLost(t *testing.T) {
	k := sample()
	require.NoError(t, take(k, func(s *validate.Session) {
		s.Draft.Blocks[0].Statements[1].Instruction, s.Draft.Locals[0].Type = kernel.Fence{}, term.U8
	}))
	assert.Equal(t, sample().String(), k.String())
}

func TestWrongStepsAreRejected(t *testing.T) {
	for name, step := range map[string]func(*validate.Session){
		"a load is dropped":         replacing(0, block(kernel.Goto{Target: 1}, kernel.Assign{Target: x, Value: term.Int(5)})),
		"a fence is added":          replacing(5, block(kernel.Abort{Fault: kernel.Panic}, kernel.Fence{})),
		"a fault is dropped":        replacing(3, block(kernel.Goto{Target: 4})),
		"arms are swapped":          replacing(3, block(kernel.Branch{Condition: term.Var(y), Yes: 5, No: 4})),
		"a fault becomes a loop":    replacing(5, block(kernel.Goto{Target: 5})),
		"a fault changes its kind":  checking(kernel.Memory, term.Var(y)),
		"another local is checked":  checking(kernel.Panic, term.Var(x)),
		"live locals share a place": renaming(x, x, offset),
		"a local changes its type":  renaming(offset, y, x),
		"a local is lost":           renaming(x, 0, offset),
		"a scale does not divide":   scaling(offset, 4),
		"a local that wraps scales": scaling(x, 5),
		"a live local is dead": func(s *validate.Session) {
			live := liveness(s.Draft)
			delete(live[1], x)
			s.Prune(live)
		},
		"a fact does not survive a loop": func(s *validate.Session) {
			none, five := simplify.NewFacts(s.Draft), simplify.NewFacts(s.Draft)
			five.Step(s.Draft.InstructionAt(kernel.Site{}))
			s.Draft.Blocks[1].Terminator = kernel.Goto{Target: 2}
			s.Draft.Blocks[2].Statements[0].Instruction = kernel.Assign{Target: x, Value: term.Int(4)}
			s.Accept(inPlace, []*simplify.Facts{none, five, five, none, none, none})
		},
	} {
		var rejection *validate.Rejection
		assert.ErrorAs(t, take(sample(), step), &rejection, name)
	}
}

func TestALoopWithoutEffectsCannotBeSkipped(t *testing.T) {
	k := &kernel.Kernel{Blocks: []kernel.Block{block(kernel.Branch{Condition: term.Var(kernel.ThreadX), Yes: 0, No: 1}), block(kernel.Return{})}}
	var rejection *validate.Rejection
	assert.ErrorAs(t, take(k, replacing(0, block(kernel.Goto{Target: 1}))), &rejection)
}
