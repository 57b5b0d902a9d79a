package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/spec"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Counterexample is c as a Coq [counterexample].
func Counterexample(c kernel.Counterexample) coq.Term {
	run := Witness(kernel.Witness{Launch: c.Launch, Schedule: c.Schedule})
	return coq.App("Ending.Counterexample", run, coq.Nat(c.Broken), coq.ListOf(c.At, coq.Z))
}

// Plans is a Coq list of [plan].
func Plans(plans []*spec.Plan) coq.Term { return coq.Lines(coq.Map(plans, plan)...) }

func terms(all []*term.Term) coq.Term { return coq.ListOf(all, emit.Term) }

func plan(p *spec.Plan) coq.Term {
	invariants := coq.ListOf(p.Invariants, func(q spec.BarrierInvariant) coq.Term {
		return coq.App("GhostProgram.BarrierInvariant", coq.Int(q.Buffer), emit.Name(q.Type), emit.Term(q.Says), emit.Term(q.Since), terms(q.Writer[:]))
	})
	setting := coq.App("GhostProgram.Setting", coq.ListOf(p.ReadOnly, coq.Int[int]), invariants, coq.Bool(p.Exclusive), coq.Ident("GhostProgram.no_remarks"))
	return coq.App("Plan.Plan", coq.App("Scope.Frontier", coq.Positive(p.Free.Input), coq.Int(p.Free.Allocation)), setting, layout(p), cooperation(p),
		coq.Int(p.Result.Allocation), emit.Name(p.Result.Type), emit.Term(p.Result.Offset), method(p), coq.Lines(coq.Map(p.Proofs, Outline)...))
}

func layout(p *spec.Plan) coq.Term {
	switch p.Layout {
	case spec.InRuns:
		return coq.App("Preparation.InRuns", emit.Term(p.Measure))
	case spec.InLanes:
		return coq.App("Preparation.InLanes", emit.Term(p.Measure))
	default:
		return coq.Ident("Preparation.Undivided")
	}
}

func cooperation(p *spec.Plan) coq.Term {
	switch y := p.Tally; {
	case p.Network != nil:
		return coq.App("Plan.ByNetwork", foldingNetwork(p.Network), Outline(p.Feeding))
	case y != nil:
		tally := coq.App("Tally.Tally", coq.Int(y.Bin.Allocation), emit.Name(y.Bin.Type), emit.Term(y.Bin.Offset),
			coq.Int(y.Opens), coq.Int(y.Closes), emit.Term(y.Counting), emit.Term(y.Before))
		return coq.App("Plan.ByTally", tally, Outline(p.Feeding))
	default:
		return coq.Ident("Plan.Apart")
	}
}

func method(p *spec.Plan) coq.Term {
	switch s := p.Sharing; p.Method {
	case spec.Moved:
		return coq.App("Plan.Moved", coq.Ident("GhostProgram."+p.Trend.String()), coq.Bool(p.ByLatest), terms(p.Owner[:]))
	case spec.Added:
		sharing := coq.App("Sharing.Sharing", emit.Term(s.First), emit.Term(s.Limit), emit.Term(s.Value), emit.Term(s.Running),
			emit.Term(s.Gives), emit.Term(s.Steps), emit.Term(s.Item), emit.Term(s.StepValue), terms(s.Taker[:]), emit.Term(s.TakerStep))
		return coq.App("Plan.Added", sharing, coq.Lines(coq.Map(s.Outlines, Outline)...))
	default:
		return coq.App("Plan.Stored", terms(p.Owner[:]))
	}
}
