package suggest

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxVisits bounds the paths that are followed through one block.
const maxVisits = 8

// mostElements bounds the arrays among the parameters that are followed.
const mostElements = 8

// demand is a condition that a thread must meet, with what its path has tested.
type demand struct {
	condition *term.Term
	facts     []*term.Term
	// wraps is set if the condition only says that some arithmetic does not wrap around.
	wraps bool
	// access is the instruction's, if it has one.
	access *kernel.Address
	writes bool
	// instruction is as the kernel has it, and stored is what it puts in memory if it is an update.
	instruction kernel.Instruction
	stored      *term.Term
}

// walker runs one thread symbolically. It is optimistic: no arithmetic wraps, no buffer changes,
// and only some paths are followed. So it yields guesses, which the prover has to confirm.
type walker struct {
	kernel *kernel.Kernel
	pins   map[*term.Term]*term.Term
	// steers holds the locals whose values reach an address, a branch or a check.
	steers map[int]bool
	loops  map[int]loop
	visits map[int]int
	// counters holds the symbols that count a loop's iterations.
	counters map[*term.Term]bool
	symbols  int
	demands  []demand
	// steps are what an iteration adds to each counter that steers.
	steps []*term.Term
	// written marks the arrays that a statement indexes to set, by their first local.
	written map[int]bool
}

type path struct {
	values map[int]*term.Term
	facts  []*term.Term
}

func (p path) clone() path { return path{maps.Clone(p.values), slices.Clip(p.facts)} }

func demandsOf(k *kernel.Kernel) []demand { return walk(k).demands }

func walk(k *kernel.Kernel) *walker {
	w := &walker{
		kernel: k, pins: pinsOf(k), steers: steering(k), loops: loopsOf(k), visits: map[int]int{},
		counters: map[*term.Term]bool{}, written: map[int]bool{}, symbols: kernel.FirstLocal,
	}
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if put, ok := statement.Instruction.(kernel.Put); ok {
				w.written[put.First] = true
			}
		}
	}
	start := path{values: map[int]*term.Term{}}
	for n := kernel.ThreadX; n <= kernel.BlockZ; n++ {
		start.values[n] = term.Var(n)
		start.facts = append(start.facts, term.Less(term.Var(n), term.Input(n).Replace(w.pins)))
	}
	w.follow(0, start)
	return w
}

// pinsOf gives the value of each input that the contract fixes.
func pinsOf(k *kernel.Kernel) map[*term.Term]*term.Term {
	pins := map[*term.Term]*term.Term{}
	for _, clause := range k.Contract.Requires {
		if body := clause.Body; body.Is(term.OpEqual) && body.Args[0].Kind == term.KindInput && body.Args[1].IsConst() {
			pins[body.Args[0]] = body.Args[1]
		}
	}
	return pins
}

func (w *walker) value(p path, t *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		switch {
		case leaf.Kind == term.KindInput:
			return w.pins[leaf]
		case p.values[leaf.Index] == nil:
			return term.Zero
		}
		return p.values[leaf.Index]
	}).Rewrite(withoutWrap)
}

// withoutWrap drops the reduction of a number to 32 bits or more.
func withoutWrap(t *term.Term) *term.Term {
	if t.Is(term.OpMod) && t.Args[1].IsConst() && t.Args[1].Value.BitLen() > 32 {
		return t.Args[0]
	}
	return t
}

func (w *walker) fresh() *term.Term {
	w.symbols++
	return term.Var(w.symbols)
}

func (w *walker) follow(index int, p path) {
	if w.visits[index]++; w.visits[index] > maxVisits {
		return
	}
	w.enterLoop(index, &p)
	block := w.kernel.Blocks[index]
	w.runAll(&p, block)
	branch, forks := block.Terminator.(kernel.Branch)
	if forks && w.isDetour(index, branch.Yes, branch.No) {
		w.detour(p, w.value(p, branch.Condition), branch.Yes, branch.No)
		return
	} else if forks && w.isDetour(index, branch.No, branch.Yes) {
		w.detour(p, term.Not(w.value(p, branch.Condition)), branch.No, branch.Yes)
		return
	}
	for arm, next := range block.Terminator.Successors() {
		taken := p.clone()
		if forks {
			condition := w.value(p, branch.Condition)
			if arm == 1 {
				condition = term.Not(condition)
			}
			if w.aborts(block.Terminator.Successors()[1-arm]) {
				w.demands = append(w.demands, demand{condition: condition, facts: taken.facts})
			} else {
				taken.facts = append(taken.facts, w.ordered(condition))
			}
			if isImpossible(condition) || slices.Contains(p.facts, term.Not(condition)) {
				continue
			}
		}
		if next > index { // blocks are in reverse postorder, so any other jump closes a loop
			w.follow(next, taken)
		}
	}
}

// isDetour reports whether one arm of a branch goes straight on to the other, and changes nothing that steers.
func (w *walker) isDetour(from, arm, other int) bool {
	block := w.kernel.Blocks[arm]
	return from < arm && arm < other && block.Terminator == kernel.Goto{Target: other} && !slices.ContainsFunc(block.Statements, func(s kernel.Statement) bool {
		target, ok := kernel.Target(s.Instruction)
		return ok && w.steers[target]
	})
}

// detour goes on along one path, since a few such branches would use up all the visits of what follows.
func (w *walker) detour(p path, condition *term.Term, arm, after int) {
	if !isImpossible(condition) && !slices.Contains(p.facts, term.Not(condition)) {
		taken := p.clone()
		taken.facts = append(taken.facts, w.ordered(condition))
		w.runAll(&taken, w.kernel.Blocks[arm])
		p.values = taken.values
	}
	w.follow(after, p)
}

func (w *walker) runAll(p *path, block kernel.Block) {
	for _, statement := range block.Statements {
		w.run(p, statement.Instruction)
	}
}

func (w *walker) aborts(block int) bool {
	_, aborts := w.kernel.Blocks[block].Terminator.(kernel.Abort)
	return aborts
}

// isImpossible reports whether a condition fails wherever no atom is negative.
func isImpossible(condition *term.Term) bool {
	return condition == term.Zero || slices.ContainsFunc(inequalities(condition, true), func(p arith.Poly) bool {
		return isEvident(negated(p).Plus(-1)) && !slices.ContainsFunc(p.Monomials(), func(m arith.Monomial) bool { return product(m).Kind != term.KindVar })
	})
}

// ordered reads "the loop has not reached its end" as "it is still before its end".
func (w *walker) ordered(condition *term.Term) *term.Term {
	tested := condition
	for tested.Is(term.OpNot) && tested.Args[0].Is(term.OpNot) {
		tested = tested.Args[0].Args[0]
	}
	if !tested.Is(term.OpNot) || !tested.Args[0].Is(term.OpEqual) {
		return condition
	}
	a, b := tested.Args[0].Args[0], tested.Args[0].Args[1]
	gap := arith.Expand(term.Sub(a, b))
	for _, monomial := range slices.Backward(monomials(gap)) {
		if w.counters[product(monomial)] && raises(monomial) {
			return term.Less(a, b)
		} else if w.counters[product(monomial)] {
			return term.Less(b, a)
		}
	}
	return condition
}

// enterLoop moves to any iteration. It keeps of a local that it steps evenly, or that it only shrinks.
func (w *walker) enterLoop(header int, p *path) {
	l := w.loops[header]
	if len(l) == 0 {
		return
	}
	before, count := p.clone(), w.fresh()
	w.counters[count] = true
	for _, local := range slices.Sorted(maps.Keys(l)) {
		start, step := w.value(before, term.Var(local)), l.step(local)
		if step == nil {
			if p.values[local] = w.fresh(); l.shrinks(local) {
				p.facts = append(p.facts, term.AtMost(p.values[local], start))
			}
			continue
		}
		if step = w.value(before, step); w.steers[local] {
			w.steps = append(w.steps, step)
		}
		p.values[local] = term.Add(start, term.Mul(count, step))
	}
}

func (w *walker) run(p *path, instruction kernel.Instruction) {
	need := demand{facts: slices.Clip(p.facts), instruction: instruction}
	var result *term.Term
	switch in := kernel.MapOperands(instruction, func(t *term.Term) *term.Term { return w.value(*p, t) }).(type) {
	case kernel.Assign:
		result = w.assigned(in, need)
	case kernel.Load:
		need.access = &in.Address
		if allocation, ok := in.Address.Allocation.Small(); ok && allocation > 0 && w.kernel.Allocations[allocation-1].Space == kernel.Global {
			result = term.Initial(allocation, w.kernel.Type(in.Target), in.Address.Offset)
		}
	case kernel.Store:
		need.access, need.writes = &in.Address, true
	case kernel.Update:
		need.access, need.stored = &in.Address, in.Value
	case kernel.Pick:
		result = w.picked(*p, in)
	case kernel.Choose, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
	}
	for _, requirement := range w.kernel.Requirements(instruction) {
		if requirement.Otherwise != kernel.Barrier { // whole warps are among the shapes
			need.condition = w.value(*p, requirement.Condition)
			w.demands = append(w.demands, need.perBuffer()...)
		}
	}
	if target, ok := kernel.Target(instruction); ok {
		if p.values[target] = result; result == nil || isLarge(result) {
			p.values[target] = w.fresh()
		}
	}
}

// picked follows a small array among the parameters, such as a list of buffers. It is nil for any other.
func (w *walker) picked(p path, in kernel.Pick) (element *term.Term) {
	if in.Count > mostElements || w.written[in.First] {
		return nil
	}
	for i := in.Count - 1; i >= 0; i-- {
		if next := w.value(p, term.Var(in.First+i)); element == nil {
			element = next
		} else {
			element = term.If(term.Equal(in.Index, term.Int(i)), next, element)
		}
	}
	return element
}

// perBuffer splits an access through a pointer that the thread picks among several.
func (d demand) perBuffer() (cases []demand) {
	if d.access == nil || len(d.access.Allocation.Vars()) != 1 {
		return []demand{d}
	}
	for choice := range mostElements {
		taken, one, access := map[*term.Term]*term.Term{term.Var(d.access.Allocation.Vars()[0]): term.Int(choice)}, d, *d.access
		access.Allocation, access.Offset = access.Allocation.Replace(taken), access.Offset.Replace(taken)
		one.access, one.condition, one.facts = &access, d.condition.Replace(taken), nil
		for _, fact := range d.facts {
			one.facts = append(one.facts, fact.Replace(taken))
		}
		if allocation, _ := access.Allocation.Small(); allocation > 0 {
			cases = append(cases, one)
		}
	}
	return append(cases, d)
}

func (w *walker) assigned(in kernel.Assign, need demand) *term.Term {
	ty := w.kernel.Type(in.Target)
	switch {
	case in.Value.IsConst() && ty != term.Integer:
		return term.Const(ty.Wrap(in.Value.Value))
	case ty == term.U8 || ty == term.U16:
		return term.Wrap(ty, in.Value)
	case w.steers[in.Target] && ty.Bits() >= 32:
		need.condition, need.wraps = term.Less(in.Value, term.Const(ty.Limit())), true
		w.demands = append(w.demands, need)
	}
	return in.Value
}

// isLarge reports whether a term, written out, is too long to be part of a readable bound.
func isLarge(t *term.Term) bool {
	left := 200
	var count func(*term.Term) bool
	count = func(t *term.Term) bool {
		left--
		return left < 0 || slices.ContainsFunc(t.Args[:operands(t)], count)
	}
	return count(t)
}
