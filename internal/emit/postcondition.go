package emit

import (
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/spec"
	"github.com/cuq-verifier/cuq/internal/term"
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

// DefineCounterexample defines [CounterexampleName].
func DefineCounterexample(file *coq.File, c kernel.Counterexample) {
	run := Witness(kernel.Witness{Launch: c.Launch, Schedule: c.Schedule})
	file.Define(CounterexampleName, coq.Ident("Ending.counterexample"), coq.App("Ending.Counterexample", run, coq.Nat(c.Broken), coq.ListOf(c.At, coq.Z)))
}

// DefinePlans defines [PlansName].
func DefinePlans(file *coq.File, plans []*spec.Plan) {
	file.Define(PlansName, coq.App("list", coq.Ident("Plan.plan")), coq.Lines(coq.Map(plans, plan)...))
}

func terms(all []*term.Term) coq.Term { return coq.ListOf(all, Term) }

func plan(p *spec.Plan) coq.Term {
	invariants := coq.ListOf(p.Invariants, func(q spec.BarrierInvariant) coq.Term {
		return coq.App("GhostProgram.BarrierInvariant", coq.Int(q.Buffer), Name(q.Type), Term(q.Says), Term(q.Since), terms(q.Writer[:]))
	})
	proofs := coq.Map(p.Proofs, func(m spec.GhostProof) coq.Term {
		return coq.App("Plan.GhostProof", coq.ListOf(m.Lemmas, terms), Outline(m.Outline))
	})
	return coq.App("Plan.Plan", coq.App("Scope.Frontier", coq.Positive(p.Free.Input), coq.Int(p.Free.Allocation)),
		coq.App("GhostProgram.Setting", coq.ListOf(p.ReadOnly, coq.Int[int]), invariants, coq.Bool(p.Recalls), coq.Bool(p.Exclusive)), terms(p.Strides),
		coq.Int(p.Result.Allocation), Name(p.Result.Type), Term(p.Result.Offset), method(p), coq.Lines(proofs...))
}

func method(p *spec.Plan) coq.Term {
	switch s := p.Sharing; p.Method {
	case spec.Moved:
		return coq.App("Plan.Moved", coq.Ident("GhostProgram."+p.Trend.String()), coq.Bool(p.ByLatest), terms(p.Owner[:]))
	case spec.Added:
		sharing := coq.App("Sharing.Sharing", Term(s.First), Term(s.Limit), Term(s.Value), Term(s.Running),
			Term(s.Gives), Term(s.Steps), Term(s.Item), Term(s.StepValue), terms(s.Taker[:]), Term(s.TakerStep))
		return coq.App("Plan.Added", sharing, coq.Lines(coq.Map(s.Outlines, Outline)...))
	default:
		return coq.App("Plan.Stored", terms(p.Owner[:]))
	}
}
