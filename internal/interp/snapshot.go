package interp

import "slices"

// Drift is what may differ between two states that count as the same. It mirrors [drift] in theories/Hangs/Cycle.v.
type Drift struct {
	Locals, Allocations []int
	// Answers are the values that meetings pass on.
	Answers bool
}

// Snapshot is the part of a machine's state that decides its next steps, unless they fault.
type Snapshot struct {
	drift Drift
	// steady lists the locals that do not drift.
	steady  []int
	threads []threadState
	memory  map[wordKey][wordSize]byte
}

type threadState struct {
	of       *Runner
	next     *operation
	returned bool
	// vars is nil once the thread has returned, since they no longer change.
	vars []number
	// waitsAt is a copy.
	waitsAt *barrierInstance
}

// Snapshot records the machine's state.
func (m *Machine) Snapshot(drift Drift) *Snapshot {
	s := &Snapshot{drift: drift, threads: make([]threadState, len(m.runners)), memory: make(map[wordKey][wordSize]byte, len(m.memory))}
	for local := range m.program.types {
		if !slices.Contains(drift.Locals, local) {
			s.steady = append(s.steady, local)
		}
	}
	for _, r := range m.runners {
		s.threads[r.id] = threadState{of: r, next: &r.code[0], returned: r.returned}
		if !r.returned {
			s.threads[r.id].vars = slices.Clone(r.vars)
		}
		if r.waitsAt != nil {
			s.threads[r.id].waitsAt = new(*r.waitsAt)
		}
	}
	for key, w := range m.memory {
		s.memory[key] = w.bytes
	}
	return s
}

// IsBackAt reports whether the machine is as it was at one of its snapshots, apart from what drifts.
func (m *Machine) IsBackAt(s *Snapshot) bool {
	if len(m.runners) != len(s.threads) || len(m.memory) != len(s.memory) {
		return false
	}
	for i := range s.threads {
		if !s.threads[i].holds(s) {
			return false
		}
	}
	for key, w := range m.memory {
		if w.bytes != s.memory[key] && !slices.Contains(s.drift.Allocations, int(int32(key.copy))) {
			return false
		}
	}
	return true
}

func (t *threadState) holds(s *Snapshot) bool {
	r, then, now := t.of, t.waitsAt, t.of.waitsAt
	switch {
	case t.next != &r.code[0] || t.returned != r.returned || (then == nil) != (now == nil):
		return false
	case !t.returned && slices.ContainsFunc(s.steady, func(local int) bool { return t.vars[local].compare(r.vars[local]) != 0 }):
		return false
	case now == nil || s.drift.Answers:
		return now == nil || then.over == now.over
	default:
		same := func(a, b arrival) bool { return a.by == b.by && a.value.compare(b.value) == 0 }
		return then.over == now.over && then.tally == now.tally && (!now.group.ofWarp || slices.EqualFunc(then.arrivals, now.arrivals, same))
	}
}

// Awaited lists the threads that have started, and that a waiting thread's meeting still lacks.
func (m *Machine) Awaited(r *Runner) []*Runner {
	return slices.DeleteFunc(slices.Clone(r.block.members), func(other *Runner) bool {
		return other == nil || other.returned || other.waitsAt == r.waitsAt || !r.waitsAt.group.has(other.rank)
	})
}
