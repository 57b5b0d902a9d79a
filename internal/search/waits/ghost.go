package waits

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// observation mirrors [observation]: what an access shows.
type observation struct {
	buffer, width     int
	loads             bool
	offset            *term.Term
	got, stores, gave *term.Term
}

// ghostProgram mirrors [ghost_program] in theories/Waits/WaitCheck.v.
type ghostProgram struct {
	claims
	all         []*Wait
	asSignaller bool
	// invariants are guesses for the loops, by their headers.
	invariants map[int][]kernel.Invariant
}

func assert(claim *term.Term, reason string) kernel.Instruction {
	return kernel.Require{Otherwise: kernel.Panic, Condition: claim, Reason: reason}
}

func suppose(fact *term.Term) kernel.Instruction {
	return kernel.Require{Otherwise: kernel.Memory, Condition: fact, Supposed: true}
}

func (g *ghostProgram) set(n ghost, value *term.Term) kernel.Instruction {
	return kernel.Assign{Target: g.local(n), Value: value}
}

func (g *ghostProgram) ofSignaller(t *term.Term) *term.Term {
	if g.asSignaller {
		return t
	}
	return term.One
}

func (g *ghostProgram) siteAt(block int) *Wait {
	if i := slices.IndexFunc(g.all, func(v *Wait) bool { return v.Head == block }); i >= 0 {
		return g.all[i]
	}
	return nil
}

func (g *ghostProgram) onObservation(s observation) []kernel.Instruction {
	var supposed []*term.Term
	for _, v := range g.all {
		supposed = append(supposed, g.readsFinal(s, v))
	}
	demanded := g.relays(s)
	if g.asSignaller {
		demanded = term.And(g.writesWhole(g.Buffer, g.the(cell), s), g.conforms(s))
	}
	code := []kernel.Instruction{
		suppose(term.All(supposed...)), suppose(g.ofSignaller(g.hearsAgain(s))), assert(demanded, "writes here in a way that cuq does not follow"),
	}
	for a := changes; a <= ticket; a++ {
		code = append(code, g.set(a, g.nextHistory(s, a)))
	}
	return code
}

// onAccess takes the local that the access loads, or zero.
func (g *ghostProgram) onAccess(access kernel.Instruction, ty term.Type, into int, condition, value *term.Term) []kernel.Instruction {
	at, _ := kernel.AddressOf(access)
	var load []kernel.Instruction
	got := term.Zero
	if into != 0 {
		load, got = append(load, kernel.Choose{Target: into}), outline.Unsigned(ty, term.Var(into))
	}
	buffer, fixed := at.Allocation.Small()
	watched := []int{g.Buffer, g.dispenserIn(), g.Relay.Buffer, g.tileCounter().Buffer}
	followed := fixed && isNumeric(ty) && !slices.Contains(at.Offset.Vars(), into)
	if followed && slices.Contains(watched, buffer) {
		seen := observation{buffer, ty.Size(), into != 0, at.Offset, got, condition, term.Mod(value, term.Const(ty.Count()))}
		bounds := g.kernel.Requirements(access)
		return slices.Concat([]kernel.Instruction{suppose(term.All(bounds[0].Condition, bounds[1].Condition))}, load, g.onObservation(seen))
	}
	var apart []*term.Term
	for _, other := range watched {
		apart = append(apart, term.Not(term.Equal(at.Allocation, term.Int(other))))
	}
	asLaunched := term.One
	if followed && into != 0 && isConstant(g.kernel, buffer) {
		asLaunched = term.Equal(term.Var(into), term.Initial(buffer, ty, at.Offset))
	}
	return slices.Concat([]kernel.Instruction{assert(term.All(apart...), "reaches the awaited cell through a pointer that cuq does not follow")},
		load, []kernel.Instruction{suppose(asLaunched)})
}

func isConstant(k *kernel.Kernel, buffer int) bool {
	return !isShared(k, buffer) && !slices.ContainsFunc(k.Blocks, func(b kernel.Block) bool {
		return slices.ContainsFunc(b.Statements, func(s kernel.Statement) bool {
			at, accesses := kernel.AddressOf(s.Instruction)
			_, loads := s.Instruction.(kernel.Load)
			return accesses && !loads && (!at.Allocation.IsConst() || at.Allocation == term.Int(buffer))
		})
	})
}

func isNumeric(ty term.Type) bool { return ty != term.Integer && ty != term.Bool }

func (g *ghostProgram) observed(instruction kernel.Instruction) []kernel.Instruction {
	switch in := instruction.(type) {
	case kernel.Require:
		return []kernel.Instruction{kernel.Require{Otherwise: kernel.Memory, Condition: in.Condition}}
	case kernel.Load:
		return g.onAccess(in, g.kernel.Type(in.Target), in.Target, term.Zero, term.Zero)
	case kernel.Store:
		return g.onAccess(in, in.Type, 0, term.One, in.Value)
	case kernel.Update:
		return g.onAccess(in, g.kernel.Type(in.Target), in.Target, in.Condition, in.Value)
	case kernel.Fence:
		return nil
	case kernel.Meet:
		return []kernel.Instruction{
			assert(g.ofSignaller(g.atMeeting()), "is held up here while another waits for its write"), kernel.Choose{Target: in.Target},
			g.set(phase, term.Add(g.the(phase), term.Truth(in.Mask == nil))),
		}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put:
	}
	return []kernel.Instruction{instruction}
}

func (g *ghostProgram) onEntry(block int) (code []kernel.Instruction) {
	v := g.siteAt(block)
	if v == nil {
		return nil
	}
	code = append(code, kernel.Choose{Target: g.local(settled.at(block))})
	for m := progress; m <= minor; m++ {
		code = append(code, g.set(m.at(block), g.snapshotValue(v, m)))
	}
	return code
}

func (g *ghostProgram) onEdge(from, to int) *term.Term {
	switch v := g.siteAt(to); {
	case v == nil || !slices.Contains(v.Latches, from):
		return term.One
	case g.asSignaller:
		return g.signallerIteration(v)
	case v.Head == g.Head:
		return g.waiterIteration()
	default:
		return term.One
	}
}

// onExit also gives the terminator that follows the assertion, in a program with one more block at its start.
func (g *ghostProgram) onExit(from int, last kernel.Terminator) (kernel.Instruction, kernel.Terminator) {
	reason := ""
	if g.asSignaller {
		reason = "keeps changing the awaited cell here, or waits here while another waits for its write"
	}
	switch t := last.(type) {
	case kernel.Goto:
		return assert(g.onEdge(from, t.Target), reason), kernel.Goto{Target: t.Target + 1}
	case kernel.Branch:
		claim := term.And(term.Implies(t.Condition, g.onEdge(from, t.Yes)), term.Or(t.Condition, g.onEdge(from, t.No)))
		return assert(claim, reason), kernel.Branch{Condition: t.Condition, Yes: t.Yes + 1, No: t.No + 1}
	case kernel.Return:
		return assert(g.ofSignaller(g.fulfilled()), "returns while another waits for its write"), t
	case kernel.Abort:
	}
	return assert(term.One, ""), kernel.Abort{Fault: kernel.Memory}
}

func (g *ghostProgram) prologue() (code []kernel.Instruction) {
	for p := waiterX; p <= peerZ; p++ {
		code = append(code, kernel.Choose{Target: g.local(p)})
	}
	return append(code, suppose(isLaunched(g.waiter())), suppose(g.ofSignaller(g.hint(g.Given))), assert(g.ofSignaller(term.Implies(g.isStuck(), g.obligationsSuffice())), ""))
}

// build returns the ghost program as a kernel. Coq types the ghosts without being told.
func (g *ghostProgram) build() *kernel.Kernel {
	k := g.kernel
	statements := func(span kernel.Span, code ...kernel.Instruction) (all []kernel.Statement) {
		for _, in := range code {
			all = append(all, kernel.Statement{Instruction: in, Span: span})
		}
		return all
	}
	built := *k
	built.Locals = slices.Concat(k.Locals, slices.Repeat([]kernel.Local{{Type: term.Integer}}, int(settled.at(len(k.Blocks)))))
	built.Blocks = []kernel.Block{{Statements: statements(k.Span, g.prologue()...), Terminator: kernel.Goto{Target: 1}, Span: k.Span}}
	for i, block := range k.Blocks {
		code := statements(block.Span, g.onEntry(i)...)
		for _, s := range block.Statements {
			code = append(code, statements(s.Span, g.observed(s.Instruction)...)...)
		}
		claim, last := g.onExit(i, block.Terminator)
		built.Blocks = append(built.Blocks, kernel.Block{
			Statements: append(code, statements(block.Span, claim)...), Terminator: last, Span: block.Span,
			Invariants: slices.Concat(block.Invariants, g.invariants[i]),
		})
	}
	return &built
}
