package isa

import (
	"math/bits"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// An asynchronous copy may access its two ends at any time until its thread has waited for it. So while it is
// pending, the thread makes those accesses again after each release, and they race with whatever another thread
// does in between. The thread's own accesses are checked against it.
//
// A thread cannot remember any number of copies. Of those that one instruction adds to one group, it follows
// one, by an ordinal that the launch picks. A proof covers every pick, and a fault needs only one copy followed.

// ages is a set of numbers of commits since a copy started. The highest that a kernel tells apart stands for all beyond.
type ages uint64

func (a ages) has(age int) bool { return a>>age&1 == 1 }

// flight is one end of the copies that one instruction makes, in one allocation.
type flight struct {
	marker     int
	allocation *term.Term
	writes     bool
	ty         term.Type
	span       kernel.Span
	// help says how to complete it.
	help string
	// The locals from ends on hold, for each age, the offset after a pending copy's bytes, or else zero.
	// Those from values on hold what it writes. started counts the copies since the last commit.
	ends, values, started int
}

type flights struct {
	*Machine
	all    []flight
	oldest int
	// ordinal picks a copy of a group, and probed a byte of its source.
	ordinal, probed *term.Term
}

func (m *Machine) copyStepOf(instruction kernel.Instruction) (copyStep, kernel.Choose, bool) {
	marker, isChoice := instruction.(kernel.Choose)
	step, isMarker := m.copySteps[marker.Target]
	return step, marker, isChoice && isMarker
}

func (m *Machine) keepInFlight() {
	f := &flights{Machine: m, oldest: 1}
	for _, step := range m.copySteps {
		f.oldest = max(f.oldest, step.newest+1)
	}
	order := flow.Order(m.Kernel)
	for _, block := range order {
		for _, statement := range m.Kernel.Blocks[block].Statements {
			f.add(statement)
		}
	}
	if len(f.all) == 0 {
		return
	}
	f.ordinal = m.NewInput(kernel.Input{Name: "the copy of a group that comes late", Type: term.U64, Role: kernel.Backend})
	f.probed = m.NewInput(kernel.Input{Name: "the byte of a source that is read late", Type: term.U8, Role: kernel.Backend})
	atEntry := f.pendingAt(order)
	for _, block := range order {
		m.Rewrite(block, func(statements []kernel.Statement) {
			for _, statement := range statements {
				m.Span = statement.Span
				f.emit(statement.Instruction, atEntry[block])
				f.pass(statement.Instruction, atEntry[block])
			}
		})
	}
}

// add leaves out a source that no thread writes. Of any other, it follows one byte.
func (f *flights) add(statement kernel.Statement) {
	step, marker, _ := f.copyStepOf(statement.Instruction)
	for end, allocations := range step.ends {
		for _, allocation := range allocations {
			ty := []term.Type{step.ty, term.U8}[end]
			if f.Written[allocation] && allocation != term.Zero {
				f.all = append(f.all, flight{
					marker.Target, allocation, end == 0, ty, statement.Span, "commit the copy's group, and wait for it with `cp.async.wait_group` first",
					f.NewLocals(kernel.Local{Type: term.Integer}, f.oldest+1),
					f.NewLocals(kernel.Local{Type: ty}, f.oldest+1), f.NewLocals(kernel.Local{Type: term.Integer}, 1),
				})
			}
		}
	}
}

// pendingAt has, for each block and flight, the ages at which a copy may be pending. The locals of the others are zero.
func (f *flights) pendingAt(order []int) map[int][]ages {
	atEntry := map[int][]ages{}
	for _, block := range order {
		atEntry[block] = make([]ages, len(f.all))
	}
	for changed := true; changed; {
		changed = false
		for _, block := range order {
			pending := slices.Clone(atEntry[block])
			for _, statement := range f.Kernel.Blocks[block].Statements {
				f.pass(statement.Instruction, pending)
			}
			for _, next := range f.Kernel.Blocks[block].Terminator.Successors() {
				for i, more := range pending {
					changed = changed || more&^atEntry[next][i] != 0
					atEntry[next][i] |= more
				}
			}
		}
	}
	return atEntry
}

func (f *flights) pass(instruction kernel.Instruction, pending []ages) {
	step, marker, ok := f.copyStepOf(instruction)
	for i := 0; ok && i < len(pending); i++ {
		if f.all[i].marker == marker.Target {
			pending[i] |= 1
		}
		if step.commits {
			pending[i] = f.committed(pending[i])
		}
		if step.waits {
			pending[i] &= 2<<step.newest - 1
		}
	}
}

func (f *flights) committed(a ages) ages { return a<<1&(2<<f.oldest-1) | a&(1<<f.oldest) }

func (f *flights) emit(instruction kernel.Instruction, pending []ages) {
	step, marker, isMarker := f.copyStepOf(instruction)
	if !isMarker {
		f.each(pending, func(fl flight, age int) { f.checkOwn(instruction, fl, term.Var(fl.ends+age)) })
		if f.Emit(instruction); releases(instruction) {
			f.each(pending, f.accessAgain)
		}
		return
	}
	for i, fl := range f.all {
		now := pending[i]
		if fl.marker == marker.Target {
			f.start(fl, marker.Operands, now.has(0))
		}
		if step.commits {
			f.commit(fl, now)
			now = f.committed(now)
		}
		for age := step.newest + 1; step.waits && age <= f.oldest; age++ {
			if now.has(age) {
				f.Emit(kernel.Assign{Target: fl.ends + age, Value: term.Zero})
			}
		}
	}
}

func (f *flights) each(pending []ages, visit func(fl flight, age int)) {
	for i, fl := range f.all {
		for age := range bits.Len64(uint64(pending[i])) {
			if pending[i].has(age) {
				visit(fl, age)
			}
		}
	}
}

func releases(instruction kernel.Instruction) bool {
	switch in := instruction.(type) {
	case kernel.Meet:
		return in.OrdersMemory()
	case kernel.Fence:
		return in.Ordering.Releases()
	case kernel.Store:
		return in.Mode.Ordering.Releases()
	case kernel.Update:
		return in.Success.Releases()
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load:
	}
	return false
}

// set gives the copy of an age these terms, if a condition holds.
func (f *flights) set(fl flight, age int, condition, end, value *term.Term) {
	if fl.writes {
		f.Emit(kernel.Assign{Target: fl.values + age, Value: f.Simplify(term.If(condition, value, term.Var(fl.values+age)))})
	}
	f.Emit(kernel.Assign{Target: fl.ends + age, Value: f.Simplify(term.If(condition, end, term.Var(fl.ends+age)))})
}

func (f *flights) start(fl flight, operands []*term.Term, repeats bool) {
	followed, end := term.Equal(operands[0], fl.allocation), term.Add(operands[1], term.Int(fl.ty.Size()))
	if read := operands[5]; !fl.writes {
		followed = term.And(term.Equal(operands[3], fl.allocation), term.Within(term.Zero, f.probed, read))
		end = term.Add(term.Add(operands[4], f.probed), term.One)
	}
	if repeats {
		followed = term.And(followed, term.Equal(term.Var(fl.started), f.ordinal))
	}
	f.set(fl, 0, followed, end, operands[2])
	if repeats {
		f.Emit(kernel.Assign{Target: fl.started, Value: term.Add(term.Var(fl.started), term.One)})
	}
}

func (f *flights) commit(fl flight, pending ages) {
	for age := f.oldest; age > 0; age-- {
		replaces, younger := term.One, term.Var(fl.ends+age-1)
		if age == f.oldest && pending.has(age) {
			if !pending.has(age - 1) {
				continue
			}
			replaces = term.And(younger, term.Or(term.Not(term.Var(fl.ends+age)), f.AnyValue(term.Bool, "")))
		}
		if pending.has(age - 1) {
			f.set(fl, age, replaces, younger, term.Var(fl.values+age-1))
		} else if pending.has(age) {
			f.Emit(kernel.Assign{Target: fl.ends + age, Value: term.Zero})
		}
	}
	if pending.has(0) {
		f.Emit(kernel.Assign{Target: fl.ends, Value: term.Zero})
		f.Emit(kernel.Assign{Target: fl.started, Value: term.Zero})
	}
}

func (m *Machine) checkOwn(instruction kernel.Instruction, fl flight, end *term.Term) {
	at, accesses := kernel.AddressOf(instruction)
	if _, onlyReads := instruction.(kernel.Load); !accesses || onlyReads && !fl.writes {
		return
	}
	store, isStore := instruction.(kernel.Store)
	if target, _ := kernel.Target(instruction); !isStore {
		store.Type = m.Kernel.Type(target)
	}
	overlaps := term.And(term.Less(at.Offset, end), term.Less(term.Sub(end, term.Int(fl.ty.Size())), term.Add(at.Offset, term.Int(store.Type.Size()))))
	apart := m.Simplify(term.Not(term.All(term.Equal(at.Allocation, fl.allocation), term.Less(term.Zero, end), overlaps)))
	if !apart.IsTrue() {
		m.Emit(kernel.Require{
			Otherwise: kernel.Race, Condition: apart,
			Reason: kernel.Verb(instruction) + " bytes that its own asynchronous copy may still " + map[bool]string{true: "write", false: "read"}[fl.writes],
			Help:   fl.help,
		})
	}
}

func (m *Machine) accessAgain(fl flight, age int) {
	defer func(span kernel.Span) { m.Span = span }(m.Span)
	end := term.Var(fl.ends + age)
	at := kernel.Address{Allocation: fl.allocation, Offset: term.Sub(end, term.Int(fl.ty.Size())), Align: 1}
	m.Span = fl.span
	m.When(term.Less(term.Zero, end), func() {
		if fl.writes {
			m.Emit(kernel.Store{Type: fl.ty, Address: at, Value: term.Var(fl.values + age), InFlight: true})
		} else {
			m.Emit(kernel.Load{Target: fl.values + age, Address: at, InFlight: true})
		}
	})
}
