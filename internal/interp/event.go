package interp

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Event is a step that the machine has taken.
type Event struct {
	Step
	// Loaded and Stored are an access's bytes as unsigned numbers, or nil.
	Loaded, Stored *big.Int
	// Leaves marks the second step of a meeting, and Answer is then its result.
	Leaves bool
	Answer *big.Int
	// Mask is that of a warp's meeting.
	Mask uint64
}

// Observe has the machine report each step from now on.
func (m *Machine) Observe(observer func(Event)) { m.observer = observer }

func (m *Machine) observed(r *Runner, op *operation) *Fault {
	m.event = Event{Step: r.step(), Leaves: r.waitsAt != nil}
	meeting := r.waitsAt
	if fault := m.execute(r, op); fault != nil {
		return fault
	}
	if meet, ok := op.code.(kernel.Meet); ok {
		if meeting == nil {
			meeting = r.waitsAt
		}
		m.event.Mask, m.event.Answer = meeting.group.mask, r.Var(meet.Target)
	}
	m.observer(m.event)
	return nil
}

func (m *Machine) noteAccess(a Access, loaded, stored image) {
	unsigned := func(bytes image, happens bool) *big.Int {
		if !happens {
			return nil
		}
		value := new(big.Int)
		for i := a.Size - 1; i >= 0; i-- {
			value.Lsh(value, 8).Or(value, big.NewInt(int64(bytes[i])))
		}
		return value
	}
	m.event.Access, m.event.Loaded, m.event.Stored = &a, unsigned(loaded, a.Reads), unsigned(stored, a.Writes)
}
