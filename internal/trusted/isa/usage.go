package isa

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The ISA has rules on mbarriers and bulk copies that no race expresses. Each thread checks conditions of its own
// that imply them. Those are stricter than the rules, so a breach stops a proof and refutes nothing.

// role says what the next access is part of, or else what a marker itself stands for.
type role uint8

const (
	ordinary role = iota
	readsSource
	writesDestination
	// From here to inspects, the access is to an mbarrier.
	initialises
	invalidates
	arrives
	completes
	awaitsParity
	awaitsToken
	inspects
	// mayBeLate has the allocation, the offset and the size of a bulk copy's destination. It holds if that copy is late.
	mayBeLate
	fencesInits
	fencesAll
)

type use struct {
	role
	allocations ir.Options
}

func (m *Machine) use(what role, at kernel.Address) kernel.Address {
	if m.OptionsOf(at.Allocation) == nil {
		m.Unsupported("an mbarrier or a bulk copy in an unknown allocation")
	}
	m.uses[m.marker()] = use{what, m.OptionsOf(at.Allocation)}
	return at
}

// usage has the ghosts of a thread.
type usage struct {
	*Machine
	// in has the allocations that accesses of each role reach.
	in map[role]ir.Options
	// holders are the allocations that are kept for mbarriers. Any choice is sound, since every access is checked against it.
	holders ir.Options
	// late has a flight for each destination. A thread follows 16 bytes of one of its bulk copies, which never completes.
	// Whoever waits for that copy goes no further, and any other access to those bytes races with it.
	late []flight
	// watched is an mbarrier that the thread picks, and the flags say what it has done to that one.
	watched, initialised, invalidated int
	// hasAcquired and hasInvalidated are about any memory.
	hasAcquired, hasInvalidated int
	// The flags of unfenced say that a store, and an init, has had no proxy fence yet.
	unfencedStore, unfencedInit int
	// The end of a bulk copy releases that copy alone, where the model releases all that its thread has done. So an
	// arrival must release the same: either published, the last thing that the thread did, or owed, which is the next.
	published, owed int
}

func (m *Machine) checkMbarriers() {
	u := &usage{Machine: m, in: map[role]ir.Options{}}
	order, firstGhost := flow.Order(m.Kernel), kernel.FirstLocal+len(m.Kernel.Locals)
	for _, block := range order {
		for _, statement := range m.Kernel.Blocks[block].Statements {
			u.note(statement)
		}
	}
	if len(u.mbarriers()) == 0 {
		return
	}
	for _, allocation := range u.mbarriers() {
		if number, _ := allocation.Small(); m.IsIn(allocation, kernel.Shared) && !u.holdsData(order, allocation) {
			m.Kernel.Allocations[number-1].Holds, u.holders = kernel.Mbarriers, append(u.holders, allocation)
		}
	}
	for _, flag := range []*int{&u.initialised, &u.invalidated, &u.hasAcquired, &u.hasInvalidated, &u.unfencedStore, &u.unfencedInit} {
		*flag = m.NewLocals(kernel.Local{Type: term.Bool}, 1)
	}
	for _, number := range []*int{&u.published, &u.owed, &u.watched} {
		*number = m.NewLocals(kernel.Local{Type: term.Integer}, 1)
	}
	for _, block := range order {
		old := m.Kernel.Blocks[block]
		m.Rewrite(block, func(statements []kernel.Statement) {
			if m.Span = m.Kernel.Span; block == 0 {
				for local := firstGhost; local < u.watched; local++ { // tidying does not know that they start as zero
					u.set(local, term.Zero)
				}
				if m.token != (lastToken{}) {
					for _, local := range []int{m.token.bits, m.token.state, m.token.name} {
						u.set(local, term.Zero)
					}
				}
				m.Emit(kernel.Choose{Target: u.watched})
			}
			u.emitAll(statements)
			if _, returns := old.Terminator.(kernel.Return); returns {
				u.owesNothing()
				u.hasNoLateCopy("returns")
			}
		})
	}
}

func (u *usage) useOf(instruction kernel.Instruction) (use, kernel.Choose, bool) {
	marker, isChoice := instruction.(kernel.Choose)
	found, isMarker := u.uses[marker.Target]
	return found, marker, isChoice && isMarker
}

func (u *usage) note(statement kernel.Statement) {
	found, _, _ := u.useOf(statement.Instruction)
	for _, allocation := range found.allocations {
		if slices.Contains(u.in[found.role], allocation) {
			continue
		}
		if u.in[found.role] = append(u.in[found.role], allocation); found.role == mayBeLate {
			ty := bytesType(rowBytes)
			u.late = append(u.late, flight{
				allocation: allocation, writes: true, ty: ty, span: statement.Span, help: "wait for the copy's mbarrier first",
				ends: u.NewLocals(kernel.Local{Type: term.Integer}, 1), values: u.NewLocals(kernel.Local{Type: ty}, 1),
			})
		}
	}
}

func (u *usage) mbarriers() ir.Options {
	all := ir.Options{}
	for what := initialises; what <= inspects; what++ {
		all = all.Union(append(ir.Options{}, u.in[what]...))
	}
	return all
}

// holdsData reports whether some access that is surely to an allocation has another type than an mbarrier.
func (u *usage) holdsData(blocks []int, allocation *term.Term) bool {
	return slices.ContainsFunc(blocks, func(block int) bool {
		return slices.ContainsFunc(u.Kernel.Blocks[block].Statements, func(s kernel.Statement) bool {
			load, loads := s.Instruction.(kernel.Load)
			store, stores := s.Instruction.(kernel.Store)
			return loads && load.Address.Allocation == allocation && u.Kernel.Type(load.Target) != term.U64 ||
				stores && store.Address.Allocation == allocation && store.Type != term.U64
		})
	})
}

func (u *usage) set(local int, value *term.Term) {
	u.Emit(kernel.Assign{Target: local, Value: u.Simplify(value)})
}

func (u *usage) raise(flag int, condition *term.Term) {
	if condition = u.Simplify(condition); condition != term.Zero {
		u.set(flag, term.Or(term.Var(flag), condition))
	}
}

func isAmong(at kernel.Address, allocations ir.Options) *term.Term {
	among := term.Zero
	for _, allocation := range allocations {
		among = term.Or(among, term.Equal(at.Allocation, allocation))
	}
	return among
}

// nameOf is positive, and differs between any two mbarriers. Only an address within its allocation gets this far.
func nameOf(at kernel.Address) *term.Term { return term.Add(shifted(at.Allocation, 64), at.Offset) }

func (u *usage) emitAll(statements []kernel.Statement) {
	next := ordinary
	for _, statement := range statements {
		u.Span = statement.Span
		found, marker, isMarker := u.useOf(statement.Instruction)
		_, accesses := kernel.AddressOf(statement.Instruction)
		switch {
		case !isMarker && accesses:
			u.emit(statement.Instruction, next)
			next = ordinary
		case !isMarker:
			u.emit(statement.Instruction, ordinary)
		case found.role == mayBeLate:
			u.pickLate(marker)
		case found.role == fencesAll:
			u.set(u.unfencedStore, term.Zero)
			u.set(u.unfencedInit, term.Zero)
		case found.role == fencesInits:
			u.set(u.unfencedInit, term.Zero)
		default:
			next = found.role
		}
	}
}

func (u *usage) pickLate(marker kernel.Choose) {
	allocation, offset, size := marker.Operands[0], marker.Operands[1], marker.Operands[2]
	end := term.Mul(term.Int(rowBytes), u.AnyValue(term.U32, ""))
	isLate := term.And(term.Less(term.Zero, end), term.AtMost(end, size))
	for _, fl := range u.late {
		isLate = term.And(isLate, term.Equal(term.Var(fl.ends), term.Zero))
	}
	u.set(marker.Target, isLate)
	for _, fl := range u.late {
		u.set(fl.ends, term.If(term.And(term.Var(marker.Target), term.Equal(allocation, fl.allocation)), term.Add(offset, end), term.Var(fl.ends)))
	}
}

func (u *usage) emit(instruction kernel.Instruction, what role) {
	for _, fl := range u.late {
		u.checkOwn(instruction, fl, term.Var(fl.ends))
	}
	if releases(instruction) {
		u.Undecided(kernel.Memory, term.Var(u.hasInvalidated), "synchronises after it has invalidated an mbarrier")
		u.Undecided(kernel.Race, term.Or(term.Var(u.unfencedStore), term.Var(u.unfencedInit)), "leaves out a proxy fence between its store and a bulk copy")
	}
	if what != arrives && what != completes && (releases(instruction) || acquires(instruction)) {
		u.owesNothing()
	}
	u.Emit(instruction)
	if at, accesses := kernel.AddressOf(instruction); accesses {
		u.access(instruction, at, what)
	}
	if acquires(instruction) {
		u.set(u.hasAcquired, term.One)
		u.set(u.published, term.Zero)
	}
	// Else a token could be so old that the phase has wrapped.
	if u.token != (lastToken{}) && what != awaitsToken && what != completes && what != inspects && (acquires(instruction) || kernel.IsAtomic(instruction)) {
		u.set(u.token.name, term.Zero)
	}
	if releases(instruction) {
		for _, fl := range u.late {
			u.accessAgain(fl, 0)
		}
	}
}

const unpublished = "relies on a bulk copy to release more than its own bytes"

func (u *usage) owesNothing() { u.Undecided(kernel.Race, term.Var(u.owed), unpublished) }

// hasNoLateCopy keeps a copy from outliving its block or its mbarrier.
func (u *usage) hasNoLateCopy(deed string) {
	for _, fl := range u.late {
		u.Undecided(kernel.Memory, term.Var(fl.ends), deed+" before it knows that its bulk copy is complete")
	}
}

func (u *usage) access(instruction kernel.Instruction, at kernel.Address, what role) {
	var written ir.Options
	for _, allocation := range u.Kernel.AllocationsAt(at) {
		if u.Written[term.Int(allocation)] {
			written = append(written, term.Int(allocation))
		}
	}
	if what < initialises {
		u.Undecided(kernel.Memory, isAmong(at, u.holders), "makes an ordinary access to an array that holds an mbarrier")
	} else {
		u.Undecided(kernel.Memory, term.Not(isAmong(at, u.holders)), "keeps an mbarrier in an array with other data")
	}
	isWatched := term.Equal(nameOf(at), term.Var(u.watched))
	switch what {
	case ordinary:
		if len(written) > 0 {
			u.set(u.published, term.Zero)
		}
		if _, onlyReads := instruction.(kernel.Load); !onlyReads {
			u.raise(u.unfencedStore, isAmong(at, u.in[writesDestination]))
		}
	case readsSource:
		u.Undecided(kernel.Race, isAmong(at, written), "makes a bulk copy from a buffer that the kernel writes")
	case initialises: // nothing orders it after that of another thread, so the two race
		u.Undecided(kernel.Memory, term.Var(u.hasAcquired), "initialises an mbarrier after it has synchronised")
		u.Undecided(kernel.Memory, term.And(isWatched, term.Var(u.initialised)), "initialises an mbarrier twice")
		u.raise(u.initialised, isWatched)
		u.raise(u.unfencedInit, isAmong(at, u.in[completes]))
		u.set(u.published, term.Zero)
	case invalidates: // likewise, since no release follows
		u.Undecided(kernel.Memory, term.And(isWatched, term.Var(u.invalidated)), "invalidates an mbarrier twice")
		u.hasNoLateCopy("invalidates an mbarrier")
		u.raise(u.invalidated, isWatched)
		u.set(u.hasInvalidated, term.One)
	case arrives, completes:
		u.publish(instruction, at, what)
	case awaitsParity, awaitsToken:
		if !acquires(instruction) { // the model would order the thread's own copy all the same
			u.Undecided(kernel.Race, isAmong(at, u.in[completes]), "waits for a bulk copy without acquiring it")
		}
	case writesDestination, inspects, mayBeLate, fencesInits, fencesAll:
	}
}

func (u *usage) publish(instruction kernel.Instruction, at kernel.Address, what role) {
	found, _ := kernel.Target(instruction)
	phase, owed := term.Add(times(MbarrierPhases, nameOf(at)), Mbarrier{term.Var(found)}.Current().Phase()), term.Var(u.owed)
	u.Undecided(kernel.Race, term.And(owed, term.NotEqual(owed, phase)), unpublished)
	if what == completes {
		u.set(u.owed, term.If(term.Equal(term.Var(u.published), nameOf(at)), term.Zero, phase))
	} else if releases(instruction) {
		u.set(u.owed, term.Zero)
		u.set(u.published, nameOf(at))
	}
}

func acquires(instruction kernel.Instruction) bool {
	switch in := instruction.(type) {
	case kernel.Meet:
		return in.OrdersMemory()
	case kernel.Fence:
		return in.Ordering.Acquires()
	case kernel.Load:
		return in.Mode.Ordering.Acquires()
	case kernel.Update:
		return in.Success.Acquires() || in.Failure.Acquires()
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Store:
	}
	return false
}
