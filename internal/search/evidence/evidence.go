// Package evidence writes what the searches find as Coq data, for package judge.
//
// Nothing here is trusted: a misprinted certificate or witness only fails its check.
package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
)

// OpenGoal is a goal that an outline cites without a proof, as a Coq [open_goal].
func OpenGoal(goal prove.OpenGoal) coq.Term {
	return coq.App("Goals.OpenGoalUnder", coq.ListOf(goal.Premises, emit.Clause), coq.ListOf(goal.Symbols, coq.Positive), terms(goal.Givens), emit.Term(goal.Wanted))
}

// Excess shows that no launch fits. The proof's hypotheses are the hardware's limits and then the contract's clauses.
func Excess(proof *arith.Proof) coq.Term {
	return coq.App("Fitting.Excess", coq.ListOf(proof.Uses, coq.Nat), proof.Certificate.Coq(emit.Term))
}
