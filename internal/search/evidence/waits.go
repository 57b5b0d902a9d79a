package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/waits"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
)

// Waits is a Coq [WaitProof.waiting_argument].
func Waits(p *waits.Proof) coq.Term {
	loops := coq.ListOf(p.Loops, func(blocks []int) coq.Term { return coq.ListOf(blocks, coq.Nat) })
	return coq.App("WaitProof.WaitingArgument", loops, coq.Lines(coq.Map(p.Waits, waitProof)...))
}

// waitProof is a Coq [wait_proof].
func waitProof(w *waits.Wait) coq.Term {
	wait := coq.App("WaitCheck.Wait", coq.Nat(w.Head), coq.ListOf(w.Latches, coq.Nat),
		emit.Term(w.Progress), emit.Term(w.Level), emit.Term(w.Offset), emit.Term(w.Key), emit.Term(w.Major), emit.Term(w.Minor),
		coq.Int(w.Buffer), emit.Name(w.Type), coq.Int(w.Opening),
		emit.Term(w.Given), emit.Term(w.Stuck), emit.Term(w.Spinner), emit.Term(w.StartValue), terms(w.Leader[:]), word(w.Relay), obligation(w))
	return coq.App("WaitCheck.WaitProof", wait, Outline(w.AsWaiter), Outline(w.AsSignaller))
}

func obligation(w *waits.Wait) coq.Term {
	switch w.Obligation {
	case waits.Arrivals:
		return coq.App("WaitCheck.Arrivals", emit.Term(w.Step), team(w.Members))
	case waits.Turns:
		return coq.App("WaitCheck.Turns", team(w.Members))
	case waits.Tickets:
		return coq.App("WaitCheck.Tickets", coq.Int(w.Dispenser), emit.Term(w.DispenserAt), team(w.Members))
	case waits.Draining:
		return coq.App("WaitCheck.Draining", emit.Term(w.Step))
	case waits.Tiles:
		return coq.App("WaitCheck.Tiles", word(w.Counter), emit.Term(w.Tile), terms(w.Owner[:]))
	case waits.LastWrite:
	}
	return coq.App("WaitCheck.LastWrite", emit.Term(w.View), terms(w.Owner[:]))
}

func team(r waits.Team) coq.Term {
	return coq.App("WaitCheck.Team", emit.Term(r.Number), emit.Term(r.Count), terms(r.At[:]), emit.Term(r.Fewest), emit.Term(r.Most))
}

func word(x waits.Word) coq.Term {
	return coq.App("WaitCheck.Word", coq.Int(x.Buffer), coq.Int(x.Offset), emit.Name(x.Type))
}
