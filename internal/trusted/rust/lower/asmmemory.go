package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

var (
	ptxOrderings = map[ptx.Semantics]kernel.Ordering{
		ptx.Relaxed: kernel.Relaxed, ptx.Acquire: kernel.Acquire, ptx.Release: kernel.Release, ptx.AcqRel: kernel.AcqRel, ptx.SC: kernel.SeqCst,
	}
	ptxScopes = map[ptx.Scope]kernel.Scope{ptx.CTA: kernel.Cta, ptx.GPU: kernel.Gpu, ptx.Sys: kernel.Sys}
	ptxSpaces = map[ptx.Space]kernel.Space{ptx.GlobalSpace: kernel.Global, ptx.SharedSpace: kernel.Shared}
	// ptxUpdates gives the names that [atomicUpdates] has for PTX's operations.
	ptxUpdates = map[string]string{"add": "xadd", "and": "and", "or": "or", "xor": "xor", "min": "min", "max": "max", "exch": "xchg"}
)

// execute lowers the current instruction, without its guard.
func (a *assembly) execute() {
	in, word := a.current, a.word
	switch in.Op {
	case ptx.Ld, ptx.St:
		a.access()
	case ptx.Atom, ptx.Red:
		a.atomic()
	case ptx.Fence:
		a.emit(kernel.Fence{Ordering: ptxOrderings[in.Semantics], Scope: ptxScopes[in.Scope]})
	case ptx.Barrier:
		if id, ok := word(0).Small(); !ok || id > 15 {
			a.refuse("the barrier's number must be a constant below 16")
		}
		vote := term.Zero
		if len(in.Sources) > 1 {
			vote = a.number(in.Sources[1], term.Bool)
		}
		a.setResult(0, term.U32, a.barrier(in.Mode, vote))
	case ptx.WarpBarrier:
		a.meet(kernel.Sync, word(0), term.Zero, term.Zero)
	case ptx.Shfl:
		received, inRange := a.shuffle(in.Mode, word(0), word(1), word(2), word(3))
		a.setResult(0, term.U32, received)
		a.setResult(1, term.Bool, inRange)
	case ptx.Vote:
		a.setResult(0, term.U32, a.vote(in.Mode, a.number(in.Sources[0], term.Bool), word(1)))
	case ptx.Redux:
		mode, ty := in.Mode, typeOfPTX(in.Type)
		if in.Type.IsFloat() {
			mode = "" // bit patterns are in another order
		}
		a.setResult(0, ty, a.reduce(mode, ty, a.number(in.Sources[0], ty), word(1)))
	case ptx.Match:
		lanes, agree := a.match(in.Mode, word(1))
		a.setResult(0, term.U32, lanes)
		a.setResult(1, term.Bool, agree)
	case ptx.ActiveMask:
		a.setResult(0, term.U32, a.activeLanes())
	case ptx.Nanosleep:
	case ptx.Cvta:
		a.convertAddress()
	default:
		if !a.moveAddress() {
			a.compute()
		}
	}
}

// addressIn reads an operand as an address of a space.
func (a *assembly) addressIn(operand ptx.Operand, space ptx.Space) pointer {
	p, inWindow, ok := a.address(operand)
	if !ok {
		p = a.fromExposed(a.number(operand, term.U64))
	}
	// An access takes the generic address of a variable that it names.
	if inWindow != (space == ptx.SharedSpace) && (operand.Kind != ptx.Symbol || space != ptx.GenericSpace) {
		a.refuse("its address is of another space")
	}
	a.requireSpace(p, space)
	return p
}

func (a *assembly) requireSpace(p pointer, space ptx.Space) {
	for _, option := range a.optionsOf(p.allocation) {
		if _, isLocal := a.targetOf(option); isLocal {
			a.refuse("its address may be that of a local or a constant")
		}
		if space != ptx.GenericSpace && option != term.Zero && !a.isIn(option, ptxSpaces[space]) {
			a.defined(notEqual(p.allocation, option), "uses an address that is not in the "+string(space)+" space")
		}
	}
}

func (a *assembly) convertAddress() {
	in := a.current
	if in.Mode != "to" {
		a.setAddress(a.addressIn(in.Sources[0], in.Space), false)
		return
	}
	p := a.addressIn(in.Sources[0], ptx.GenericSpace)
	a.requireSpace(p, in.Space)
	a.setAddress(p, in.Space == ptx.SharedSpace)
}

// moveAddress handles an instruction that copies a pointer or adds to one, and reports whether this is one.
func (a *assembly) moveAddress() bool {
	in := a.current
	copies := (in.Op == ptx.Mov || in.Op == ptx.Cvt && in.Mode == "") && len(in.Sources) == 1 && len(in.Results) == 1
	if !copies && in.Op != ptx.Add || in.Type.IsFloat() || in.Saturate || in.CarryIn || in.CarryOut {
		return false
	}
	index := slices.IndexFunc(in.Sources, func(operand ptx.Operand) bool { _, _, ok := a.address(operand); return ok })
	if index < 0 {
		return false
	}
	p, inWindow, _ := a.address(in.Sources[index])
	if in.Type.Bits < 64 && (!inWindow || in.Type.Bits < 32 || !copies) || in.Op == ptx.Cvt && in.From.Bits < 64 && (!inWindow || in.From.Bits < 32) {
		return false
	}
	if !copies {
		p = a.wrappingOffset(p, u8Type, a.number(in.Sources[1-index], term.I64))
	}
	a.setAddress(p, inWindow)
	return true
}

// element is the place of one of count numbers that the instruction accesses together.
func (a *assembly) element(index, count int) place {
	in := a.current
	t := unsignedType(in.Type.Bits)
	if in.Type.Class == 's' {
		t = mir.Primitive("i" + t.String()[1:])
	}
	size := in.Type.Bits / 8
	p := a.addressIn(in.Address.Base, in.Space)
	a.notePun(p.allocation, t.String())
	p.offset = term.Add(p.offset, term.Int(in.Address.Offset))
	at := a.pointee(p, mir.PtrTo(t, true))
	at.align = size * count
	return at.advance(size, term.Int(index))
}

func (a *assembly) access() {
	in, ty := a.current, typeOfPTX(a.current.Type)
	var mode kernel.Mode // volatile counts as plain, as in Rust
	if ordering, ok := ptxOrderings[in.Semantics]; ok {
		mode = kernel.Mode{Atomic: true, Ordering: ordering, Scope: ptxScopes[in.Scope]}
	}
	for i, source := range in.Sources {
		p := a.element(i, len(in.Sources))
		a.storeWith(p, mode, a.scalar(p.typ, a.number(source, ty)))
	}
	loaded := make([]*term.Term, len(in.Results))
	for i := range loaded {
		p := a.element(i, len(loaded))
		if loaded[i] = a.bits(a.loadWith(p, mode)); in.Mode == "nc" {
			a.noteReadOnly(p.start.allocation)
		}
	}
	for i, number := range loaded {
		a.setResult(i, ty, number)
	}
}

func (a *assembly) atomic() {
	in, ty := a.current, typeOfPTX(a.current.Type)
	operand := a.number(in.Sources[0], ty)
	u := update{success: ptxOrderings[in.Semantics], scope: ptxScopes[in.Scope]}
	if u.success == kernel.Acquire || u.success == kernel.AcqRel {
		u.failure = kernel.Acquire
	}
	replacement := a.number(in.Sources[len(in.Sources)-1], ty)
	u.change = func(old *term.Term) (condition, stored *term.Term) {
		switch {
		case in.Mode == "cas":
			return term.Equal(old, operand), replacement
		case in.Type.Class == 'f':
			return term.One, a.atomicSum(formatOf(in.Type.Bits), old, operand)
		case in.Type.IsFloat():
			return term.One, a.madeUp(ty, "an atomic sum of `"+in.Type.String()+"`")
		case in.Mode == "inc":
			return term.One, term.If(term.Less(old, operand), term.Add(old, term.One), term.Zero)
		case in.Mode == "dec":
			return term.One, term.If(term.Or(term.Equal(old, term.Zero), term.Less(operand, old)), operand, term.Sub(old, term.One))
		default:
			return term.One, atomicUpdates[ptxUpdates[in.Mode]](old, operand)
		}
	}
	if in.Op == ptx.Red {
		a.usage.reduction = new(a.span)
	}
	a.setResult(0, ty, a.bits(a.update(a.element(0, 1), u)))
}

// atomicSum leaves open whether an f32 sum flushes subnormal numbers to zero, which PTX does in
// global memory and not in shared memory.
func (l *lowering) atomicSum(f term.Format, old, operand *term.Term) *term.Term {
	sum := func(flush func(*term.Term) *term.Term) *term.Term {
		return flush(term.Float(term.FAdd, f, flush(old), flush(operand)))
	}
	exact := sum(func(x *term.Term) *term.Term { return x })
	if f != term.F32 {
		return exact
	}
	flushed := sum(func(x *term.Term) *term.Term {
		magnitude := term.Mod(x, term.Int(1<<31))
		return term.If(term.Less(magnitude, term.Int(1<<23)), term.Sub(x, magnitude), x)
	})
	return term.If(l.anyValue(term.Bool, ""), flushed, exact)
}
