package isa

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

var (
	orderings = map[ptx.Semantics]kernel.Ordering{
		ptx.Relaxed: kernel.Relaxed, ptx.Acquire: kernel.Acquire, ptx.Release: kernel.Release, ptx.AcqRel: kernel.AcqRel, ptx.SC: kernel.SeqCst,
	}
	scopes = map[ptx.Scope]kernel.Scope{ptx.CTA: kernel.Cta, ptx.GPU: kernel.Gpu, ptx.Sys: kernel.Sys}
	// updates gives the new value of an atomic from the old one and the operand.
	updates = map[string]func(old, operand *term.Term) *term.Term{
		"add": term.Add, "and": term.BitAnd, "or": term.BitOr, "xor": term.BitXor, "min": term.Min, "max": term.Max,
		"exch": func(_, operand *term.Term) *term.Term { return operand },
	}
)

// Thread is how a front end keeps registers and reaches memory. Its accesses are at the current instruction's address.
type Thread interface {
	// Number reads an operand as a number of a type.
	Number(operand ptx.Operand, ty term.Type) *term.Term
	// Residue reads it as any number that wraps to that one.
	Residue(operand ptx.Operand, ty term.Type) *term.Term
	// SetNumber wraps a number to a type, and puts it in a register. A wider register extends it.
	SetNumber(register ptx.Operand, ty term.Type, number *term.Term)
	// Width is the number of bits in a register, or zero for a sink.
	Width(register ptx.Operand) int
	// Load and Store access one of count numbers that lie side by side.
	Load(index, count int, mode kernel.Mode) *term.Term
	Store(index, count int, mode kernel.Mode, number *term.Term)
	// Modify updates atomically, and returns the old value.
	Modify(u ir.Update) *term.Term
	// Locate checks what the front end has to of an access that is emitted next.
	Locate(a Access) kernel.Address
	// Refuse stops at the current instruction, and says why.
	Refuse(format string, args ...any)
}

// Access is to the bytes at some displacement from an address of the current instruction.
type Access struct {
	ptx.Address
	Space        ptx.Space
	Displacement *term.Term
	Type         term.Type
	Align        int
	Writes       bool
}

// Executor translates a run of instructions without a label among them.
type Executor struct {
	*Machine
	Thread
	Current ptx.Instruction
	// IsCompiled is set for a compiler's code, which counts on a remainder having the sign of its dividend.
	IsCompiled bool
	// carry is the carry flag, if this run has set it. isBorrow says that a subtraction did.
	carry    *term.Term
	isBorrow bool
}

// TypeOf is the type that holds the values of one of PTX's.
func TypeOf(t ptx.Type) term.Type { return term.IntegerType(t.Bits, t.Class == 's') }

// word reads one of the instruction's sources as a u32.
func (e *Executor) word(index int) *term.Term { return e.Number(e.Current.Sources[index], term.U32) }

// setResult sets a result that the instruction may lack.
func (e *Executor) setResult(index int, ty term.Type, number *term.Term) {
	if index < len(e.Current.Results) && e.Current.Results[index].Kind != ptx.Sink {
		e.SetNumber(e.Current.Results[index], ty, number)
	}
}

// Execute translates the current instruction, without its guard. The front end sees to control flow, and to
// instructions that move or convert addresses.
func (e *Executor) Execute() {
	in, word := e.Current, e.word
	switch in.Op {
	case ptx.Ld, ptx.St:
		e.access()
	case ptx.Atom, ptx.Red:
		e.atomic()
	case ptx.Fence:
		e.Emit(kernel.Fence{Ordering: orderings[in.Semantics], Scope: scopes[in.Scope]})
	case ptx.Barrier:
		e.blockBarrier()
	case ptx.WarpBarrier:
		e.WarpBarrier(word(0))
	case ptx.Shfl:
		received, inRange := e.Shuffle(in.Mode, word(0), word(1), word(2), word(3))
		e.setResult(0, term.U32, received)
		e.setResult(1, term.Bool, inRange)
	case ptx.Vote:
		e.setResult(0, term.U32, e.Vote(in.Mode, e.Number(in.Sources[0], term.Bool), word(1)))
	case ptx.Redux:
		mode, ty := in.Mode, TypeOf(in.Type)
		if in.Type.IsFloat() {
			mode = "" // bit patterns are in another order
		}
		operation := "redux." + in.Mode + "." + in.Type.String()
		e.setResult(0, ty, e.reduce(operation, mode, ty, e.Number(in.Sources[0], ty), word(1)))
	case ptx.Match:
		lanes, agree := e.Match(in.Mode, TypeOf(in.Type), e.Number(in.Sources[0], TypeOf(in.Type)), word(1))
		e.setResult(0, term.U32, lanes)
		e.setResult(1, term.Bool, agree)
	case ptx.Elect:
		leader := e.Elect(word(0))
		e.setResult(0, term.U32, leader)
		e.setResult(1, term.Bool, term.Equal(leader, e.Lane()))
	case ptx.ActiveMask:
		e.setResult(0, term.U32, e.ActiveLanes())
	case ptx.Mma:
		e.setFragment(e.converge(in.Sources, term.Zero))
	case ptx.Ldmatrix, ptx.Stmatrix:
		e.moveRows()
	case ptx.WmmaLoad, ptx.WmmaStore:
		e.moveMatrix()
	case ptx.Copy, ptx.CopyUnless:
		e.startCopy()
	case ptx.CopyGroup:
		e.groupCopies()
	case ptx.BulkCopy:
		e.copyBulk()
	case ptx.CountedBarrier:
		e.countedBarrier()
	case ptx.Mbarrier, ptx.ArriveExpecting:
		e.changeMbarrier()
	case ptx.MbarrierWait:
		e.testMbarrier()
	case ptx.Tex:
		if !e.IsCompiled {
			e.Refuse("a texture is read only in emitted code")
		}
		e.Assume("each texture is valid, and lies in no memory that the kernel writes")
		e.opaque()
	case ptx.ProxyFence:
		e.fenceProxies()
	case ptx.Nanosleep:
	default:
		e.compute()
	}
}

func (e *Executor) blockBarrier() {
	in, operation, vote := e.Current, aligned, term.Zero
	id, ok := e.word(0).Small()
	if !ok || id > 15 {
		e.Refuse("the barrier's number must be a constant below 16")
	}
	if e.uncounted[id] = true; !in.Aligned {
		operation = fmt.Sprint("barrier.", in.Mode, " ", id)
	}
	if len(in.Sources) > 1 {
		vote = e.Number(in.Sources[1], term.Bool)
	}
	e.setResult(0, term.U32, e.barrier(operation, in.Mode, vote))
}

func (e *Executor) access() {
	in, ty := e.Current, TypeOf(e.Current.Type)
	var mode kernel.Mode
	if ordering, ok := orderings[in.Semantics]; ok {
		mode = kernel.Mode{Atomic: true, Ordering: ordering, Scope: scopes[in.Scope]}
	} else if in.Semantics == ptx.Volatile && slices.Contains([]ptx.Space{ptx.GenericSpace, ptx.GlobalSpace, ptx.SharedSpace}, in.Space) {
		mode = kernel.Mode{Atomic: true, Ordering: kernel.Relaxed, Scope: kernel.Sys}
	}
	for i, source := range in.Sources {
		e.Store(i, len(in.Sources), mode, e.Residue(source, ty))
	}
	loaded := make([]*term.Term, len(in.Results))
	for i := range loaded {
		loaded[i] = e.Load(i, len(loaded), mode)
	}
	for i, number := range loaded {
		e.setResult(i, ty, number)
	}
}

func (e *Executor) atomic() {
	in, ty := e.Current, TypeOf(e.Current.Type)
	operand := e.Number(in.Sources[0], ty)
	u := ir.Update{Success: orderings[in.Semantics], Scope: scopes[in.Scope]}
	if u.Success == kernel.Acquire || u.Success == kernel.AcqRel {
		u.Failure = kernel.Acquire
	}
	replacement := e.Number(in.Sources[len(in.Sources)-1], ty)
	u.Change = func(old *term.Term) (condition, stored *term.Term) {
		switch {
		case in.Mode == "cas":
			return term.Equal(old, operand), replacement
		case in.Type.Class == 'f':
			return term.One, e.AtomicSum(term.FormatOf(in.Type.Bits), old, operand)
		case in.Type.IsFloat():
			return term.One, e.MadeUp(ty, "an atomic sum of `"+in.Type.String()+"`")
		case in.Mode == "inc":
			return term.One, term.If(term.Less(old, operand), term.Add(old, term.One), term.Zero)
		case in.Mode == "dec":
			return term.One, term.If(term.Or(term.Equal(old, term.Zero), term.Less(operand, old)), operand, term.Sub(old, term.One))
		default:
			return term.One, updates[in.Mode](old, operand)
		}
	}
	if in.Op == ptx.Red {
		e.reduction = new(e.Span)
	}
	e.setResult(0, ty, e.Modify(u))
}

// AtomicSum leaves open whether an f32 sum flushes subnormal numbers to zero, which PTX does in
// global memory and not in shared memory.
func (m *Machine) AtomicSum(f term.Format, old, operand *term.Term) *term.Term {
	sum := func(flush func(*term.Term) *term.Term) *term.Term {
		return flush(term.Float(term.FAdd, f, flush(old), flush(operand)))
	}
	exact := sum(func(x *term.Term) *term.Term { return x })
	if f != term.F32 {
		return exact
	}
	flushed := sum(func(x *term.Term) *term.Term {
		size := term.Mod(x, term.Int(1<<31))
		return term.If(term.Less(size, term.Int(1<<23)), term.Sub(x, size), x)
	})
	return term.If(m.AnyValue(term.Bool, ""), flushed, exact)
}
