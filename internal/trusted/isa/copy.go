package isa

import (
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// maxPending is the most groups of copies that a wait may leave pending.
const maxPending = 32

// copyStep starts a copy, commits a group or waits for groups.
type copyStep struct {
	// ends is set for a copy. Its marker has an allocation, an offset and a value for the first end,
	// and an allocation, an offset and a number of bytes for the second.
	ends []ir.Options
	ty   term.Type
	// commits comes before a wait, which leaves the newest groups pending.
	commits, waits bool
	newest         int
}

// startCopy is cp.async. It copies at once, and [Machine.keepInFlight] sees to the rest.
func (e *Executor) startCopy() {
	in := e.Current
	size, ok := e.word(0).Small()
	if !ok || size != 4 && size != 8 && size != 16 {
		e.Refuse("its size must be 4, 8 or 16")
	}
	ty, read := bytesType(size), term.Int(size)
	if in.Op == ptx.CopyUnless {
		read = term.If(e.Number(in.Sources[1], term.Bool), term.Zero, read)
	} else if len(in.Sources) > 1 {
		read = e.word(1)
	}
	e.Defined(term.AtMost(read, term.Int(size)), "copies more bytes than its copy has")
	value, from := e.Temporary(kernel.Local{Type: ty}), e.Temporary(kernel.Local{Type: term.Integer})
	allocation := e.Temporary(kernel.Local{Type: term.I32})
	var sources ir.Options
	load := func(displacement *term.Term, ty term.Type, align int) *term.Term {
		at, loaded := e.Locate(Access{in.Further[0], ptx.GlobalSpace, displacement, ty, align, false}), e.Temporary(kernel.Local{Type: ty})
		if e.Emit(kernel.Load{Target: loaded, Address: at}); displacement == term.Zero {
			sources = e.OptionsOf(at.Allocation)
			e.Emit(kernel.Assign{Target: allocation, Value: at.Allocation})
			e.Emit(kernel.Assign{Target: from, Value: at.Offset})
		}
		return term.Var(loaded)
	}
	for _, local := range []int{value, from, allocation} {
		e.Emit(kernel.Assign{Target: local, Value: term.Zero})
	}
	e.When(term.Equal(read, term.Int(size)), func() { e.Emit(kernel.Assign{Target: value, Value: load(term.Zero, ty, size)}) })
	e.When(term.And(term.Less(term.Zero, read), term.Less(read, term.Int(size))), func() {
		sum := load(term.Zero, term.U8, size)
		for i := 1; i < size-1; i++ {
			isRead := term.Less(term.Int(i), read)
			byteAt := load(term.If(isRead, term.Int(i), term.Zero), term.U8, 1)
			sum = term.Add(sum, term.If(isRead, term.Mul(term.Pow2(term.Int(8*i)), byteAt), term.Zero))
		}
		e.Emit(kernel.Assign{Target: value, Value: e.Simplify(sum)})
	})
	to := e.Locate(Access{*in.Address, ptx.SharedSpace, term.Zero, ty, size, true})
	e.Emit(kernel.Store{Type: ty, Address: to, Value: term.Var(value)})
	marker := e.marker(to.Allocation, to.Offset, term.Var(value), term.Var(allocation), term.Var(from), read)
	e.copySteps[marker] = copyStep{ends: []ir.Options{e.OptionsOf(to.Allocation), sources}, ty: ty}
}

func (e *Executor) groupCopies() {
	step, ok := copyStep{commits: e.Current.Mode != "wait_group", waits: e.Current.Mode != "commit_group"}, true
	if !step.commits {
		step.newest, ok = e.word(0).Small()
	}
	if !ok || step.newest > maxPending {
		e.Refuse("its number of groups must be a constant of at most %d", maxPending)
	}
	e.copySteps[e.marker()] = step
}

// copyBulk copies at once, and counts its bytes off. If it is the one that comes late, it withholds a byte from
// the count, so that its phase stays open, and [Machine.checkMbarriers] keeps it in flight.
func (e *Executor) copyBulk() {
	in, size, ty := e.Current, e.word(0), bytesType(rowBytes)
	e.Defined(term.IsMultiple(size, rowBytes), "makes a bulk copy whose size is no multiple of 16")
	e.Defined(term.AtMost(size, term.Int(maxCount)), "makes a bulk copy of more bytes than an mbarrier counts")
	e.Undecided(kernel.Memory, term.Equal(size, term.Zero), "makes a bulk copy of no bytes")
	done, piece := e.Temporary(kernel.Local{Type: term.U32}), e.Temporary(kernel.Local{Type: ty})
	destination := func(displacement *term.Term) kernel.Address {
		return e.Locate(Access{*in.Address, ptx.SharedSpace, displacement, ty, rowBytes, true})
	}
	e.When(term.Less(term.Zero, size), func() {
		e.Emit(kernel.Assign{Target: done, Value: term.Zero})
		e.Until(func() *term.Term {
			from := e.Locate(Access{in.Further[0], ptx.GlobalSpace, term.Var(done), ty, rowBytes, false})
			e.Emit(kernel.Load{Target: piece, Address: e.use(readsSource, from)})
			e.Emit(kernel.Store{Type: ty, Address: e.use(writesDestination, destination(term.Var(done))), Value: term.Var(piece)})
			e.Emit(kernel.Assign{Target: done, Value: term.Add(term.Var(done), term.Int(rowBytes))})
			return term.AtMost(size, term.Var(done))
		})
		first := destination(term.Zero)
		isLate := e.marker(first.Allocation, first.Offset, size)
		e.uses[isLate] = use{mayBeLate, e.OptionsOf(first.Allocation)}
		e.advance(completes, in.Further[1], ptx.SharedSpace, kernel.Release, term.Zero, term.Sub(term.Var(isLate), size))
	})
}
