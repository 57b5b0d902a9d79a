package sites

import (
	"context"
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/host/site"
	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Breach is a run of the host that breaks a demand.
type Breach struct {
	Visit  *site.Case
	Demand int
	goal   site.Goal
	values []*big.Int
}

// inputBits are the sizes of input to try, so that a witness is small.
var inputBits = []int{2, 6, 12, 24, 34}

// Find returns nil if it finds none.
func Find(ctx context.Context, visit *site.Case, demand int, solver smt.Solver) *Breach {
	b := &Breach{Visit: visit, Demand: demand, goal: visit.Exact(demand)}
	facts := append(slices.Clone(b.goal.Facts), term.Not(b.goal.Demands[0]))
	if slices.Contains(facts, term.Zero) {
		return nil
	}
	for _, n := range []int64{1, 3} {
		if b.try(facts, b.drawn(func() int64 { return n })) {
			return b
		}
	}
	if solver == "" {
		return b.sample(ctx, facts)
	}
	if found, err := b.solve(ctx, solver, facts, 0); errors.Is(err, smt.ErrUnsatisfiable) {
		return nil
	} else if found && len(b.Inputs()) == 0 {
		return b
	}
	for _, bits := range inputBits {
		if found, _ := b.solve(ctx, solver, facts, bits); found {
			break
		}
	}
	if b.values == nil {
		return b.sample(ctx, facts)
	}
	return b
}

// telling are the sizes at which hosts tend to go wrong.
var telling = []int64{0, 1, 2, 3, 17, 256, 257, 1024, 1<<31 + 1, 1<<32 + 1}

// sample is for products and quotients, on which the solver may give up.
func (b *Breach) sample(ctx context.Context, facts []*term.Term) *Breach {
	const tries = 2000
	random := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < tries && ctx.Err() == nil; i++ {
		if b.try(facts, b.drawn(func() int64 { return telling[random.IntN(len(telling))] })) {
			return b
		}
	}
	return nil
}

func (b *Breach) symbol(i int) store.Symbol { return b.Visit.World.Symbols[b.goal.Symbols[i].Index-1] }

// drawn gives each input a value, and keeps the addresses far apart.
func (b *Breach) drawn(next func() int64) (values []*big.Int) {
	for i := range b.goal.Symbols {
		if symbol := b.symbol(i); symbol.Name == "" {
			values = append(values, symbol.Range.Clamp(big.NewInt(int64(i+1)<<32)))
		} else {
			values = append(values, symbol.Range.Clamp(big.NewInt(next())))
		}
	}
	return values
}

// try keeps some values if the facts hold of them.
func (b *Breach) try(facts []*term.Term, values []*big.Int) bool {
	constants := map[*term.Term]*term.Term{}
	for i, value := range values {
		constants[term.Var(i+1)] = term.Const(value)
	}
	if slices.ContainsFunc(facts, func(fact *term.Term) bool { return !b.Visit.World.Simplify(fact.Replace(constants)).IsTrue() }) {
		return false
	}
	b.values = values
	return true
}

// solve keeps the inputs below 2^bits, unless that is zero.
func (b *Breach) solve(ctx context.Context, solver smt.Solver, facts []*term.Term, bits int) (bool, error) {
	var question, wanted []*term.Term
	for _, fact := range facts {
		question = append(question, fact.Rewrite(spellOut))
	}
	for i := range b.goal.Symbols {
		wanted = append(wanted, term.Var(i+1))
		if limit, symbol := term.Pow2(term.Int(bits)), b.symbol(i); bits > 0 && symbol.Name != "" && symbol.Source == store.Chosen {
			question = append(question, term.Within(term.Sub(term.Zero, limit), wanted[i], limit))
		}
	}
	model, err := solver.Solve(ctx, question, wanted)
	if err != nil {
		return false, err
	}
	values := make([]*big.Int, len(wanted))
	for i, symbol := range wanted {
		values[i] = model[symbol]
	}
	return b.try(facts, values), nil
}

// spellOut defines the length in bits, of which the solver knows nothing.
func spellOut(t *term.Term) *term.Term {
	if !t.Is(term.OpBitLength) {
		return t
	}
	length := term.Int(64)
	for bits := 63; bits >= 0; bits-- {
		length = term.If(term.Less(t.Args[0], term.Pow2(term.Int(bits))), term.Int(bits), length)
	}
	return length
}

// Evidence is the values as Coq data.
func (b *Breach) Evidence() coq.Term { return coq.ListOf(b.values, coq.Z) }

// Input is a number that the caller of the host's function chooses.
type Input struct {
	Name  string
	Value *big.Int
}

// Inputs lists those that matter, in the order in which the host reads them.
func (b *Breach) Inputs() (all []Input) {
	for index, symbol := range b.Visit.World.Symbols {
		if i := slices.Index(b.goal.Symbols, term.Var(index+1)); i >= 0 && symbol.Source == store.Chosen && symbol.Name != "" {
			all = append(all, Input{symbol.Name, b.values[i]})
		}
	}
	return all
}

// Value is that of one of the visit's terms in this run, or nil if the run does not fix it.
func (b *Breach) Value(t *term.Term) *big.Int {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		switch i, source := slices.Index(b.goal.Symbols, leaf), b.Visit.World.Symbols[leaf.Index-1].Source; {
		case source == store.Failure:
			return term.Zero
		case source == store.Chosen && i >= 0:
			return term.Const(b.values[i])
		}
		return nil
	}).Value
}
