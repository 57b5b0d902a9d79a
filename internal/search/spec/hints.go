package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// source is a store, with a guess at the thread and the iteration in which it reaches an element.
type source struct {
	prove.Access
	*prove.Solver
	// width is how many elements it stores together with its neighbours, as a vector. Zero is one.
	width int
}

// sources lists the stores to the result's buffer, those in loops first, since a loop's first
// iterations may stand apart.
func (s *search) sources(result Element, p *prepared) []source {
	return reaching(s.accesses, result, p)
}

func reaching(accesses []prove.Access, result Element, p *prepared) (all []source) {
	for _, a := range accesses {
		if a.Value != nil && a.Allocation == result.Allocation {
			solver := prove.NewSolver(a, kernel.BlockZ)
			first, width := vectorOf(a, accesses)
			if width > 1 {
				solver.Match(elements(first, width*a.Size), inVectors(result, width), p.chosen)
			} else {
				solver.Match(peeled(a.Offset, result.Offset, p.chosen))
			}
			all = append(all, source{a, solver, width})
		}
	}
	slices.SortStableFunc(all, func(a, b source) int { return len(b.Loops) - len(a.Loops) })
	return all
}

// vectorOf finds the offset and the length of the aligned run of elements that one place stores, with a among them.
func vectorOf(a prove.Access, accesses []prove.Access) (first *term.Term, width int) {
	past := func(other prove.Access) *term.Term { return term.Const(arith.Normalize(other.Offset).Constant()) }
	first = normal(term.Sub(a.Offset, past(a)))
	for slices.ContainsFunc(accesses, func(other prove.Access) bool {
		return other.Value != nil && other.Allocation == a.Allocation && normal(term.Sub(other.Offset, first)) == term.Int(width*a.Size)
	}) {
		width++
	}
	if bytes := term.Int(width * a.Size); width == 0 || normal(term.Mod(first, bytes)) != term.Zero || !term.Less(past(a), bytes).IsTrue() {
		return a.Offset, 1
	}
	return first, width
}

// inVectors numbers the vector that holds an element, if each row has a whole number of them.
func inVectors(e Element, width int) *term.Term {
	index := arith.Normalize(elements(e.Offset, e.Type.Size()))
	rows, rest := term.Zero, term.Const(index.Constant())
	for _, m := range index.Monomials() {
		if len(m.Atoms) == 1 {
			rest = term.Add(rest, m.Term())
			continue
		}
		// The binders are the latest inputs, so the length of a row comes first.
		factors := slices.SortedFunc(slices.Values(m.Atoms), func(a, b *term.Term) int { return a.Index - b.Index })
		factors[0] = term.Div(factors[0], term.Int(width))
		rows = term.Add(rows, arith.Monomial{Coefficient: m.Coefficient, Atoms: factors}.Term())
	}
	return normal(term.Add(rows, term.Div(rest, term.Int(width))))
}

// peeled takes off two offsets what they have in common around a remainder or a lookup, as in
// `(i + k) % n` and `slots[i]`, which no solver could undo.
func peeled(offset, target *term.Term, digits []*term.Term) (_, _ *term.Term, _ []*term.Term) {
	ours, theirs := arith.Normalize(offset).Monomials(), arith.Normalize(target).Monomials()
	if len(ours) != 1 || len(theirs) != 1 || len(ours[0].Atoms) != 1 || len(theirs[0].Atoms) != 1 {
		return offset, target, digits
	}
	a, b := ours[0].Atoms[0], theirs[0].Atoms[0]
	if a.Kind == term.KindApply && a.Op == b.Op && (a.Is(term.OpInitial) || a.Args[1] == b.Args[1] && (a.Is(term.OpMod) || a.Is(term.OpRem))) {
		return peeled(a.Args[0], b.Args[0], digits)
	}
	return offset, target, digits
}

func owners(sources []source) (all [][6]*term.Term) {
	for _, from := range sources {
		var owner [6]*term.Term
		for axis := range owner {
			owner[axis] = from.At(term.Var(axis + 1))
		}
		if !slices.Contains(all, owner) && !slices.ContainsFunc(owner[:], func(t *term.Term) bool { return len(t.Vars()) > 0 }) {
			all = append(all, owner)
		}
	}
	if gap := stripe(sources); gap != nil && len(all) > 1 {
		striped := all[0]
		striped[0] = term.Mod(striped[0], gap)
		return append([][6]*term.Term{striped}, all...)
	}
	if len(all) == 2 && len(sources) == 2 && len(sources[0].Loops) == 0 {
		all = append(all, eitherOwner(sources[0], all[0], all[1]))
	}
	if len(all) == 0 {
		return [][6]*term.Term{{term.Zero, term.Zero, term.Zero, term.Zero, term.Zero, term.Zero}}
	}
	return all
}

// stripe is the distance between a thread's stores, if neighbouring threads store neighbouring elements at several such.
func stripe(sources []source) (gap *term.Term) {
	for i, from := range sources {
		distance := elements(term.Sub(from.Offset, sources[0].Offset), from.Size)
		if i == 1 {
			gap = distance
		}
		if len(from.Loops) > 0 || len(distance.Vars()) > 0 || slope(from.Offset, term.Var(kernel.ThreadX)) != term.Int(from.Size) ||
			i > 0 && (gap == term.Zero || distance != normal(term.Mul(term.Int(i), gap))) {
			return nil
		}
	}
	return gap
}

// eitherOwner is the first thread if its store reaches the element, and else the second.
func eitherOwner(from source, first, second [6]*term.Term) (owner [6]*term.Term) {
	reaches := from.At(term.All(slices.Concat(lists.Filter(from.Guards, isKnown), from.Equations)...))
	for axis := range owner {
		if owner[axis] = first[axis]; first[axis] != second[axis] {
			owner[axis] = term.If(reaches, first[axis], second[axis])
		}
	}
	return owner
}

// hint gives each loop of a built ghost program guesses at invariants. The search drops those that fail.
func (s *search) hint(built *kernel.Kernel, o *ghostProgram, p *prepared) {
	for _, l := range s.loops {
		var guesses []*term.Term
		switch {
		case o.plan.Method == Added && o.plan.isFolded():
			guesses = s.flushes(l, o, p)
		case o.invariant != nil || o.plan.isFolded():
		case o.plan.Method == Stored && isChoice(p, o.plan.Result):
			guesses = s.candidates(l, o, p)
		case o.plan.Method == Stored:
			guesses = s.totals(l, o, p)
		case o.plan.Method == Moved:
			guesses = s.extremes(l, o, p)
		case o.plan.Method == Added:
			guesses = s.partialShares(l, o)
		}
		if s.stores(l, func(a int) bool { return a == o.watched().Allocation }) {
			guesses = append(guesses, s.progress(l, o, p)...)
		}
		if s.stores(l, func(int) bool { return true }) {
			guesses = append(guesses, s.cleanliness(o)...)
		}
		hints := slices.Clone(built.Blocks[l.Header].Invariants)
		for _, guess := range guesses {
			if hint := (kernel.Invariant{Condition: guess}); !guess.IsConst() && !slices.Contains(hints, hint) {
				hints = append(hints, hint)
			}
		}
		built.Blocks[l.Header].Invariants = hints
	}
}

func (s *search) stores(l *flow.Loop, into func(allocation int) bool) bool {
	return slices.ContainsFunc(l.Blocks, func(block int) bool {
		return slices.ContainsFunc(s.kernel.Blocks[block].Statements, func(statement kernel.Statement) bool {
			store, ok := statement.Instruction.(kernel.Store)
			if !ok {
				return false
			}
			allocation, fixed := store.Address.Allocation.Small()
			return !fixed || into(allocation)
		})
	})
}

// cleanliness guesses that a loop stores to none of the buffers whose barrier invariants it relies on.
func (s *search) cleanliness(o *ghostProgram) (guesses []*term.Term) {
	for _, p := range o.plan.Invariants {
		guesses = append(guesses, term.And(term.Not(term.Equal(o.the(dirty), term.Int(p.Buffer))), term.Not(term.Equal(o.the(dirty), term.Int(-1)))))
	}
	if len(guesses) > 0 {
		guesses = append(guesses, term.Or(term.Equal(o.the(dirty), term.Zero), term.Equal(o.the(dirty), term.Int(o.plan.Result.Allocation))))
	}
	return guesses
}

// progress guesses that the watched element is written in one iteration, and has its value from then on.
func (s *search) progress(l *flow.Loop, o *ghostProgram, p *prepared) []*term.Term {
	guesses := []*term.Term{term.Within(term.Zero, o.the(when), term.Add(o.nextRound(), term.One))}
	sources, fresh, right := s.sources(o.watched(), p), o.wrote(), withValue(o.claim, o.watched().final(), o.the(current))
	here := itself
	if o.invariant != nil {
		here = func(t *term.Term) *term.Term { return invariantAt(o.nextRound(), o.index, o.the(current), t) }
		sources, fresh, right = o.invariant.sources, term.Less(here(o.invariant.Since), o.the(when)), here(o.invariant.Says)
		guesses = append(guesses, term.Implies(term.And(o.wrote(), fresh), right))
	} else {
		guesses = append(guesses, term.Implies(fresh, right))
	}
	for _, from := range sources {
		depth := slices.Index(from.Loops, l.Header)
		if depth < 0 {
			continue
		}
		passed := from.passed(depth, func(wanted *term.Term) *term.Term { return here(asInvariant(wanted)) })
		guesses = append(guesses, term.Implies(term.And(o.inCharge(), passed), fresh), term.Implies(o.wrote(), term.And(o.inCharge(), passed)),
			term.Implies(term.And(o.inCharge(), passed), withValue(right, o.the(current), o.ownValue())))
	}
	return guesses
}

func itself(t *term.Term) *term.Term { return t }

// passed holds, at the head of the loop at a depth, once the iteration that reaches the element is over.
func (from source) passed(depth int, here func(*term.Term) *term.Term) *term.Term {
	passed := term.Zero
	for _, header := range slices.Backward(from.Loops[:depth+1]) {
		wanted, trips := here(from.At(prove.Trips(header))), prove.Trips(header)
		passed = term.Or(term.Less(wanted, trips), term.And(term.Equal(wanted, trips), passed))
	}
	return passed
}

// withValue is a claim about a value in place of an element. Floats with equal bits are equal, and that is easier.
func withValue(claim, element, value *term.Term) *term.Term {
	return claim.Rewrite(func(sub *term.Term) *term.Term {
		if sub.Is(term.OpOr) && sub.Args[0].Is(term.OpEqual) && sub.Args[1].Is(term.OpOr) && sub.Args[1].Args[0].Is(term.OpFloat) {
			return sub.Args[0]
		}
		return sub
	}).Replace(map[*term.Term]*term.Term{element: value})
}

// totals guesses that the owner's accumulator goes through a fold's partial results.
func (s *search) totals(l *flow.Loop, o *ghostProgram, p *prepared) (guesses []*term.Term) {
	now := s.concerns(l, o, p)
	for _, t := range p.tables {
		var running []*term.Term
		for _, local := range s.accumulators(l, t.ty) {
			running = append(running, term.Var(local))
		}
		if s.stores(l, func(a int) bool { return a == o.watched().Allocation }) {
			// The element itself may be the accumulator, or the loop may go on after it has stored one.
			trips := prove.Trips(l.Header)
			for _, total := range running {
				guesses = append(guesses, term.Implies(term.And(now, term.AtMost(trips, t.count())), term.Equal(total, t.entry(term.Add(t.low, trips)))))
			}
			if len(running) == 0 {
				running = append(running, o.the(current))
				guesses = append(guesses, term.Implies(now, term.Equal(o.the(when), o.nextRound())), term.Implies(o.wrote(), o.inCharge()))
			}
		}
		for _, total := range running {
			for _, done := range s.stepsDone(l) {
				index := term.Add(t.low, done)
				if done == prove.Trips(l.Header) {
					guesses = append(guesses, term.Implies(now, term.Equal(total, t.entry(index))))
					continue
				}
				// The last tile may be padded with terms that add nothing.
				guesses = append(guesses, term.Implies(term.And(now, term.AtMost(index, t.limit)), term.Equal(total, t.entry(index))),
					term.Implies(term.And(now, term.AtMost(t.limit, index)), term.Equal(total, t.entry(t.limit))))
			}
		}
	}
	return guesses
}

// concerns holds of the owner, in those iterations of the loops around l that store the element.
func (s *search) concerns(l *flow.Loop, o *ghostProgram, p *prepared) *term.Term {
	now := o.inCharge()
	for _, from := range s.sources(o.watched(), p) {
		for _, outer := range s.loops {
			if outer.Header != l.Header && outer.Contains[l.Header] && slices.Contains(from.Loops, outer.Header) {
				now = term.And(now, term.Equal(prove.Trips(outer.Header), from.At(prove.Trips(outer.Header))))
			}
		}
	}
	return now
}

// stepsDone guesses how many terms are added by the start of an iteration: one each time, or a
// tile's worth in each iteration of a loop with barriers.
func (s *search) stepsDone(l *flow.Loop) []*term.Term {
	var all []*term.Term
	for _, outer := range s.loops {
		for _, width := range s.tileWidths(outer) {
			switch tiles := term.Mul(prove.Trips(outer.Header), width); {
			case outer.Header == l.Header:
				all = append(all, tiles)
			case outer.Contains[l.Header]:
				all = append(all, term.Add(tiles, prove.Trips(l.Header)))
			}
		}
	}
	if len(all) == 0 {
		return []*term.Term{prove.Trips(l.Header)}
	}
	return all
}

// tileSteps sets apart the terms of a tile that the sum has, and unfolds its table by one of them.
func (s *search) tileSteps(g *prove.Guidance, o *ghostProgram, p *prepared) {
	for _, l := range s.loops {
		for _, t := range p.tables {
			for _, done := range s.stepsDone(l) {
				if l.Meets || done == prove.Trips(l.Header) || len(s.accumulators(l, t.ty)) == 0 || len(l.Blocks) < 2 {
					continue
				}
				index, body := term.Add(t.low, done), kernel.Site{Block: l.Blocks[1]}
				going, after := term.And(o.isOwner(), term.Less(index, t.limit)), t.entry(term.Add(index, term.One))
				g.Sure, g.Results, g.Splits[body] = true, append(g.Results, s.accumulators(l, t.ty)...), going
				g.Steps[body] = append(g.Steps[body], term.Implies(going, term.Equal(after, term.Wrap(t.ty, call(t.next, index)))),
					term.Implies(term.And(going, term.AtMost(t.limit, term.Add(index, term.One))), term.Equal(after, t.entry(t.limit))))
			}
		}
	}
}

// tileWidths lists by how many elements a staged read moves on in each iteration.
func (s *search) tileWidths(l *flow.Loop) (widths []*term.Term) {
	trips := prove.Trips(l.Header)
	for _, a := range s.accesses {
		if a.Value == nil || !isShared(s.kernel, a.Allocation) || !slices.Contains(a.Round.Vars(), trips.Index) {
			continue
		}
		a.Value.Walk(func(read *term.Term) {
			if read.Is(term.OpInitial) {
				offset := prove.Idealised(read.Args[0])
				step := elements(term.Sub(offset.Replace(bindings{trips: term.Add(trips, term.One)}), offset), read.Op.Type.Size())
				if step.IsTrue() && !slices.Contains(widths, step) {
					widths = append(widths, step)
				}
			}
		})
	}
	return widths
}

// accumulators lists the locals of a type that a loop computes from memory and from their own values.
func (s *search) accumulators(l *flow.Loop, ty term.Type) (all []int) {
	loaded, uses := flow.Set{}, map[int][]int{}
	for _, block := range l.Blocks {
		for _, statement := range s.kernel.Blocks[block].Statements {
			switch in := statement.Instruction.(type) {
			case kernel.Load:
				loaded[in.Target] = true
			case kernel.Assign:
				uses[in.Target] = append(uses[in.Target], in.Value.Vars()...)
			case kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
			}
		}
	}
	for local := kernel.FirstLocal; local < kernel.FirstLocal+len(s.kernel.Locals); local++ {
		reached := flow.Edges(uses).Reach(uses[local]...)
		if s.kernel.Type(local) == ty && slices.Contains(reached, local) && loaded.HasAny(reached) {
			all = append(all, local)
		}
	}
	return all
}
