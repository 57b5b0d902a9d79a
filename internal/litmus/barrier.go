package litmus

import (
	"iter"
	"slices"
)

// barrierKey names a barrier of one CTA.
type barrierKey struct {
	gpu, cta       int
	number, second int32
	hasSecond      bool
}

// meeting is one use of a barrier: the n-th event of each thread that has one.
type meeting struct {
	key    barrierKey
	round  int
	events []*event
}

func keyOf(t *thread, operands []int32) barrierKey {
	key := barrierKey{gpu: t.gpu, cta: t.cta, number: operands[0], hasSecond: len(operands) > 1}
	if key.hasSecond {
		key.second = operands[1]
	}
	return key
}

// meetings groups the barrier events. Every read must have its source.
func (c *candidate) meetings() []*meeting {
	var all []*meeting
	for _, e := range c.events {
		if !e.isBarrier() {
			continue
		}
		operands := make([]int32, len(e.arguments))
		for i, argument := range e.arguments {
			operands[i], _ = c.evaluate(argument)
		}
		key, round := keyOf(e.thread, operands), 0
		index := slices.IndexFunc(all, func(m *meeting) bool { return m.key == key && !m.has(e.thread) })
		if index < 0 {
			for _, m := range all {
				if m.key == key {
					round++
				}
			}
			index, all = len(all), append(all, &meeting{key: key, round: round})
		}
		all[index].events = append(all[index].events, e)
	}
	return all
}

func (m *meeting) has(t *thread) bool {
	return slices.ContainsFunc(m.events, func(e *event) bool { return e.thread == t })
}

func (m *meeting) isAwaited() bool {
	return slices.ContainsFunc(m.events, func(e *event) bool { return e.opcode == opSync })
}

// quorum is how many arrivals fill the meeting.
func (m *meeting) quorum(threads []*thread, all []*meeting) int {
	stated := 0
	for _, e := range m.events {
		if len(e.operands) == 3 {
			stated = max(stated, int(e.operands[2].number))
		}
	}
	if stated > 0 {
		return stated
	}
	members := 0
	for _, t := range threads {
		if t.names(m.key) || slices.ContainsFunc(all, func(other *meeting) bool { return other.key == m.key && other.has(t) }) {
			members++
		}
	}
	return members
}

// names reports whether the thread's code has the barrier, with numbers for operands.
func (t *thread) names(key barrierKey) bool {
	return slices.ContainsFunc(t.code, func(in *instruction) bool {
		var operands []int32
		for _, o := range in.operands {
			if o.register != "" {
				return false
			}
			operands = append(operands, o.number)
		}
		return in.isBarrier() && keyOf(t, operands) == key
	})
}

// quorums yields each choice of the arrivals that fill a meeting. A meeting at which nobody waits need not fill.
func (m *meeting) quorums(threads []*thread, all []*meeting) iter.Seq[[]*event] {
	if !m.isAwaited() {
		return subsets(m.events, len(m.events))
	}
	return subsets(m.events, m.quorum(threads, all))
}

// deadlocks reports whether some thread waits forever for the chosen arrivals.
func (c *candidate) deadlocks() bool {
	passed := make([]int, len(c.paths))
	isAhead := func(e *event) bool { return slices.Index(c.paths[e.thread.number].events, e) > passed[e.thread.number] }
	for moved := true; moved; {
		moved = false
		for t, p := range c.paths {
			for passed[t] < len(p.events) {
				if e := p.events[passed[t]]; e.opcode == opSync && slices.ContainsFunc(c.arrivals[c.meetingOf(e)], isAhead) {
					break
				}
				passed[t], moved = passed[t]+1, true
			}
		}
	}
	return slices.ContainsFunc(c.events, func(e *event) bool { return passed[e.thread.number] < len(c.paths[e.thread.number].events) })
}

func (c *candidate) meetingOf(e *event) int {
	return slices.IndexFunc(c.barriers, func(m *meeting) bool { return slices.Contains(m.events, e) })
}
