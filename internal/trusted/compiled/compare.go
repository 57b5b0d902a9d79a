package compiled

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// trial is one thread's runs through the kernel and through its PTX.
type trial struct {
	thread         kernel.Thread
	asked, emitted *run
}

// trials has a list for each sampled block, first of informed runs and then of blind ones.
func (c *checker) trials(launches []kernel.Launch) (blocks [][]trial) {
	for _, informed := range []bool{true, false} {
		for i := range launches {
			s := newSample(c.kernel, &launches[i], i)
			arguments := c.arguments(s)
			for _, threads := range sampleThreads(s.launch) {
				var block []trial
				for _, t := range threads {
					asked := (&run{program: c.source, sample: s, informed: informed}).follow(t, nil)
					emitted := (&run{program: c.target, sample: s, informed: informed, leader: asked}).follow(t, arguments)
					asked.values, emitted.values = nil, nil
					block = append(block, trial{t, asked, emitted})
				}
				blocks = append(blocks, block)
			}
		}
	}
	return blocks
}

// witnessed has each link that some thread takes. It is true if that thread runs both programs to their ends alike.
func witnessed(blocks [][]trial) map[link]bool {
	seen := map[link]bool{}
	for _, t := range slices.Concat(blocks...) {
		whole := t.asked.returned && t.emitted.returned && len(t.asked.firm) == len(t.emitted.firm)
		for n, instruction := range t.emitted.firm {
			l := link{t.asked.firm[n], instruction}
			seen[l] = seen[l] || whole
		}
	}
	return seen
}

// compareRuns looks for two threads at different copies of a barrier, and for a thread that does less than the kernel says.
func (c *checker) compareRuns(links []link, blocks [][]trial) {
	splits := c.splits(links)
	for _, block := range blocks {
		if fault := c.splitIn(block, splits, links); fault != nil {
			c.Faults = append(c.Faults, *fault)
			return
		}
	}
	for _, t := range slices.Concat(blocks...) {
		if doubt := t.shortfall(); doubt != nil {
			c.Doubts = append(c.Doubts, *doubt)
			break
		}
	}
	if len(splits) > 0 {
		doubt := c.splitBarrier(splits[0].barriers, links, fmt.Sprintf("the branch on line %d of the PTX may differ between threads", c.target.steps[splits[0].branch].line))
		doubt.Message = "could not rule out that " + doubt.Message
		c.Doubts = append(c.Doubts, doubt)
	}
}

func (t trial) shortfall() *Problem {
	if !t.asked.returned || !t.emitted.returned {
		return nil
	}
	// A run that has guessed may do more than the thread does.
	askedIsSure, emittedIsSure := t.asked.stays == none, t.emitted.stays == none
	for kind := range Foreign {
		want, got := t.asked.count(kind), t.emitted.count(kind)
		if got < want && (askedIsSure || !emittedIsSure) || got > want && want > 0 && kind > Fencing && (emittedIsSure || !askedIsSure) {
			first := slices.IndexFunc(t.asked.passed, func(at int) bool { return t.asked.steps[at].op.Kind == kind })
			problem := missing(t.asked.steps[t.asked.passed[first]].op)
			problem.Note = fmt.Sprintf("%s runs %d in the source and %d in the PTX", describe(t.thread, t.asked.launch), want, got)
			return &problem
		}
	}
	return nil
}

func (c *checker) splitIn(block []trial, splits []split, links []link) *Problem {
	one := block[0]
	first, wanted := one.emitted.barriers(), one.asked.barriers()
	for _, another := range block[1:] {
		other, alsoWanted := another.emitted.barriers(), another.asked.barriers()
		for n := range min(len(first), len(other), len(wanted), len(alsoWanted)) {
			if c.source.steps[wanted[n]].op.name != c.source.steps[alsoWanted[n]].op.name {
				break
			}
			if first[n] != other[n] && (c.target.steps[first[n]].op.aligned || c.target.steps[other[n]].op.aligned) {
				fault := c.splitBarrier([2]int{first[n], other[n]}, links, fmt.Sprintf("%s and thread %v take different copies", describe(one.thread, one.asked.launch), kernel.Triple(another.thread.Index)))
				fault.Asked = c.source.steps[wanted[n]].op
				return &fault
			}
		}
		for _, s := range splits {
			if s.onData && one.emitted.stays == s.branch && another.emitted.stays == s.branch && !c.constrainsMemory() {
				fault := c.splitBarrier(s.barriers, links, fmt.Sprintf("the branch on line %d of the PTX tests what each thread loads for itself", c.target.steps[s.branch].line))
				return &fault
			}
		}
	}
	return nil
}

func (c *checker) constrainsMemory() bool {
	return slices.ContainsFunc(c.kernel.Contract.Requires, func(clause kernel.Clause) bool { return len(clause.Binders) > 0 })
}
