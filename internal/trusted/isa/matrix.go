package isa

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/meetings"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// A whole warp runs a matrix instruction together, and that orders no memory. Its numbers are made up.

const (
	// rowBytes is the size of a row of ldmatrix, and the most that one access moves.
	rowBytes = 16
	// turing is the last architecture on which ldmatrix looks at the addresses of all lanes.
	turing = 75
)

func bytesType(count int) term.Type { return term.IntegerType(8*count, false) }

// converge waits for the warp. All lanes must give one number as agreed. It returns what stands for their fragments.
func (e *Executor) converge(fragment []ptx.Operand, agreed *term.Term) *term.Term {
	var held []*term.Term
	for _, source := range fragment {
		held = append(held, e.Number(source, term.IntegerType(max(16, e.Width(source)), false)))
	}
	e.Assume("matrix instructions may give any numbers")
	pooled := e.MadeUp(term.U32, "the numbers of a matrix instruction", held...)
	// Each lane votes yes, in a way that depends on what it holds.
	yes := term.If(term.Truth(e.Kernel.Contract.EarlyExit), term.One, term.BitOr(pooled, term.One))
	present := e.meet(meetings.Matrix, kernel.Ballot, kernel.EveryLane, yes, agreed)
	if e.Kernel.Contract.EarlyExit {
		e.Require(kernel.Barrier, term.Equal(present, kernel.EveryLane), "runs a matrix instruction without all the lanes of its warp")
	}
	return pooled
}

func (e *Executor) setFragment(from *term.Term) {
	for i, result := range e.Current.Results {
		ty := term.IntegerType(max(16, e.Width(result)), false)
		e.setResult(i, ty, e.MadeUp(ty, "the numbers of a matrix instruction", from))
	}
}

// movePiece loads or stores some bytes of a matrix.
func (e *Executor) movePiece(at kernel.Address, size int, stores bool) {
	if stores {
		e.Emit(kernel.Store{Type: bytesType(size), Address: at, Value: e.MadeUp(bytesType(size), "the numbers of a matrix instruction")})
	} else {
		e.Emit(kernel.Load{Target: e.Temporary(kernel.Local{Type: bytesType(size)}), Address: at})
	}
}

// moveRows is ldmatrix or stmatrix. The lane that gives a row's address counts as accessing it.
func (e *Executor) moveRows() {
	in := e.Current
	pooled, stores := e.converge(in.Sources, term.Zero), in.Op == ptx.Stmatrix
	row := func() kernel.Address {
		return e.inShared(Access{*in.Address, in.Space, term.Zero, bytesType(rowBytes), rowBytes, stores})
	}
	rows := 8 * (len(in.Results) + len(in.Sources))
	if rows < kernel.WarpSize && e.Kernel.Footprint.Capability() == turing {
		at := row()
		e.Defined(term.Within(term.Zero, at.Offset, term.Sub(e.Extent(at.Allocation), term.Int(rowBytes-1))), "gives an address out of bounds")
		e.Defined(term.IsMultiple(term.Add(e.Base(at.Allocation), at.Offset), rowBytes), "gives a misaligned address")
	}
	e.When(term.Less(e.Lane(), term.Int(rows)), func() { e.movePiece(row(), rowBytes, stores) })
	e.setFragment(pooled)
}

// inShared locates bytes that have to be in shared memory.
func (e *Executor) inShared(a Access) kernel.Address {
	at := e.Locate(a)
	for _, option := range e.OptionsOf(at.Allocation) {
		if !e.IsIn(option, kernel.Shared) {
			e.Defined(term.NotEqual(at.Allocation, option), "uses an address that is not in the shared space")
		}
	}
	return at
}

// moveMatrix is wmma.load or wmma.store. PTX does not say which lane accesses which bytes, so any lane may
// access any of them. Each piece is stored once, so there the lanes rotate as one, by an amount that the launch picks.
func (e *Executor) moveMatrix() {
	in, m := e.Current, e.Current.Matrix
	stores, fragment, stride := in.Op == ptx.WmmaStore, in.Sources, term.Int(m.Length)
	if m.Strided {
		fragment, stride = fragment[:len(fragment)-1], e.word(len(fragment)-1)
	}
	size, align := min(rowBytes, m.Length*m.Bits/8), min(rowBytes, m.Fragment)
	piece := func(displacement *term.Term) kernel.Address {
		return e.Locate(Access{*in.Address, in.Space, displacement, bytesType(size), min(size, align), stores})
	}
	start, word := piece(term.Zero), term.Const(term.U32.Count())
	pooled := e.converge(fragment, term.Add(stride, term.Mul(word, term.Add(start.Allocation, term.Mul(word, start.Offset)))))
	bits := term.Mul(term.Int(m.Bits), stride)
	e.Defined(term.AtMost(term.Int(m.Length), stride), "gives a matrix a stride that is shorter than its rows")
	e.Defined(term.IsMultiple(bits, 8*align), "gives a matrix a stride that misaligns its rows")
	e.Defined(term.IsMultiple(term.Add(e.Base(start.Allocation), start.Offset), min(2*rowBytes, m.Fragment)), "gives a matrix a misaligned address")

	perLine := m.Length * m.Bits / 8 / size
	count := m.Lines * perLine
	rotated := func(by *term.Term, lanes int) *term.Term {
		return e.Wrap(term.U32, term.Mod(term.Add(e.Lane(), by), term.Int(lanes)))
	}
	var lane *term.Term
	if !stores {
		lane = rotated(e.AnyValue(term.U8, ""), min(count, kernel.WarpSize))
	}
	for first := 0; first < count; first += kernel.WarpSize {
		if stores {
			lane = rotated(e.NewInput(kernel.Input{Name: "the rotation of the lanes that store a matrix", Type: term.U8, Role: kernel.Backend}), kernel.WarpSize)
		}
		index := term.Add(term.Int(first), lane)
		line, within := term.Div(index, term.Int(perLine)), term.Mod(index, term.Int(perLine))
		displacement := term.Add(term.Mul(line, e.Simplify(term.Div(bits, term.Int(8)))), term.Mul(term.Int(size), within))
		e.When(term.Or(term.Truth(!stores), term.Less(index, term.Int(count))), func() { e.movePiece(piece(displacement), size, stores) })
	}
	e.setFragment(pooled)
}
