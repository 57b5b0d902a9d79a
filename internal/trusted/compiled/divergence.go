package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// varying lists the variables that may differ between the threads of a block, and
// those into which a load at such an address flows.
func (p *program) varying() (varies, loaded map[int]bool) {
	varies, loaded = map[int]bool{kernel.ThreadX: true, kernel.ThreadY: true, kernel.ThreadZ: true}, map[int]bool{}
	among := func(set map[int]bool, variables []int) bool {
		return slices.ContainsFunc(variables, func(v int) bool { return set[v] })
	}
	mark := func(set map[int]bool, variables []int) {
		for _, v := range variables {
			set[v] = true
		}
	}
	divergent, live := map[int]bool{}, p.liveness()
	for _, at := range p.afterAcquiring() {
		if p.steps[at].loads {
			mark(varies, p.steps[at].sets)
		}
	}
	for known := 0; known != len(varies)+len(loaded)+len(divergent); {
		known = len(varies) + len(loaded) + len(divergent)
		for at, s := range p.steps {
			if !s.personal && !among(varies, s.uses) {
				continue
			}
			if mark(varies, s.sets); s.loads && !s.personal || among(loaded, s.uses) {
				mark(loaded, s.sets)
			}
			if s.condition != nil && !divergent[at] {
				divergent[at] = true
				mark(varies, p.escaping(at, live))
			}
		}
	}
	return varies, loaded
}

// afterAcquiring lists the steps at which one address may show threads different values without a race,
// as under a lock: those with an acquire or a warp barrier since the last barrier of the block.
func (p *program) afterAcquiring() []int {
	acquiring := lists.Filter(p.operations(), func(at int) bool { return acquires(p.steps[at].op.Mode.Ordering) || p.steps[at].op.Kind == WarpBarrier })
	return p.reach(acquiring, func(at int) bool { return p.steps[at].op != nil && p.steps[at].op.meetsBlock() })
}

// escaping lists the variables that are set on the sides of a branch and read after they rejoin.
func (p *program) escaping(branch int, live []map[int]bool) []int {
	var escaping []int
	if rejoin := p.rejoins[branch]; p.forks(branch) && rejoin != none {
		for _, at := range p.region(branch) {
			escaping = append(escaping, lists.Filter(p.steps[at].sets, func(v int) bool { return rejoin == stuck || live[rejoin][v] })...)
		}
	}
	return escaping
}

// liveness lists, for each step, the variables that some path from it reads before it sets them.
func (p *program) liveness() []map[int]bool {
	live := make([]map[int]bool, len(p.steps))
	for at := range live {
		live[at] = map[int]bool{}
	}
	for use, s := range p.steps {
		for _, v := range s.uses {
			for pending := []int{use}; len(pending) > 0; pending = pending[1:] {
				if at := pending[0]; !live[at][v] {
					live[at][v] = true
					pending = append(pending, lists.Filter(p.before[at], func(from int) bool { return !slices.Contains(p.steps[from].sets, v) })...)
				}
			}
		}
	}
	return live
}

// forks reports whether a step has two sides, neither of which is bound to trap.
func (p *program) forks(at int) bool {
	s := p.steps[at]
	return s.condition != nil && (p.rejoins[at] == stuck || !slices.ContainsFunc(s.next, func(next int) bool { return p.rejoins[next] == stuck }))
}

// split is a branch that may differ between threads, with a copy of one barrier on each side.
type split struct {
	branch   int
	barriers [2]int
	// onData says that the branch depends on what each thread loads from an address of its own.
	onData bool
}

func (c *checker) splits(links []link) []split {
	p := c.target
	isBarrier := func(at int) bool {
		return p.steps[at].op != nil && (p.steps[at].op.meetsBlock() || p.steps[at].op.aligned)
	}
	if len(lists.Filter(p.operations(), isBarrier)) < 2 {
		return nil
	}
	copies := func(a, b int) bool {
		return (p.steps[a].op.aligned || p.steps[b].op.aligned) && slices.ContainsFunc(links, func(l link) bool {
			return l.instruction == a && slices.ContainsFunc(links, func(m link) bool {
				return m.instruction == b && c.source.steps[m.operation].op.name == c.source.steps[l.operation].op.name
			})
		})
	}
	varies, loaded := p.varying()
	var found []split
	for at, s := range p.steps {
		if !p.forks(at) || !slices.ContainsFunc(s.uses, func(v int) bool { return varies[v] }) {
			continue
		}
		inside := p.region(at)
		yes, no := lists.Filter(p.reach(s.next[:1], isBarrier), isBarrier), lists.Filter(p.reach(s.next[1:], isBarrier), isBarrier)
		for _, a := range yes {
			i := slices.IndexFunc(no, func(b int) bool {
				return a != b && copies(a, b) && (slices.Contains(inside, a) || slices.Contains(inside, b))
			})
			if i >= 0 {
				found = append(found, split{at, [2]int{a, no[i]}, slices.ContainsFunc(s.uses, func(v int) bool { return loaded[v] })})
				break
			}
		}
	}
	return found
}
