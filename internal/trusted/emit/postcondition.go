package emit

import (
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The names of a kernel's postconditions, of the evidence on them, and of the theorems.
const (
	PostconditionsName coq.Ident = "the_postconditions"
	PlansName          coq.Ident = "the_plans"
	CounterexampleName coq.Ident = "the_counterexample"

	EnsuresProof      = "ensures_holds"
	EnsuresRefutation = "ensures_refuted"
)

// Ensures names the theorem about a kernel's postconditions. It is empty if there is none.
type Ensures string

func (e Ensures) require(file *coq.File) {
	switch e {
	case EnsuresProof:
		file.Command("From Cuq Require Import Arith Checker.\nFrom Cuq Require Postcondition PlanProof.\n")
	case EnsuresRefutation:
		file.Command("From Cuq Require Postcondition Ending.\n")
	}
}

func (e Ensures) state(file *coq.File) {
	subject := []coq.Term{KernelName, ContractName, PostconditionsName}
	switch e {
	case EnsuresProof:
		file.Theorem(EnsuresProof, isEnsured(), apply("PlanProof.check_plans_sound", append(subject, PlansName)...), ByComputation)
	case EnsuresRefutation:
		file.Theorem(EnsuresRefutation, coq.App("not", isEnsured()),
			apply("Ending.check_counterexample_sound", append(subject, CounterexampleName)...), ByComputation)
	}
}

func isEnsured() coq.Term {
	return coq.App("Postcondition.ensures", KernelName, ContractName, PostconditionsName)
}

// DefinePostconditions defines [PostconditionsName], in a file that requires Postcondition. No proof covers it.
func DefinePostconditions(file *coq.File, all []kernel.Postcondition) {
	file.Define(PostconditionsName, coq.App("list", coq.Ident("Postcondition.postcondition")), coq.Lines(coq.Map(all, func(p kernel.Postcondition) coq.Term {
		body := coq.App("Postcondition.Claim", expression(p.Claim))
		for _, binder := range slices.Backward(p.Binders) {
			body = coq.App("Postcondition.Every", coq.Positive(binder.Var), Term(binder.Low), Term(binder.Limit), body)
		}
		return coq.Above(p.Text, body)
	})...))
}

func expression(e kernel.Expression) coq.Term {
	rest := coq.App("Postcondition.Value", Term(e.Value))
	for _, f := range slices.Backward(e.Folds) {
		rest = coq.App("Postcondition.Fold", coq.Positive(f.Total), coq.Positive(f.Index), Name(f.Type), Term(f.Low), Term(f.Limit), expression(f.Next), rest)
	}
	return rest
}
