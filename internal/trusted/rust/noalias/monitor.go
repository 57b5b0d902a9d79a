package noalias

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Interval is a run of bytes in an allocation, or of the kernel's locals in a variable.
type Interval struct{ Allocation, Start, Size *term.Term }

// InVariables stands for an allocation in an interval of locals.
var InVariables = term.Int(-1)

func (i Interval) holds(allocation, position *term.Term) *term.Term {
	return term.And(term.Equal(i.Allocation, allocation), term.Within(i.Start, position, term.Add(i.Start, i.Size)))
}

func anyHolds(intervals []Interval, allocation, position *term.Term) *term.Term {
	var cases []*term.Term
	for _, i := range intervals {
		cases = append(cases, i.holds(allocation, position))
	}
	return term.Any(cases...)
}

// footprint is what an access reaches.
func (t *Tracker) footprint(m mark) []Interval {
	if m.instruction == nil {
		return m.place.Locals()
	}
	at, _ := kernel.AddressOf(m.instruction)
	return []Interval{{at.Allocation, at.Offset, term.Int(t.accessType(m.instruction).Size())}}
}

func (t *Tracker) accessType(access kernel.Instruction) term.Type {
	if store, ok := access.(kernel.Store); ok {
		return store.Type
	}
	target, _ := kernel.Target(access)
	return t.Kernel.Type(target)
}

// mayAlias reports whether one thread could reach something both through a protector and in another
// way, and write it.
func (t *Tracker) mayAlias(p protection) bool {
	var through, others []mark
	for _, m := range p.accesses {
		derives := t.derives(m, p.index)
		if derives != term.Zero {
			through = append(through, m)
		}
		if derives != term.One {
			others = append(others, m)
		}
	}
	return slices.ContainsFunc(others, func(other mark) bool {
		return slices.ContainsFunc(through, func(m mark) bool { return (m.writes || other.writes) && t.mayOverlap(m, other) })
	})
}

func (t *Tracker) mayOverlap(a, b mark) bool {
	ours, theirs := a.place.Path+"/", b.place.Path+"/"
	if a.place.Variable != b.place.Variable || !strings.HasPrefix(ours, theirs) && !strings.HasPrefix(theirs, ours) {
		return false
	}
	return slices.ContainsFunc(t.footprint(a), func(x Interval) bool {
		return slices.ContainsFunc(t.footprint(b), func(y Interval) bool {
			// The terms of two marks hold at different times, so only constants can be compared.
			fixed := x.Start.IsConst() && y.Start.IsConst()
			return !fixed || t.Simplify(term.And(term.Less(x.Start, term.Add(y.Start, y.Size)), term.Less(y.Start, term.Add(x.Start, x.Size)))) != term.Zero
		})
	})
}

// monitor checks the rule within a thread. Each run of the call watches one byte, which may be any,
// and notes how it is reached.
func (t *Tracker) monitor(p protection, r *Reference, checks edits) {
	ghost := func(kind kernel.Local) *term.Term { return term.Var(t.NewLocals(kind, 1)) }
	set := func(local, value *term.Term) kernel.Instruction {
		return kernel.Assign{Target: local.Index, Value: t.Simplify(value)}
	}
	flag, allocationKind, offsetKind := kernel.Local{Type: term.Bool}, kernel.Local{Type: term.I32, Tag: true}, kernel.Local{Type: term.Integer}
	allocation, position := ghost(allocationKind), ghost(offsetKind)
	through, otherwise, written := ghost(flag), ghost(flag), ghost(flag)
	// A fault needs an access that strays: through the reference and outside its referent, or the other
	// way round. That adds nothing to the check, but a proof can show in any loop that none does.
	strayed := ghost(kernel.Local{Type: term.U8}) // the search bounds a number by where it starts, but no Bool
	var referent []Interval
	for _, entry := range p.entries {
		for len(referent) < len(entry.pointee.Referent(r.Elem)) {
			referent = append(referent, Interval{ghost(allocationKind), ghost(offsetKind), ghost(offsetKind)})
		}
	}
	for _, entry := range p.entries {
		parts, choice := entry.pointee.Referent(r.Elem), ghost(kernel.Local{Type: term.I64})
		for i, held := range referent {
			if i == len(parts) {
				parts = append(parts, Interval{term.Zero, term.Zero, term.Zero})
			}
			checks.insert(entry, set(held.Allocation, parts[i].Allocation), set(held.Start, parts[i].Start), set(held.Size, parts[i].Size))
		}
		start := term.Zero
		if len(parts) > 0 {
			start = parts[0].Start
		}
		checks.insert(entry, kernel.Choose{Target: choice.Index}, set(position, term.Add(start, choice)),
			set(allocation, term.Max(entry.pointee.Allocation, InVariables)))
		for _, cleared := range []*term.Term{through, otherwise, written, strayed} {
			checks.insert(entry, set(cleared, term.Zero))
		}
	}
	inside := anyHolds(referent, allocation, position)
	reason := "reaches the same data through " + r.Description + " and in another way, and writes it"
	for _, m := range p.accesses {
		hits, derives := anyHolds(t.footprint(m), allocation, position), t.derives(m, p.index)
		raise := func(flag, condition *term.Term) kernel.Instruction {
			return set(flag, term.Or(flag, term.And(hits, condition)))
		}
		strays := term.If(derives, term.Not(inside), inside)
		if !r.Mutable && !m.writes {
			strays = term.And(derives, strays)
		} else if !r.Mutable {
			strays = term.Or(derives, strays)
		}
		checks.insert(m, raise(through, derives), raise(otherwise, term.Not(derives)), raise(written, term.Truth(m.writes)), raise(strayed, strays),
			kernel.Require{Otherwise: kernel.Memory, Condition: term.Not(term.All(strayed, through, otherwise, written)), Reason: reason, Help: help})
	}
}

const help = "pass a raw pointer: rustc takes a reference to be the only way to its data until the call returns, and may move its accesses across a barrier"
