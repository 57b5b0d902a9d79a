package litmus

import (
	"fmt"
	"maps"
	"slices"
)

const (
	// mostTurns is how often a path follows one jump whose test depends on memory.
	mostTurns = 2
	// mostSteps bounds the instructions run, over all paths of a thread.
	mostSteps = 20_000
	// mostEvents bounds an execution, because the model takes cubic time in its length.
	mostEvents = 64
)

// value is a number, or what an event loads, or a function of other values.
type value struct {
	number    int32
	loadedBy  *event
	function  string
	arguments []*value
	// loads are the events on whose results the value depends.
	loads []*event
}

func apply(function string, arguments []*value) *value {
	v := &value{function: function, arguments: arguments}
	var numbers [3]int32
	for i, argument := range arguments {
		v.loads, numbers[i] = union(v.loads, argument.loads), argument.number
	}
	if len(v.loads) == 0 {
		return &value{number: functions[function](numbers[0], numbers[1], numbers[2])}
	}
	return v
}

func union(first, second []*event) []*event {
	all := slices.Clone(first)
	for _, e := range second {
		if !slices.Contains(all, e) {
			all = append(all, e)
		}
	}
	return all
}

// event is one run of an instruction that touches or orders memory.
type event struct {
	*instruction
	thread    *thread
	arguments []*value
	// stored is nil unless the event writes.
	stored *value
	// dependsOn are the loads that decide its operands, or whether it runs.
	dependsOn []*event
}

// guard is a jump's test, and the way that the path took.
type guard struct {
	test  *value
	taken bool
}

// path is one way through a thread's code.
type path struct {
	events    []*event
	guards    []guard
	registers map[string]*value
	// visited has the positions in the code that the path has run, in order.
	visited []int
	control []*event
}

func (p path) fork() path {
	p.events, p.guards, p.visited = slices.Clone(p.events), slices.Clone(p.guards), slices.Clone(p.visited)
	p.registers = maps.Clone(p.registers)
	return p
}

func (p path) value(o operand) *value {
	if v, set := p.registers[o.register]; set {
		return v
	}
	return &value{number: o.number}
}

// walker lists the paths on which a thread ends.
type walker struct {
	*thread
	test *Test
	// observed are the registers that the test's condition reads.
	observed []string
	paths    []path
	steps    int
	// incomplete is set if paths are missing that could matter.
	incomplete *Unsupported
}

func (t *Test) walk(th *thread) *walker {
	w := &walker{thread: th, test: t}
	for _, term := range t.condition.terms() {
		if term.thread == th {
			w.observed = append(w.observed, term.register)
		}
	}
	start := path{registers: map[string]*value{}}
	for name, number := range th.registers {
		start.registers[name] = &value{number: number}
	}
	w.follow(start, 0)
	slices.SortStableFunc(w.paths, func(a, b path) int { return len(a.events) - len(b.events) })
	return w
}

func (w *walker) follow(p path, position int) {
	for ; position < len(w.code); w.steps++ {
		in := w.code[position]
		if w.steps > mostSteps || len(p.events) > mostEvents {
			w.incomplete = &Unsupported{in.line, fmt.Sprintf("P%d runs too many instructions to enumerate", w.number)}
			return
		}
		if w.spun(p, position) {
			return
		}
		p.visited = append(p.visited, position)
		arguments := make([]*value, len(in.operands))
		for i, o := range in.operands {
			arguments[i] = p.value(o)
		}
		position++
		switch in.opcode {
		case opCompute:
			p.registers[in.result] = apply(in.function, arguments)
		case opJump:
			test := apply(in.function, arguments)
			if len(test.loads) > 0 {
				w.branch(p, position-1, test)
				return
			}
			if test.number != 0 {
				position = w.labels[in.label]
			}
		default:
			p.events = append(p.events, w.event(p, in, arguments))
		}
	}
	w.paths = append(w.paths, p)
}

func (w *walker) branch(p path, position int, test *value) {
	in := w.code[position]
	earlier := slices.DeleteFunc(slices.Clone(p.visited), func(other int) bool { return other != position })
	if len(earlier) > mostTurns {
		w.incomplete = &Unsupported{in.line, fmt.Sprintf(
			"a loop of P%d does more than wait, and %d turns of it do not settle the test", w.number, mostTurns)}
		return
	}
	p.control = union(p.control, test.loads)
	taken := p.fork()
	taken.guards, p.guards = append(taken.guards, guard{test, true}), append(p.guards, guard{test, false})
	w.follow(p, position+1)
	w.follow(taken, w.labels[in.label])
}

func (w *walker) event(p path, in *instruction, arguments []*value) *event {
	e := &event{instruction: in, thread: w.thread, arguments: arguments, dependsOn: p.control}
	for _, argument := range arguments {
		e.dependsOn = union(e.dependsOn, argument.loads)
	}
	if in.reads() {
		loaded := &value{loadedBy: e, loads: []*event{e}}
		arguments = append([]*value{loaded}, arguments...)
		if in.result != "" {
			p.registers[in.result] = loaded
		}
	}
	if in.writes() {
		e.stored = apply(in.function, arguments)
	}
	return e
}
