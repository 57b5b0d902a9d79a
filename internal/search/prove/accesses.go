package prove

import (
	"context"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Trips stands, in a block's hints, for the iterations so far of the loop with this header.
func Trips(header int) *term.Term { return term.Var(-1 - header) }

// Access is a guess at a load or a store, as if wide integers never wrapped. Its terms are over
// the thread's position, [Trips], and symbols for whatever else is not known.
type Access struct {
	Allocation, Size int
	Offset           *term.Term
	// Value is nil for a load. It reads global memory as the launch leaves it.
	Value *term.Term
	// Round counts the barriers before it.
	Round *term.Term
	// Guards hold where it happens, and Loops are the headers of those around it, outermost first.
	Guards []*term.Term
	Loops  []int
	Span   kernel.Span
}

// Accesses runs one thread symbolically, and lists what it does to writable memory, loops unrolled
// as a proof unrolls them. If it is to keep fills, that leaves out the loops that only fill shared memory.
func Accesses(ctx context.Context, k *kernel.Kernel, keepFills bool, rolled ...int) []Access {
	shown := showingValues(k)
	s := newSearch(ctx, shown, nil)
	e := s.explorer(strategy{keepsFills: keepFills, listsAccesses: true}, outline.Plan{})
	e.Rolled = rolled
	root := e.explore()
	if e.stopped() {
		return nil
	}
	all := e.accessesBelow(root, map[*term.Term]*term.Term{}, nil)
	return slices.DeleteFunc(all, func(a Access) bool { return a.Round == nil })
}

// showingValues adds, ahead of each store, one whose offset is the value.
func showingValues(k *kernel.Kernel) *kernel.Kernel {
	shown := *k
	shown.Blocks = slices.Clone(k.Blocks)
	shown.Allocations = append(slices.Clip(k.Allocations), kernel.Allocation{Base: term.Zero, Extent: term.Pow2(term.Int(256))})
	for i, block := range k.Blocks {
		var code []kernel.Statement
		for _, s := range block.Statements {
			switch in := s.Instruction.(type) {
			case kernel.Store:
				at := kernel.Address{Allocation: term.Int(len(shown.Allocations)), Offset: in.Value, Align: 1}
				code = append(code, kernel.Statement{Instruction: kernel.Store{Type: term.U8, Address: at, Value: term.Zero}})
			case kernel.Load:
				if a, fixed := in.Address.Allocation.Small(); fixed && a > 0 && a <= len(k.Allocations) && k.Allocations[a-1].Space == kernel.Global {
					s.Instruction = kernel.Assign{Target: in.Target, Value: term.Initial(a, k.Type(in.Target), in.Address.Offset)}
				}
			case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Update, kernel.Fence, kernel.Meet:
			}
			code = append(code, s)
		}
		shown.Blocks[i].Statements = code
	}
	return &shown
}

// accessesBelow goes through the script in the order in which a thread does.
func (e *explorer) accessesBelow(n *node, trips map[*term.Term]*term.Term, loops []int) (all []Access) {
	plain := func(t *term.Term) *term.Term { return idealised(t).Replace(trips) }
	var value *term.Term
	for _, s := range n.summaries {
		if s.Touch == nil {
			continue
		}
		if s.Touch.Allocation == len(e.Kernel.Allocations) {
			value = s.Touch.Offset.Replace(trips)
			continue
		}
		a := Access{Allocation: s.Touch.Allocation, Size: s.Touch.Size, Offset: plain(s.Touch.Offset), Value: value, Span: s.Span}
		if count := s.Ghosts[outline.Count(outline.OfBlock)]; count != nil {
			a.Round = normal(plain(count))
		}
		for _, fact := range s.Path {
			if fact.Origin == outline.Condition {
				a.Guards = lists.AppendNew(a.Guards, conjuncts(plain(fact.Term))...)
			}
		}
		a.Loops = lists.Filter(loops, func(header int) bool {
			return slices.Contains(term.And(term.Equal(a.Offset, term.Var(1)), term.Equal(orZero(a.Round), term.Var(1))).Vars(), Trips(header).Index)
		})
		all, value = append(all, a), nil
	}
	for _, child := range n.children {
		inner := loops
		for _, label := range n.script.Labels {
			j := label.CutPoint
			if meaning, noted := e.meanings[j.FirstSymbol]; label.Body == &child.script && e.loops[j.Block] != nil && noted && meaning == nil && j.Arity > 0 {
				trips[term.Var(j.FirstSymbol)], inner = Trips(j.Block), lists.AppendNew(slices.Clip(loops), j.Block)
			}
		}
		all = append(all, e.accessesBelow(child, trips, inner)...)
	}
	return all
}

func orZero(t *term.Term) *term.Term {
	if t == nil {
		return term.Zero
	}
	return t
}

// Solver guesses values for unknown variables from equations, each a number whose digits they are.
type Solver struct {
	inverse
	// Equations are those that it has been given, and then those that put a quotient and its remainder together.
	Equations []*term.Term
}

// NewSolver starts with what the guards of an access say. It solves for the first axes of the
// thread's position, and for all [Trips].
func NewSolver(a Access, axes int) *Solver {
	s := &Solver{inverse: inverse{unknown: func(symbol int) bool { return symbol <= axes }, values: map[*term.Term]*term.Term{}}}
	for _, guard := range a.Guards {
		if guard.Is(term.OpEqual) && !has(guard, func(sub *term.Term) bool { return sub.Is(term.OpMod) || sub.Is(term.OpBitAnd) }) && len(s.digits(term.Sub(guard.Args[0], guard.Args[1])).places) == 1 {
			s.Equate(term.Sub(guard.Args[0], guard.Args[1]), term.Zero)
		}
	}
	return s
}

// Equate solves t = target, where target has no unknowns.
func (s *Solver) Equate(t, target *term.Term) {
	defer s.descendFrom(len(s.order))
	s.split(t, target)
}

// split finds the digits of t, and leaves their operands to [Solver.descendFrom].
func (s *Solver) split(t, target *term.Term) {
	s.Equations = append(s.Equations, term.Equal(t, target))
	s.solve(t, target, 1)
}

func (s *Solver) descendFrom(first int) {
	for i := first; i < len(s.order); i++ {
		digit := s.order[i]
		if a, b := digit.Args[0], digit.Args[1]; digit.Is(term.OpDiv) && s.values[term.Mod(a, b)] != nil {
			s.Equations = append(s.Equations, term.Equal(a, term.Add(term.Mul(s.values[digit], b), s.values[term.Mod(a, b)])))
		}
		s.descend(digit)
	}
}

// Match is [Solver.Equate] for a target that is itself a number with some of these digits, as
// `row * pitch + column` is. It pairs the parts of equal weight, which spares a proof the division.
func (s *Solver) Match(t, target *term.Term, digits []*term.Term) {
	defer s.descendFrom(len(s.order)) // a quotient and its remainder may be two parts
	weights := map[*term.Term]arith.Monomial{}
	for _, m := range arith.Normalize(target).Monomials() {
		for _, digit := range digits {
			if weight, ok := quotient(m, arith.Monomial{Coefficient: big.NewInt(1), Atoms: []*term.Term{digit}}); ok {
				weights[digit] = weight
			}
		}
	}
	digits = lists.Filter(digits, func(digit *term.Term) bool { return weights[digit].Coefficient != nil })
	slices.SortStableFunc(digits, func(a, b *term.Term) int { return typical(weights[b].Term()).CmpAbs(typical(weights[a].Term())) })
	for _, digit := range digits {
		if part, rest := multiples(t, weights[digit]); mentions(part, s.unknown) {
			wanted, others := multiples(target, weights[digit])
			s.split(part, wanted)
			t, target = rest, others
		}
	}
	if mentions(t, s.unknown) {
		s.split(t, target)
	}
}

// multiples writes t as part * weight + rest, leaving a constant in the rest unless weight divides it.
func multiples(t *term.Term, weight arith.Monomial) (part, rest *term.Term) {
	polynomial := arith.Normalize(t)
	part, rest = term.Zero, term.Zero
	for _, m := range append(polynomial.Monomials(), arith.Monomial{Coefficient: polynomial.Constant()}) {
		if q, ok := quotient(m, weight); ok {
			part = term.Add(part, product(q))
		} else {
			rest = term.Add(rest, product(m))
		}
	}
	return normal(part), normal(rest)
}

func product(m arith.Monomial) *term.Term {
	t := term.Const(m.Coefficient)
	for _, atom := range m.Atoms {
		t = term.Mul(t, atom)
	}
	return t
}

func quotient(m, by arith.Monomial) (arith.Monomial, bool) {
	coefficient, remainder := new(big.Int).QuoRem(m.Coefficient, by.Coefficient, new(big.Int))
	atoms := slices.Clone(m.Atoms)
	for _, atom := range by.Atoms {
		i := slices.Index(atoms, atom)
		if i < 0 {
			return m, false
		}
		atoms = slices.Delete(atoms, i, i+1)
	}
	return arith.Monomial{Coefficient: coefficient, Atoms: atoms}, remainder.Sign() == 0
}

// Telescope writes each middle digit as a difference of two quotients, so that neighbouring digits add up to one.
func (s *Solver) Telescope() {
	for unknown, value := range s.values {
		s.values[unknown] = value.Rewrite(func(t *term.Term) *term.Term {
			low, unit := t.Args[0], t.Args[1]
			if !t.Is(term.OpDiv) && !t.Is(term.OpMod) || !low.Is(term.OpMod) || !unit.IsConst() || term.Mod(low.Args[1], unit) != term.Zero {
				return t
			}
			whole := term.Apply(t.Op, low.Args[0], unit)
			if t.Is(term.OpMod) {
				return whole
			}
			return term.Sub(whole, term.Mul(term.Div(low.Args[1], unit), term.Div(low.Args[0], low.Args[1])))
		})
	}
}

// IsIrregular reports whether t has masks, swizzles or the like.
func IsIrregular(t *term.Term) bool { return isIrregular(t) }

// At is t at the values found, with zero for each unknown that has none.
func (s *Solver) At(t *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if leaf.Kind != term.KindVar || !s.unknown(leaf.Index) {
			return nil
		}
		return orZero(s.values[leaf])
	})
}

// Idealised is t as if wide integers never wrapped.
func Idealised(t *term.Term) *term.Term { return idealised(t) }
