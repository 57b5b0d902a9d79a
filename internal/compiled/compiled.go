// Package compiled checks that a kernel's PTX keeps the synchronisation of its MIR. Start with [Check].
//
// Coq checks the strength of each match that this package finds. No proof covers the matching itself,
// or the search for split barriers, so whatever is in doubt is reported as open.
package compiled

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/lists"
	"github.com/cuq-verifier/cuq/ptx"
)

// Samples is how many launches [Check] should get.
const Samples = 24

// Result has no Faults and no Doubts if the PTX is right.
type Result struct {
	// Matches lists each way in which an instruction may implement an operation.
	Matches []Match
	Faults  []Problem
	Doubts  []Problem
}

// Pairings lists those of all matches, each once.
func (r *Result) Pairings() (all []Pairing) {
	for _, m := range r.Matches {
		all = append(all, lists.Filter(m.Pairings, func(p Pairing) bool { return !slices.Contains(all, p) })...)
	}
	return all
}

// Weak lists the pairings that the faults blame.
func (r *Result) Weak() (all []Pairing) {
	for _, fault := range r.Faults {
		all = append(all, fault.Weak...)
	}
	return all
}

// Notes says where the PTX is right only within one launch.
func (r *Result) Notes() []string {
	narrowed := map[*Operation]bool{}
	for _, m := range r.Matches {
		if m.Asked.Mode.Scope == kernel.Sys && m.Emitted.Mode.Scope == kernel.Gpu {
			narrowed[m.Emitted] = true
		}
	}
	if len(narrowed) == 0 {
		return nil
	}
	verb := "have"
	if len(narrowed) == 1 {
		verb = "has"
	}
	return []string{fmt.Sprintf("%d of its instructions %s gpu scope where the source says sys, which is enough within one launch but not towards the host", len(narrowed), verb)}
}

// Match relates an operation to an instruction. A meeting has no pairings.
type Match struct {
	Asked, Emitted *Operation
	Pairings       []Pairing
}

// Problem is a fault of the PTX, or a reason why it is not known to be right.
type Problem struct {
	Message string
	// Asked is the operation in the source, if one is to blame.
	Asked   *Operation
	Emitted []*Operation
	// Weak lists the pairings that fail, if that is the fault.
	Weak []Pairing
	Note string
	Help string
}

type checker struct {
	Result
	kernel         *kernel.Kernel
	entry          *ptx.Function
	source, target *program
	before         [][]int
	slots          map[[2]int]int
}

// Applies reports whether a kernel relies on something that a compiler is known to break: it has a barrier,
// a warp operation, a fence or an atomic stronger than relaxed, or it mixes sizes once it is compiled.
func Applies(k *kernel.Kernel) bool {
	all := operationsOf(k)
	return slices.ContainsFunc(all, func(op *Operation) bool {
		return op.Kind >= Fencing || op.Mode.Ordering != kernel.Relaxed || op.failure != kernel.Relaxed ||
			op.isNarrowUpdate() && len(narrowAccesses(k, op)) > 0
	})
}

// Check compares a kernel with its function in a module. The launches serve as samples.
// Its error is a [*ptx.SyntaxError] or a [*kernel.Unsupported].
func Check(k *kernel.Kernel, code Code, launches []kernel.Launch) (*Result, error) {
	t, err := fromPTX(code)
	if err != nil {
		return nil, err
	}
	c := &checker{kernel: k, entry: code.Function, source: fromKernel(k), target: t.program, before: t.predecessors(), slots: t.arguments}
	if links := c.match(); len(c.Doubts) == 0 {
		c.compareRuns(links, launches)
	}
	for _, m := range c.Matches {
		if m.Asked.size != m.Emitted.size {
			c.noteWidened(k, m.Asked, m.Emitted)
		}
	}
	return &c.Result, nil
}

// match relates operations to instructions. A fence may stand for nothing, so one that is strong
// enough will do. An access must be strong enough for every operation that it may stand for.
func (c *checker) match() []link {
	m := newMatcher(c.source, c.target, func(operation, instruction int) bool {
		return c.source.steps[operation].op.Kind != Fencing || c.suffices(link{operation, instruction})
	})
	if m.firstStray() != nil {
		m = newMatcher(c.source, c.target, func(_, _ int) bool { return true })
	}
	if s := m.firstStray(); s != nil {
		c.Doubts = append(c.Doubts, c.strayed(s))
		return nil
	}
	links := m.links()
	if operation := unserved(c.source, links); operation != none {
		c.Doubts = append(c.Doubts, missing(c.source.steps[operation].op))
		return nil
	}
	for _, l := range links {
		c.Matches = append(c.Matches, Match{c.source.steps[l.operation].op, c.target.steps[l.instruction].op, c.pairings(l)})
		if !c.suffices(l) {
			c.weak(l, links)
		}
	}
	return links
}

// weak is a fault if the instruction is too weak for all that it may stand for, or if the operation has no better one.
func (c *checker) weak(l link, links []link) {
	asked := c.source.steps[l.operation].op
	rivals := lists.Filter(links, func(other link) bool { return other.instruction == l.instruction })
	if asked.Kind == Fencing || slices.ContainsFunc(rivals, c.suffices) {
		rivals = lists.Filter(links, func(other link) bool { return other.operation == l.operation })
	}
	problem := tooWeak(asked, c.target.steps[l.instruction].op)
	list := &c.Faults
	if slices.ContainsFunc(rivals, c.suffices) {
		problem, list = ambiguous(asked, c.target.steps[l.instruction].op), &c.Doubts
	} else {
		problem.Weak = lists.Filter(c.pairings(l), func(p Pairing) bool { return !p.Suffices() })
	}
	addOnce(list, problem)
}

// compareRuns looks for two threads at different copies of a barrier, and for a thread that does less than the kernel says.
func (c *checker) compareRuns(links []link, launches []kernel.Launch) {
	if len(links) == 0 {
		return
	}
	splits := c.splits(links)
	var shortfall *Problem
	for i := range launches {
		launch, arguments := &launches[i], c.arguments(&launches[i])
		for _, threads := range sampleThreads(launch) {
			var asked, emitted []*run
			for _, t := range threads {
				asked, emitted = append(asked, c.source.follow(launch, t, nil)), append(emitted, c.target.follow(launch, t, arguments))
				if shortfall == nil {
					shortfall = c.shortfall(asked[len(asked)-1], emitted[len(emitted)-1], t)
				}
			}
			if fault := c.splitIn(asked, emitted, threads, splits, links); fault != nil {
				c.Faults = append(c.Faults, *fault)
				return
			}
		}
	}
	if shortfall != nil {
		c.Doubts = append(c.Doubts, *shortfall)
	}
	if len(splits) > 0 {
		doubt := c.splitBarrier(splits[0].barriers, links, fmt.Sprintf("the branch on line %d of the PTX may differ between threads", c.target.steps[splits[0].branch].line))
		doubt.Message = "could not rule out that " + doubt.Message
		c.Doubts = append(c.Doubts, doubt)
	}
}

func (c *checker) shortfall(asked, emitted *run, t kernel.Thread) *Problem {
	if !asked.returned || !emitted.returned {
		return nil
	}
	for _, at := range asked.passed {
		op := c.source.steps[at].op
		want, got := c.source.count(asked, op.Kind), c.target.count(emitted, op.Kind)
		if got < want || got > want && op.Kind > Fencing {
			problem := missing(op)
			problem.Note = fmt.Sprintf("%s runs %d in the source and %d in the PTX", describe(t, asked.launch), want, got)
			return &problem
		}
	}
	return nil
}

func (c *checker) splitIn(asked, emitted []*run, threads []kernel.Thread, splits []split, links []link) *Problem {
	first, wanted := c.target.barriers(emitted[0]), c.source.barriers(asked[0])
	for i := 1; i < len(threads); i++ {
		other, alsoWanted := c.target.barriers(emitted[i]), c.source.barriers(asked[i])
		for n := range min(len(first), len(other), len(wanted), len(alsoWanted)) {
			if c.source.steps[wanted[n]].op.name != c.source.steps[alsoWanted[n]].op.name {
				break
			}
			if first[n] != other[n] && (c.target.steps[first[n]].op.aligned || c.target.steps[other[n]].op.aligned) {
				fault := c.splitBarrier([2]int{first[n], other[n]}, links, fmt.Sprintf("%s and thread %v take different copies", describe(threads[0], asked[0].launch), kernel.Triple(threads[i].Index)))
				fault.Asked = c.source.steps[wanted[n]].op
				return &fault
			}
		}
		for _, s := range splits {
			if s.onData && emitted[0].stays == s.branch && emitted[i].stays == s.branch && !c.constrainsMemory() {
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
