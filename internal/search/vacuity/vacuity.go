// Package vacuity finds the parts of a kernel and its contract that a proof would say nothing
// about. Start with [Check].
//
// It reports only what the search for proofs can show, and Coq checks none of it. So it can turn a
// proof into an error, and never makes one.
package vacuity

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Report is empty for a contract that leaves the kernel all its work.
type Report struct {
	// Dead lists the accesses that the preconditions in DeadBecause keep every launch from reaching.
	Dead        []prove.SourceAccess
	DeadBecause []kernel.Clause
	// StoresNothing is set if the kernel has stores, and they keep every launch from all of them.
	StoresNothing bool
	// Empty is a postcondition whose range is empty in every launch, given EmptyBecause.
	Empty        *kernel.Postcondition
	EmptyBecause []kernel.Clause
	// Cut lists the upper bounds that the hardware's limits keep every launch below.
	Cut []kernel.Clause
}

// IsError reports whether a proof under the contract would be about nothing.
func (r Report) IsError() bool { return r.StoresNothing || r.Empty != nil }

// Check costs a few short runs where those reach every access.
func Check(ctx context.Context, k *kernel.Kernel) Report {
	var r Report
	for _, p := range k.Contract.Ensures {
		if isEmpty := func(k *kernel.Kernel) bool { return hasEmptyRange(ctx, k, p) }; r.Empty == nil && isEmpty(k) {
			r.Empty, r.EmptyBecause = &p, blame(k, isEmpty)
		}
	}
	if written := writtenClauses(k); len(written) > 0 {
		r.findDead(ctx, k)
		r.Cut = lists.Filter(written, func(c kernel.Clause) bool { return isCut(ctx, k, c) })
	}
	return r
}

func (r *Report) findDead(ctx context.Context, k *kernel.Kernel) {
	all := accessesOf(k)
	dead := unreachable(ctx, k, all)
	stores := lists.Filter(all, func(a prove.SourceAccess) bool { return a.Writes })
	noStore := len(stores) > 0 && len(without(stores, dead)) == 0
	if noStore {
		dead = stores
	}
	// What the code itself never reaches is not the contract's doing. Without the contract the prover has every
	// path to walk, so it is spared where a run already shows the contract's part.
	if r.Dead = dead; len(dead) > 0 && !reachesAny(ctx, keeping(k, nil), dead) {
		r.Dead = without(dead, prove.Unreachable(ctx, keeping(k, nil), dead))
	}
	if len(r.Dead) == 0 {
		return
	}
	r.StoresNothing = noStore
	r.DeadBecause = blame(k, func(k *kernel.Kernel) bool {
		return !reachesAny(ctx, k, r.Dead) && len(prove.Unreachable(ctx, k, r.Dead)) == len(r.Dead)
	})
}

// reachesAny reports whether a sampled launch makes one of the accesses.
func reachesAny(ctx context.Context, k *kernel.Kernel, accesses []prove.SourceAccess) (reached bool) {
	refute.Cover(ctx, k, func(s kernel.Statement) bool {
		access, _ := prove.AccessOf(s)
		reached = reached || slices.Contains(accesses, access)
		return reached
	})
	return reached
}

func accessesOf(k *kernel.Kernel) []prove.SourceAccess {
	var all []prove.SourceAccess
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if access, ok := prove.AccessOf(statement); ok {
				all = lists.AppendNew(all, access)
			}
		}
	}
	return all
}

// unreachable asks the prover only about the accesses that sampled launches miss.
func unreachable(ctx context.Context, k *kernel.Kernel, accesses []prove.SourceAccess) []prove.SourceAccess {
	if len(accesses) > 0 {
		refute.Cover(ctx, k, func(s kernel.Statement) bool {
			access, _ := prove.AccessOf(s)
			accesses = without(accesses, []prove.SourceAccess{access})
			return len(accesses) == 0
		})
	}
	if len(accesses) == 0 {
		return nil
	}
	return prove.Unreachable(ctx, k, accesses)
}

func without(all, some []prove.SourceAccess) []prove.SourceAccess {
	return lists.Filter(all, func(a prove.SourceAccess) bool { return !slices.Contains(some, a) })
}

func hasEmptyRange(ctx context.Context, k *kernel.Kernel, p kernel.Postcondition) bool {
	facts := prove.Consequences(k)
	for _, b := range p.Binders {
		facts = append(facts, term.Within(b.Low, term.Var(b.Var), b.Limit))
	}
	return len(p.Binders) > 0 && areContradictory(ctx, facts) || hasEmptyFold(ctx, facts, p.Claim)
}

// hasEmptyFold looks at the sums, and at the quantifiers that do not stand in front.
func hasEmptyFold(ctx context.Context, outer []*term.Term, e kernel.Expression) bool {
	return slices.ContainsFunc(e.Folds, func(f kernel.Fold) bool {
		facts := append(slices.Clip(outer), term.Within(f.Low, term.Var(f.Index), f.Limit))
		// To write a sum from a bound to itself is to say something of the empty sum.
		isMeant := f.Low == f.Limit && f.Type != term.Bool
		return !isMeant && (areContradictory(ctx, facts) || hasEmptyFold(ctx, facts, f.Next))
	})
}

func areContradictory(ctx context.Context, facts []*term.Term) bool {
	return arith.Prove(ctx, facts, term.Zero, arith.Normal) != nil
}

// isCut reports whether a clause gives a number as an upper bound that only the hardware's limits put out of reach.
func isCut(ctx context.Context, k *kernel.Kernel, c kernel.Clause) bool {
	bounded, most := c.Body.Args[0], c.Body.Args[1]
	if len(c.Binders) > 0 || !c.Body.Is(term.OpAtMost) && !c.Body.Is(term.OpLess) || !most.IsConst() {
		return false
	}
	if c.Body.Is(term.OpLess) {
		most = term.Sub(most, term.One)
	}
	facts, short := prove.Consequences(k), term.Less(bounded, most)
	if arith.Prove(ctx, facts, short, arith.Quick) == nil {
		return false
	}
	unlimited := lists.Filter(facts, func(fact *term.Term) bool { return !slices.Contains(kernel.Limits, fact) })
	for size := kernel.BlockDimX; size <= kernel.GridDimZ; size++ {
		unlimited = append(unlimited, term.AtMost(term.One, term.Input(size)))
	}
	return arith.Prove(ctx, unlimited, short, arith.Normal) == nil
}

func isWritten(c kernel.Clause) bool { return c.Span != kernel.Span{} }

func writtenClauses(k *kernel.Kernel) []kernel.Clause {
	return lists.Filter(k.Contract.Requires, isWritten)
}

// keeping is the kernel under its implicit assumptions and these written clauses.
func keeping(k *kernel.Kernel, written []kernel.Clause) *kernel.Kernel {
	other := *k
	other.Contract.Requires = append(lists.Filter(k.Contract.Requires, func(c kernel.Clause) bool { return !isWritten(c) }), written...)
	return &other
}

// blame drops each written clause that a finding does not need.
func blame(k *kernel.Kernel, stands func(*kernel.Kernel) bool) []kernel.Clause {
	clauses := writtenClauses(k)
	for i := len(clauses) - 1; i >= 0; i-- {
		if rest := slices.Concat(clauses[:i], clauses[i+1:]); stands(keeping(k, rest)) {
			clauses = rest
		}
	}
	return clauses
}
