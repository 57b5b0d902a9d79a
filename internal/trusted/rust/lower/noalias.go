package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// protection is a protector with the marks that concern it.
type protection struct {
	protector
	index   int
	entries []mark
	// during are the marks within its call, and accesses those of them that may reach what it points into.
	during, accesses []mark
}

// enforceNoalias applies Rust's rule on references to the lowered code: during a call, what is reached
// through a `noalias` argument and written is reached in no other way. The kernel checks the rule
// within each thread. Between threads it can fail only in the calls that are returned.
func (l *lowering) enforceNoalias() []SynchronisingCall {
	var marks []mark
	for _, block := range flow.Order(l.Kernel) {
		marks = append(marks, l.marks[block]...)
	}
	l.refuseFormerVariants(marks)
	all, checks := l.protections(marks), newEdits()
	calls := l.synchronisingCalls(all, marks)
	for _, p := range all {
		if l.Span = p.entries[0].span; l.mayAlias(p) {
			if t := l.reference(p.protector); t != nil {
				l.monitor(p, t, checks)
			}
		}
	}
	if len(checks.before) > 0 {
		l.Kernel.Blocks = checks.applied(l.Kernel.Blocks)
	}
	return calls
}

func (l *lowering) protections(marks []mark) []protection {
	entries, during := map[int][]mark{}, map[call][]mark{}
	for _, m := range marks {
		if m.pointer != nil {
			entries[m.protector] = append(entries[m.protector], m)
		}
		for _, c := range m.calls {
			during[c] = append(during[c], m)
		}
	}
	var all []protection
	for index, p := range l.provenance.protectors {
		var allocations ir.Options
		var variables []*variable
		for _, entry := range entries[index] {
			allocations = append(allocations, entry.allocations...)
		}
		for _, allocation := range allocations {
			if to, ok := l.targetOf(allocation); ok && to.variable != nil {
				variables = append(variables, to.variable)
			}
		}
		accesses := slices.DeleteFunc(slices.Clone(during[p.call]), func(m mark) bool {
			return !overlap(m.allocations, allocations) && !slices.Contains(variables, m.slot.variable)
		})
		if len(accesses) > 0 {
			all = append(all, protection{p, index, entries[index], during[p.call], accesses})
		}
	}
	return all
}

// interval is a run of bytes in an allocation, or of the kernel's locals in a variable.
type interval struct{ allocation, start, size *term.Term }

// inVariables stands for an allocation in an interval of locals.
var inVariables = term.Int(-1)

func (i interval) holds(allocation, position *term.Term) *term.Term {
	return term.And(term.Equal(i.allocation, allocation), term.Within(i.start, position, term.Add(i.start, i.size)))
}

func anyHolds(intervals []interval, allocation, position *term.Term) *term.Term {
	var cases []*term.Term
	for _, i := range intervals {
		cases = append(cases, i.holds(allocation, position))
	}
	return term.Any(cases...)
}

// footprint is what an access reaches.
func (l *lowering) footprint(m mark) []interval {
	if m.instruction == nil {
		return localsOf(m.slot, term.Int(m.slot.count))
	}
	at, _ := kernel.AddressOf(m.instruction)
	return []interval{{at.Allocation, at.Offset, term.Int(l.accessType(m.instruction).Size())}}
}

func (l *lowering) accessType(access kernel.Instruction) term.Type {
	if store, ok := access.(kernel.Store); ok {
		return store.Type
	}
	target, _ := kernel.Target(access)
	return l.Kernel.Type(target)
}

// localsOf lists the locals that hold count elements from a slot on.
func localsOf(s slot, count *term.Term) []interval {
	var all []interval
	for _, r := range s.variable.runs {
		if _, ok := under(r.path, s.path); ok && s.rows*s.width > 0 {
			each := term.Int(r.count / (s.rows * s.width))
			all = append(all, interval{inVariables, term.Add(term.Int(r.first), term.Mul(s.index(), each)), term.Mul(count, each)})
		}
	}
	return all
}

// mayAlias reports whether one thread could reach something both through a protector and in another
// way, and write it.
func (l *lowering) mayAlias(p protection) bool {
	var through, others []mark
	for _, m := range p.accesses {
		derives := l.derives(m, p.index)
		if derives != term.Zero {
			through = append(through, m)
		}
		if derives != term.One {
			others = append(others, m)
		}
	}
	return slices.ContainsFunc(others, func(other mark) bool {
		return slices.ContainsFunc(through, func(m mark) bool { return (m.writes || other.writes) && l.mayOverlap(m, other) })
	})
}

func (l *lowering) mayOverlap(a, b mark) bool {
	if a.slot.variable != b.slot.variable {
		return false
	}
	if a.instruction == nil {
		_, inside := under(a.slot.path, b.slot.path)
		if _, around := under(b.slot.path, a.slot.path); !inside && !around {
			return false
		}
	}
	return slices.ContainsFunc(l.footprint(a), func(x interval) bool {
		return slices.ContainsFunc(l.footprint(b), func(y interval) bool {
			// The terms of two marks hold at different times, so only constants can be compared.
			fixed := x.start.IsConst() && y.start.IsConst()
			return !fixed || l.Simplify(term.And(term.Less(x.start, term.Add(y.start, y.size)), term.Less(y.start, term.Add(x.start, x.size)))) != term.Zero
		})
	})
}

// referent is what a reference points to as it enters its call. It may leave parts out.
func (l *lowering) referent(entry mark, t *mir.Type) []interval {
	p, count := *entry.pointer, term.One
	if p.length != nil {
		count = p.length
	}
	if len(entry.allocations) == 0 {
		return nil
	}
	if entry.allocations[0].Value.Sign() >= 0 {
		size, _ := l.sizeOf(t.Elem)
		return []interval{{p.allocation, p.offset, term.Mul(term.Int(size), count)}}
	}
	to, _ := l.targetOf(entry.allocations[0])
	if len(entry.allocations) > 1 || to.variable == nil {
		return nil
	}
	s := slot{region: to.region}
	s.row, s.position = to.split(p.offset)
	return localsOf(s, term.Mul(term.Int(l.elementsIn(to.variable, t.Elem)), count))
}

// monitor checks the rule within a thread. Each run of the call watches one byte, which may be any,
// and notes how it is reached.
func (l *lowering) monitor(p protection, t *mir.Type, checks edits) {
	ghost := func(kind kernel.Local) *term.Term { return term.Var(l.NewLocals(kind, 1)) }
	set := func(local, value *term.Term) kernel.Instruction {
		return kernel.Assign{Target: local.Index, Value: l.Simplify(value)}
	}
	flag := kernel.Local{Type: term.Bool}
	allocation, position := ghost(allocationKind), ghost(offsetKind)
	through, otherwise, written := ghost(flag), ghost(flag), ghost(flag)
	// A fault needs an access that strays: through the reference and outside its referent, or the other
	// way round. That adds nothing to the check, but a proof can show in any loop that none does.
	strayed := ghost(kernel.Local{Type: term.U8}) // the search bounds a number by where it starts, but no Bool
	var referent []interval
	for _, entry := range p.entries {
		for len(referent) < len(l.referent(entry, t)) {
			referent = append(referent, interval{ghost(allocationKind), ghost(offsetKind), ghost(offsetKind)})
		}
	}
	for _, entry := range p.entries {
		parts, choice := l.referent(entry, t), ghost(kernel.Local{Type: term.I64})
		for i, held := range referent {
			if i == len(parts) {
				parts = append(parts, interval{term.Zero, term.Zero, term.Zero})
			}
			checks.insert(entry, set(held.allocation, parts[i].allocation), set(held.start, parts[i].start), set(held.size, parts[i].size))
		}
		start := term.Zero
		if len(parts) > 0 {
			start = parts[0].start
		}
		checks.insert(entry, kernel.Choose{Target: choice.Index}, set(position, term.Add(start, choice)),
			set(allocation, term.Max(entry.pointer.allocation, inVariables)))
		for _, cleared := range []*term.Term{through, otherwise, written, strayed} {
			checks.insert(entry, set(cleared, term.Zero))
		}
	}
	inside := anyHolds(referent, allocation, position)
	reason := "reaches the same data through " + l.describe(p.protector, t) + " and in another way, and writes it"
	for _, m := range p.accesses {
		hits, derives := anyHolds(l.footprint(m), allocation, position), l.derives(m, p.index)
		raise := func(flag, condition *term.Term) kernel.Instruction {
			return set(flag, term.Or(flag, term.And(hits, condition)))
		}
		strays := term.If(derives, term.Not(inside), inside)
		if !t.Mutable && !m.writes {
			strays = term.And(derives, strays)
		} else if !t.Mutable {
			strays = term.Or(derives, strays)
		}
		checks.insert(m, raise(through, derives), raise(otherwise, term.Not(derives)), raise(written, term.Truth(m.writes)), raise(strayed, strays),
			kernel.Require{Otherwise: kernel.Memory, Condition: term.Not(term.All(strayed, through, otherwise, written)), Reason: reason, Help: noaliasHelp})
	}
}

const noaliasHelp = "pass a raw pointer: rustc takes a reference to be the only way to its data until the call returns, and may move its accesses across a barrier"
