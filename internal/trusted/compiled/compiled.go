// Package compiled checks that a kernel's PTX keeps the synchronisation of its MIR. Start with [Read].
//
// Coq checks the strength of each match that this package finds. No proof covers the matching itself,
// or the search for split barriers, so whatever is in doubt is reported as open.
package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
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

// Check compares a kernel with its PTX. The launches serve as samples.
func Check(k *kernel.Kernel, t *Target, launches []kernel.Launch) *Result {
	c := &checker{kernel: k, entry: t.entry, source: fromKernel(k), target: t.program, slots: t.arguments}
	trials := c.trials(launches)
	links := c.match(witnessed(trials))
	c.compareRuns(links, trials)
	for _, m := range c.Matches {
		if m.Asked.size != m.Emitted.size {
			c.noteWidened(k, m.Asked, m.Emitted)
		}
	}
	return &c.Result
}

// match relates operations to instructions. Each must be strong enough for every operation that it may stand for.
func (c *checker) match(seen map[link]bool) []link {
	links, doubt := c.align(nil, seen)
	if doubt != nil {
		c.Doubts = append(c.Doubts, *doubt)
		return nil
	}
	// A compiler copies operations and merges equal ones, so what is known of an instruction once holds of it always.
	for {
		known := lists.Filter(links, func(l link) bool {
			_, taken := seen[l]
			return taken || c.source.steps[l.operation].op.Kind != Fencing && len(ofOperation(links, l.operation)) == 1
		})
		fewer, doubt := c.align(known, seen)
		if doubt != nil || len(fewer) >= len(links) {
			break
		}
		links = fewer
	}
	for _, l := range links {
		c.Matches = append(c.Matches, Match{c.source.steps[l.operation].op, c.target.steps[l.instruction].op, c.pairings(l)})
		if _, taken := seen[l]; !c.suffices(l) {
			c.weak(l, links, taken)
		}
	}
	return links
}

func ofOperation(links []link, operation int) []link {
	return lists.Filter(links, func(l link) bool { return l.operation == operation })
}

// align lists the links that agree with those that are known. A fence or a volatile access may stand
// for nothing, so it is taken for an operation that it is too weak for only if nothing else fits.
func (c *checker) align(known []link, seen map[link]bool) ([]link, *Problem) {
	standsFor := map[int][]*Operation{}
	for _, l := range known {
		standsFor[l.instruction] = append(standsFor[l.instruction], c.source.steps[l.operation].op)
	}
	agrees := func(l link) bool {
		return standsFor[l.instruction] == nil || slices.ContainsFunc(standsFor[l.instruction], c.source.steps[l.operation].op.asksAsMuchAs)
	}
	m := newMatcher(c.source, c.target, func(l link) bool { return agrees(l) && (!c.target.steps[l.instruction].op.optional || c.suffices(l)) })
	if m.firstStray() != nil {
		m = newMatcher(c.source, c.target, agrees)
	}
	if s := m.firstStray(); s != nil {
		return nil, new(c.strayed(s))
	}
	links := m.links()
	if operation := unserved(c.source, links, seen); operation != none {
		return nil, new(missing(c.source.steps[operation].op))
	}
	return links, nil
}

// weak is a fault if a thread takes the link, if the instruction is too weak for all that it may stand for,
// or if the operation has no better one.
func (c *checker) weak(l link, links []link, taken bool) {
	asked, emitted := c.source.steps[l.operation].op, c.target.steps[l.instruction].op
	rivals := lists.Filter(links, func(other link) bool { return other.instruction == l.instruction })
	if emitted.optional || slices.ContainsFunc(rivals, c.suffices) {
		rivals = ofOperation(links, l.operation)
	}
	if !taken && slices.ContainsFunc(rivals, c.suffices) {
		addOnce(&c.Doubts, ambiguous(asked, emitted))
		return
	}
	problem := tooWeak(asked, emitted)
	problem.Weak = lists.Filter(c.pairings(l), func(p Pairing) bool { return !p.Suffices() })
	addOnce(&c.Faults, problem)
}
