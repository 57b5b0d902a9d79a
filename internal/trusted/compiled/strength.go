package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Pairing mirrors [pairing] in theories/Trusted/Compiled.v.
type Pairing struct {
	Performs                      Kind
	Asked, Before, Emitted, After kernel.Mode
}

func acquires(o kernel.Ordering) bool { return o == kernel.Acquire || o >= kernel.AcqRel }
func releases(o kernel.Ordering) bool { return o >= kernel.Release }
func isSC(o kernel.Ordering) bool     { return o == kernel.SeqCst }

func provides(test func(kernel.Ordering) bool, scope kernel.Scope, have kernel.Mode) bool {
	return have.Atomic && test(have.Ordering) && (have.Scope != kernel.Cta || scope == kernel.Cta)
}

// Suffices mirrors [suffices].
func (p Pairing) Suffices() bool {
	need, scope := p.Asked.Ordering, p.Asked.Scope
	from := func(test func(kernel.Ordering) bool, applies bool, modes ...kernel.Mode) bool {
		return !test(need) || !applies || slices.ContainsFunc(modes, func(m kernel.Mode) bool { return provides(test, scope, m) })
	}
	if !provides(func(kernel.Ordering) bool { return true }, scope, p.Emitted) {
		return false
	}
	if p.Performs == Fencing {
		return from(releases, true, p.Emitted) && from(acquires, true, p.Emitted) && from(isSC, true, p.Emitted)
	}
	return from(releases, p.Performs != Loading, p.Emitted, p.Before) && from(acquires, p.Performs != Storing, p.Emitted, p.After) &&
		from(isSC, true, p.Before)
}

// pairings lists what Coq has to check of a link: an update that can fail is also a load.
func (c *checker) pairings(l link) []Pairing {
	asked, emitted := c.source.steps[l.operation].op, c.target.steps[l.instruction].op
	if asked.Kind > Fencing {
		return nil
	}
	p := Pairing{Performs: asked.Kind, Asked: asked.Mode, Emitted: emitted.Mode}
	if asked.Kind != Fencing {
		p.Before = c.target.fenceAround(l.instruction, c.target.predecessors)
	}
	if asked.Kind != Fencing && !emitted.discards {
		p.After = c.target.fenceAround(l.instruction, c.target.successors)
	}
	if !asked.compares {
		return []Pairing{p}
	}
	failed := p
	failed.Performs, failed.Asked.Ordering = Loading, asked.failure
	return []Pairing{p, failed}
}

func (c *checker) suffices(l link) bool {
	return !slices.ContainsFunc(c.pairings(l), func(p Pairing) bool { return !p.Suffices() })
}

// fenceAround is the weakest of the fences that each path in one direction meets before any other
// access, or the plain mode if some path meets none. A path may read or update the step's own word,
// as a loop that retries does, since coherence orders that.
func (p *program) fenceAround(core int, onward func(int) []int) kernel.Mode {
	type state struct {
		at int
		// moved is set once the word's address may have changed.
		moved bool
	}
	address := p.steps[core].address
	weakest, seen, found := atomic(kernel.SeqCst, kernel.Sys), map[state]bool{}, false
	var pending []state
	goOn := func(from state) {
		from.moved = from.moved || address == nil || slices.ContainsFunc(address.Vars(), func(v int) bool { return slices.Contains(p.steps[from.at].sets, v) })
		for _, next := range onward(from.at) {
			pending = append(pending, state{next, from.moved})
		}
	}
	for goOn(state{at: core}); len(pending) > 0; pending = pending[1:] {
		here := pending[0]
		s := p.steps[here.at]
		retries := here.at == core || s.op == nil && p.steps[core].op.compares || s.op != nil && s.op.Mode.Ordering == kernel.Relaxed
		ownWord := retries && s.loads && !here.moved && s.address == address
		switch {
		case seen[here]:
		case s.op != nil && s.op.Kind == Fencing && here.at != core:
			weakest, found = weaker(weakest, s.op.Mode), true
		case (s.op != nil || s.loads || s.stores) && !ownWord || here.at == 0 || s.returns:
			return kernel.Mode{}
		default:
			goOn(here)
		}
		seen[here] = true
	}
	if !found || core == 0 {
		return kernel.Mode{}
	}
	return weakest
}

// dropIdleFences leaves out each fence that is next to one at least as strong, as a compiler may.
func (p *program) dropIdleFences() {
	for _, at := range p.operations() {
		op := p.steps[at].op
		for _, onward := range []func(int) []int{p.successors, p.predecessors} {
			if op.Kind == Fencing && p.steps[at].op != nil && (Pairing{Performs: Fencing, Asked: op.Mode, Emitted: p.fenceAround(at, onward)}).Suffices() {
				p.steps[at].op = nil
			}
		}
	}
}

func weaker(a, b kernel.Mode) kernel.Mode {
	ordering := min(a.Ordering, b.Ordering)
	if ordering == kernel.Acquire && max(a.Ordering, b.Ordering) == kernel.Release {
		ordering = kernel.Relaxed
	}
	return atomic(ordering, min(a.Scope, b.Scope))
}
