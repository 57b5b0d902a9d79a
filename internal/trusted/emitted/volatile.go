package emitted

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/ptx"
)

// PTX makes a volatile access relaxed, and C++ leaves it plain. Code that counts on a warp running in lockstep, or
// forgets a fence, shows only as the race of C++. So there an access is relaxed only if its object serves as a
// flag. Plain accesses only add faults, so a proof holds whichever objects are taken for flags.

// polls reports whether a step reads a value that another thread may be writing, to test it.
func (p *program) polls(s *step) bool {
	const mostSteps = 3
	return (s.Op == ptx.Atom || isVolatileLoad(s)) && p.isTested(s, mostSteps)
}

func isVolatileLoad(s *step) bool { return s.Op == ptx.Ld && s.Semantics == ptx.Volatile }

// isTested reports whether a step's result is soon compared, and not with another of its kind.
func (p *program) isTested(s *step, steps int) bool {
	if len(s.Results) != 1 || p.web(s.Results[0]) == nil || steps == 0 {
		return false
	}
	own := p.web(s.Results[0])
	return slices.ContainsFunc(own.uses, func(use *step) bool {
		combines := slices.ContainsFunc(use.Sources, func(other ptx.Operand) bool {
			return p.web(other) != nil && p.web(other) != own && slices.ContainsFunc(p.web(other).defs, isVolatileLoad)
		})
		return computes(use) && !combines && (use.Op == ptx.Setp || p.isTested(use, steps-1))
	})
}

// modeOf is that of the current access, to which PTX gives a mode.
func (t *thread) modeOf(mode kernel.Mode) kernel.Mode {
	if s := t.current; t.entry.IsCPP && s.Semantics == ptx.Volatile &&
		!slices.ContainsFunc(t.provenanceOf(s.Address.Base).origins, func(o origin) bool { return o.polled }) {
		return kernel.Mode{}
	}
	return mode
}
