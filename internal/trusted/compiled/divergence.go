package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// varying lists the variables that may differ between the threads of a block, and
// those into which a load at such an address flows.
func (p *program) varying() (varies, loaded flow.Set) {
	varies, loaded = flow.SetOf(kernel.ThreadX, kernel.ThreadY, kernel.ThreadZ), flow.Set{}
	divergent, live := map[int]bool{}, p.liveness()
	for _, at := range p.afterAcquiring() {
		if p.steps[at].loads {
			varies.Add(p.steps[at].sets...)
		}
	}
	for known := 0; known != len(varies)+len(loaded)+len(divergent); {
		known = len(varies) + len(loaded) + len(divergent)
		for at, s := range p.steps {
			if !s.personal && !varies.HasAny(s.uses) {
				continue
			}
			if varies.Add(s.sets...); s.loads && !s.personal || loaded.HasAny(s.uses) {
				loaded.Add(s.sets...)
			}
			if s.condition != nil && !divergent[at] {
				divergent[at] = true
				varies.Add(p.escaping(at, live)...)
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
func (p *program) escaping(branch int, live flow.Liveness) []int {
	var escaping []int
	if rejoin := p.rejoins[branch]; p.forks(branch) && rejoin != none {
		for _, at := range p.region(branch) {
			escaping = append(escaping, lists.Filter(p.steps[at].sets, func(v int) bool { return rejoin == stuck || live[rejoin][v] })...)
		}
	}
	return escaping
}

// liveness lists, for each step, the variables that some path from it reads before it sets them.
func (p *program) liveness() flow.Liveness {
	return flow.Graph(p.successors).Live(len(p.steps), func(at int, live flow.Set) {
		for _, v := range p.steps[at].sets {
			delete(live, v)
		}
		live.Add(p.steps[at].uses...)
	})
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
		if !p.forks(at) || !varies.HasAny(s.uses) {
			continue
		}
		inside := p.region(at)
		yes, no := lists.Filter(p.reach(s.next[:1], isBarrier), isBarrier), lists.Filter(p.reach(s.next[1:], isBarrier), isBarrier)
		for _, a := range yes {
			i := slices.IndexFunc(no, func(b int) bool {
				return a != b && copies(a, b) && (slices.Contains(inside, a) || slices.Contains(inside, b))
			})
			if i >= 0 {
				found = append(found, split{at, [2]int{a, no[i]}, loaded.HasAny(s.uses)})
				break
			}
		}
	}
	return found
}
