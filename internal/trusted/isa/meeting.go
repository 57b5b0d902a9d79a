package isa

import (
	"fmt"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/meetings"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Settle applies the rules that span several calls to the finished kernel, and reports whether that has
// added code that is worth tidying.
func (m *Machine) Settle() bool {
	const volta = 70
	return meetings.Settle(m.Kernel, m.Kernel.Footprint.Capability() >= volta)
}

// meet waits for the lanes of a mask, or without one for the block, and returns their answer.
func (m *Machine) meet(operation string, kind kernel.Collective, mask, contribution, source *term.Term) *term.Term {
	meet := m.meeting(operation, kind, mask, contribution, source)
	m.Emit(meet)
	return term.Var(meet.Target)
}

func (m *Machine) meeting(operation string, kind kernel.Collective, mask, contribution, source *term.Term) kernel.Meet {
	site := [...]any{m.site(), operation}
	if m.meetings[site] == 0 {
		m.meetings[site] = len(m.meetings) + 1
	}
	return kernel.Meet{
		Target: m.Temporary(kernel.Local{Type: term.U32}), Name: m.meetings[site], Operation: operation, Kind: kind,
		Mask: mask, Value: m.Simplify(contribution), Source: m.Simplify(source),
	}
}

// aligned is the operation of a meeting that all its threads reach at one call, in one iteration.
const aligned = ""

// Barrier waits for the block, and is aligned. Its mode is sync, or one of the reductions popc, and, or.
func (m *Machine) Barrier(mode string, vote *term.Term) *term.Term {
	m.uncounted[0] = true
	return m.barrier(aligned, mode, vote)
}

func (m *Machine) barrier(operation, mode string, vote *term.Term) *term.Term {
	switch mode {
	case "sync":
		return m.meet(operation, kernel.Sync, nil, term.Zero, term.Zero)
	case "popc":
		return m.meet(operation, kernel.Tally, nil, vote, term.Zero)
	case "or":
		return term.NotEqual(m.meet(operation, kernel.Tally, nil, vote, term.Zero), term.Zero)
	case "and":
		return term.Equal(m.meet(operation, kernel.Tally, nil, term.Not(vote), term.Zero), term.Zero)
	}
	m.Unsupported("the barrier reduction `%s`", mode)
	return nil
}

// WarpBarrier is bar.warp.sync.
func (m *Machine) WarpBarrier(mask *term.Term) *term.Term {
	return m.meet("bar.warp", kernel.Sync, mask, term.Zero, term.Zero)
}

// Vote is vote.sync.
func (m *Machine) Vote(mode string, vote, mask *term.Term) *term.Term {
	if mode == "all" {
		return term.Equal(m.meet("vote.all", kernel.Ballot, mask, term.Not(vote), term.Zero), term.Zero)
	}
	if mode == "uni" && m.Kernel.Contract.EarlyExit {
		m.Unsupported("`vote.sync.uni` under `allow early_exit`")
	}
	switch lanes := m.meet("vote."+mode, kernel.Ballot, mask, vote, term.Zero); mode {
	case "any":
		return term.NotEqual(lanes, term.Zero)
	case "uni":
		return term.Or(term.Equal(lanes, term.Zero), term.Equal(lanes, mask))
	default:
		return lanes
	}
}

// Shuffle follows the pseudocode of shfl.sync in the PTX ISA. It also says whether the source lane is in range.
func (m *Machine) Shuffle(mode string, contribution, operand, control, mask *term.Term) (received, inRange *term.Term) {
	lane, amount, segment := m.Lane(), term.BitField(operand, 0, 5), m.Simplify(term.BitField(control, 8, 5))
	within := term.Sub(term.Int(kernel.WarpSize-1), segment)
	first := m.Simplify(term.BitAnd(lane, segment))
	bound := term.Add(first, term.BitAnd(term.BitField(control, 0, 5), within))
	source := map[string]*term.Term{
		"up": term.Sub(lane, amount), "down": term.Add(lane, amount), "bfly": term.BitXor(lane, amount),
		"idx": term.Add(first, term.BitAnd(amount, within)),
	}[mode]
	if inRange = term.AtMost(source, bound); mode == "up" {
		inRange = term.AtMost(bound, source)
	}
	inRange = m.Wrap(term.Bool, inRange)
	return m.meet("shfl."+mode, kernel.Shuffle, mask, contribution, term.If(inRange, source, lane)), inRange
}

// reduce is redux.sync. The model has no meeting that reduces, so it waits as a vote does, and gives
// any result that agrees with what the thread itself knows.
func (m *Machine) reduce(operation, mode string, ty term.Type, own, mask *term.Term) *term.Term {
	m.meet(operation, kernel.Ballot, mask, own, term.Zero)
	combine := map[string]func(a, b *term.Term) *term.Term{"min": term.Min, "max": term.Max, "and": term.BitAnd, "or": term.BitOr}[mode]
	others := m.AnyResult(ty, "redux.sync")
	if combine == nil {
		return others
	}
	return combine(own, others)
}

// Match is match.sync. For the mode all, it also says whether the values agree.
func (m *Machine) Match(mode string, ty term.Type, own, mask *term.Term) (lanes, agree *term.Term) {
	operation := "match." + mode + "." + ty.String()
	if mode == "any" {
		return m.meet(operation, kernel.Match, mask, own, own), nil
	}
	// Each lane votes yes, in a way that depends on its value.
	present := m.meet(operation, kernel.Ballot, mask, term.BitOr(own, term.One), term.Zero)
	agree = m.AnyResult(term.Bool, "match.all.sync")
	return term.If(agree, present, term.Zero), agree
}

// Elect is elect.sync. PTX promises only that one mask always gives one leader, so the launch picks that.
func (m *Machine) Elect(mask *term.Term) (leader *term.Term) {
	if mask = m.Simplify(mask); !mask.IsConst() || mask == term.Zero || m.Kernel.Contract.EarlyExit {
		m.Unsupported("`elect.sync` with a mask that is no constant, or under `allow early_exit`,")
	}
	m.meet("elect", kernel.Ballot, mask, term.One, term.Zero)
	if m.leaders[mask] == nil {
		input := kernel.Input{Name: fmt.Sprintf("the lane that is elected from %#x", mask.Value), Type: term.U8, Role: kernel.Backend}
		lowest := term.Int(int(mask.Value.TrailingZeroBits()))
		lane := m.BoundedInput(input, lowest, term.Int(mask.Value.BitLen()-1))
		m.leaders[mask] = term.If(term.Or(term.Truth(mask == kernel.EveryLane), term.BitAnd(mask, term.Pow2(lane))), lane, lowest)
	}
	return m.leaders[mask]
}

// ActiveLanes is activemask. It waits for nobody. Lanes need not be converged, so any lane can be alone.
func (m *Machine) ActiveLanes() *term.Term {
	return term.BitOr(term.If(m.AnyValue(term.Bool, ""), m.AnyResult(term.U32, "activemask"), term.Zero), term.Pow2(m.Lane()))
}
