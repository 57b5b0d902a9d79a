package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Medium mirrors [medium]: the name of some shuffles, or else an allocation.
type Medium struct{ Shuffle, Allocation int }

// Channel mirrors [channel]. Its invariants are over [ChannelValue], [ChannelPlace] and the block's index.
type Channel struct {
	Medium
	Type       term.Type
	Invariants []*term.Term
}

// The variables of a channel's invariants. A place is an offset, or the rank of a shuffle's sender.
var ChannelValue, ChannelPlace = term.Var(1), term.Var(2)

// ChannelAt is the channel that an instruction uses, or nil. focus is its allocation.
func (c *Checker) ChannelAt(instruction kernel.Instruction, focus *int) *Channel {
	var m Medium
	if meet, ok := instruction.(kernel.Meet); ok {
		m.Shuffle = meet.Name
	} else if _, accesses := kernel.AddressOf(instruction); accesses {
		m.Allocation = *focus
	}
	if i := slices.IndexFunc(c.Channels, func(ch *Channel) bool { return ch.Medium == m }); i >= 0 {
		return c.Channels[i]
	}
	return nil
}

// WithinBlock reports whether only the threads of one block share a medium.
func (c *Checker) WithinBlock(m Medium) bool { return m.Shuffle != 0 || c.IsShared(m.Allocation) }

func (c *Checker) carries(m Medium, invariant, value, place *term.Term) *term.Term {
	return invariant.Substitute(func(leaf *term.Term) *term.Term {
		switch {
		case leaf == ChannelValue:
			return value
		case leaf == ChannelPlace:
			return place
		case leaf.Kind == term.KindInput || leaf.Index >= kernel.BlockX && leaf.Index <= kernel.BlockZ && c.WithinBlock(m):
			return nil
		default:
			return term.Zero
		}
	})
}

// Message is what a step sends to a channel. Its Value is nil if the channel cannot carry it.
type Message struct {
	Value, Place *term.Term
	// Condition is nil but for an update.
	Condition *term.Term
}

// Sent describes an instruction from the contexts around it, or returns nil if it sends nothing.
func (c *Checker) Sent(ch *Channel, instruction kernel.Instruction, before, after *Context) *Message {
	wrapped := func(ty term.Type, x *Context, value *term.Term) *term.Term {
		if value = c.Operand(x, value); value == nil || ty != ch.Type {
			return nil
		}
		return term.Wrap(ty, value)
	}
	switch in := instruction.(type) {
	case kernel.Store:
		return &Message{Value: wrapped(in.Type, before, in.Value), Place: c.Operand(before, in.Address.Offset)}
	case kernel.Update:
		return &Message{wrapped(c.Kernel.Type(in.Target), after, in.Value), c.Operand(before, in.Address.Offset), c.Operand(after, in.Condition)}
	case kernel.Meet:
		return &Message{Value: wrapped(ch.Type, before, in.Value), Place: c.Pin(kernel.Rank)}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Fence:
	}
	return nil
}

func (ch *Channel) isCell(offset *term.Term) *term.Term {
	return term.Equal(term.Mod(offset, term.Int(ch.Type.Size())), term.Zero)
}

// Obligation mirrors [sent], for these of the channel's invariants.
func (c *Checker) Obligation(ch *Channel, m *Message, invariants ...*term.Term) *term.Term {
	if m.Value == nil {
		return term.Zero
	}
	obligation := c.carries(ch.Medium, term.All(invariants...), m.Value, m.Place)
	if ch.Shuffle == 0 {
		obligation = term.And(ch.isCell(m.Place), obligation)
	}
	if m.Condition != nil {
		obligation = term.Implies(m.Condition, obligation)
	}
	return c.Pin(obligation)
}

// Receive mirrors [informed].
func (c *Checker) Receive(ch *Channel, instruction kernel.Instruction, before, after *Context) {
	target, sets := kernel.Target(instruction)
	if !sets || c.Kernel.Type(target) != ch.Type || after.Store[Local(target)] == nil {
		return
	}
	got, invariant := after.Store[Local(target)], term.All(ch.Invariants...)
	if at, accesses := kernel.AddressOf(instruction); accesses {
		place := c.Operand(before, at.Offset)
		kept := c.carries(ch.Medium, invariant, got, place)
		if !c.IsShared(ch.Allocation) {
			kept = term.Or(kept, term.Equal(got, term.Initial(ch.Allocation, ch.Type, place)))
		}
		after.Assume(c.Pin(term.Implies(ch.isCell(place), kept)), Given)
	} else if meet := instruction.(kernel.Meet); meet.Kind == kernel.Shuffle && meet.Mask != nil && !c.Kernel.Contract.EarlyExit {
		sender := term.Add(term.Mul(term.Int(kernel.WarpSize), kernel.Warp), c.Operand(before, meet.Source))
		after.Assume(c.Pin(term.Implies(term.AtMost(term.Zero, c.Operand(before, meet.Mask)), c.carries(ch.Medium, invariant, got, sender))), Given)
	}
}
