package refute

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// remedyWork is for all the candidates together.
const remedyWork = 4_000_000

var remedyEffort = effort{seed: 3, work: 1_000_000, threads: 256, steps: 150_000, scales: []scale{tiny, tiny, medium, huge}}

// phrase is a term as a contract writes it.
type phrase struct {
	text string
	term *term.Term
}

// remedy finds a `requires` that rules the witness out, and under which sampling shows no such fault.
func (st *story) remedy() *kernel.Clause {
	spent := 0
	for _, clause := range st.candidates() {
		if st.eval.Use(st.launch); st.obeys(st.launch, newRule(clause)) {
			continue
		}
		stricter := st.withClauses(append(slices.Clone(st.kernel.Contract.Requires), clause))
		if stricter.bounds == nil || spent > remedyWork {
			continue
		}
		if !stricter.stillFaults(st.launch.Clone(), st.fault.Property) && st.ctx.Err() == nil {
			return &clause
		}
		spent += stricter.work - st.work
	}
	return nil
}

// stillFaults starts from the witness's launch, changed just enough for this contract. A contract
// that allows nothing nearby counts as faulting, since it is no remedy.
func (s *subject) stillFaults(launch kernel.Launch, p kernel.Property) bool {
	if !s.repair(&launch, 0) {
		return true
	}
	var found findings
	found[p] = s.attempt(&launch, p, nil, remedyEffort.steps)
	s.explore(remedyEffort, []kernel.Property{p}, &found)
	return found[p] != nil
}

// candidates lists clauses that might rule the fault out, the mildest first.
func (st *story) candidates() []kernel.Clause {
	var all []kernel.Clause
	add := func(body *term.Term, format string, args ...any) {
		all = append(all, kernel.Clause{Body: body, Text: fmt.Sprintf(format, args...)})
	}
	add(term.AtMost(term.Mul(term.Input(kernel.GridDimX), term.Input(kernel.BlockDimX)), term.Const(power(31))), "grid_dim.x * block_dim.x <= 1 << 31")
	scalars, lengths := st.phrases(kernel.Scalar), st.phrases(kernel.Length)
	for _, n := range slices.Concat(scalars, lengths) {
		add(term.Less(term.Zero, n.term), "%s > 0", n.text)
	}
	for _, length := range lengths {
		for _, size := range st.sizes(scalars, lengths) {
			add(term.AtMost(size.term, length.term), "%s >= %s", length.text, size.text)
		}
	}
	all = append(all, st.elementBounds(slices.Concat(lengths, scalars))...)
	width := st.phrase(kernel.BlockDimX)
	add(term.Equal(term.Mod(width.term, term.Int(kernel.WarpSize)), term.Zero), "%s %% %d == 0", width.text, kernel.WarpSize)
	add(term.Equal(term.BitAnd(width.term, term.Sub(width.term, term.One)), term.Zero), "%s.is_power_of_two()", width.text)
	for _, n := range scalars {
		add(term.Equal(term.Mod(n.term, width.term), term.Zero), "%s %% %s == 0", n.text, width.text)
	}
	for _, n := range slices.Concat([]phrase{width}, scalars) {
		if most := plus(st.launch.Inputs[n.term.Index-1], -1); st.isCapacity(most) && (n == width || st.fault.Property != kernel.Race || most.BitLen() > 15) {
			add(term.AtMost(n.term, term.Const(most)), "%s <= %s", n.text, most)
		}
	}
	blocks := st.phrase(kernel.GridDimX)
	if most := st.launch.Size(kernel.GridDimX) - 1; most >= 1<<15 {
		add(term.AtMost(blocks.term, term.Int(most)), "%s <= %d", blocks.text, most)
	}
	if barriers, _ := st.program.Meets(); barriers && !st.steers[term.Var(kernel.BlockX)] {
		add(term.Equal(blocks.term, term.One), "%s == 1", blocks.text)
	}
	return all
}

// isCapacity reports whether a bound looks like the size of an array or the range of a type. Any other
// would only hide the fault behind the least witness.
func (s *subject) isCapacity(most *big.Int) bool {
	n := most.Int64()
	return most.BitLen() > 15 || n >= 8 && (n&(n-1) == 0 || n%kernel.WarpSize == 0 || slices.ContainsFunc(s.integers, func(c *big.Int) bool { return c.Cmp(most) == 0 }))
}

func (s *subject) phrase(input int) phrase { return phrase{s.input(input).Name, term.Input(input)} }

// phrases lists the lengths, or the scalars that matter.
func (s *subject) phrases(role kernel.Role) []phrase {
	var all []phrase
	for input := kernel.DynamicShared; input <= s.inputCount(); input++ {
		used := s.steers[term.Input(input)] || role == kernel.Length && input != kernel.DynamicShared
		used = used || slices.ContainsFunc(s.kernel.Allocations, func(a kernel.Allocation) bool { return a.Extent == term.Input(input) })
		if s.input(input).Role == role && s.input(input).Type != term.Bool && used {
			all = append(all, s.phrase(input))
		}
	}
	return all
}

// sizes lists the usual lengths of a buffer.
func (s *subject) sizes(scalars, lengths []phrase) []phrase {
	times := func(a, b phrase) phrase { return phrase{a.text + " * " + b.text, term.Mul(a.term, b.term)} }
	width, blocks := s.phrase(kernel.BlockDimX), s.phrase(kernel.GridDimX)
	all := slices.Concat(scalars, lengths, []phrase{width, blocks, times(blocks, width)})
	for _, n := range slices.Concat(scalars, lengths) {
		all = append(all, phrase{n.text + " + 1", term.Add(n.term, term.One)})
	}
	for i, n := range scalars {
		for _, m := range scalars[i:] {
			all = append(all, times(n, m))
		}
	}
	for _, factor := range []int64{2, 4, 8} {
		all = append(all, times(phrase{fmt.Sprint(factor), term.Int(factor)}, width))
	}
	return all
}

// elementBounds lists limits on the elements of the buffer that fed the faulty step.
func (st *story) elementBounds(limits []phrase) []kernel.Clause {
	p := st.pointerTo(st.trails[st.fault.Thread].origin.buffer, zero)
	if p == nil || p.Type == term.Integer || p.IsFloat {
		return nil
	}
	element := term.Initial(p.Allocation, p.Type, term.Add(p.Offset, term.Mul(term.Var(1), term.Int(int64(p.Stride)))))
	clause := func(body *term.Term, text string) kernel.Clause {
		return kernel.Clause{
			Binders: []kernel.Binder{{Var: 1, Low: term.Zero, Limit: p.Length}}, Body: body,
			Text: fmt.Sprintf("forall i in 0..%s.len(): %s[i] %s", p.Name, p.Name, text),
		}
	}
	all := []kernel.Clause{clause(term.Less(term.Zero, element), "> 0")}
	for _, limit := range limits {
		all = append(all, clause(term.Less(element, limit.term), "< "+limit.text))
	}
	return all
}
