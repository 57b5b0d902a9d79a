package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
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
		p.Before = c.fenceAround(l.instruction, func(at int) []int { return c.before[at] })
	}
	if asked.Kind != Fencing && !emitted.discards {
		p.After = c.fenceAround(l.instruction, func(at int) []int { return c.target.steps[at].next })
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
// access, or the plain mode if some path meets none. A loop of compare-and-swaps may load its own word.
func (c *checker) fenceAround(instruction int, onward func(int) []int) kernel.Mode {
	core := c.target.steps[instruction]
	weakest, seen := atomic(kernel.SeqCst, kernel.Sys), map[int]bool{instruction: true}
	found := false
	for pending := slices.Clone(onward(instruction)); len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		s := c.target.steps[at]
		ownWord := core.op.compares && !s.stores && s.op == nil && slices.Equal(s.address, core.address)
		switch {
		case seen[at]:
		case s.op != nil && s.op.Kind == Fencing:
			weakest, found = weaker(weakest, s.op.Mode), true
		case s.op != nil || (s.loads || s.stores) && !ownWord || at == 0 || len(onward(at)) == 0:
			return kernel.Mode{}
		default:
			pending = append(pending, onward(at)...)
		}
		seen[at] = true
	}
	if !found || instruction == 0 {
		return kernel.Mode{}
	}
	return weakest
}

func weaker(a, b kernel.Mode) kernel.Mode {
	ordering := min(a.Ordering, b.Ordering)
	if ordering == kernel.Acquire && max(a.Ordering, b.Ordering) == kernel.Release {
		ordering = kernel.Relaxed
	}
	return atomic(ordering, min(a.Scope, b.Scope))
}
