package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func protocol(p *outline.Protocol) coq.Term {
	return coq.App("Protocol.Protocol", cells(p.Cells), discipline(p), coq.ListOf(p.Guards, coq.Int[int]), coq.Bool(p.Confined),
		leaderAcquire(p.LeaderAcquire))
}

func cells(c outline.Cells) coq.Term {
	var closing coq.Term = coq.None
	if c.Closing != nil {
		closing = coq.Some(emit.Term(c.Closing))
	}
	return coq.App("Protocol.Cells", coq.Int(c.Allocation), coq.Z(c.First), coq.Z(c.Spacing), emit.Name(c.Type), emit.Term(c.Start), coq.Int(c.Opening),
		coq.ListOf(c.Home[:], emit.Term), closing)
}

func discipline(p *outline.Protocol) coq.Term {
	var fields []coq.Term
	switch p.Rule {
	case kernel.Flag:
		fields = []coq.Term{emit.Term(p.Test), coq.ListOf(p.Thread[:], emit.Term), coq.Nat(p.Barriers)}
	case kernel.SpinLock, kernel.Claim:
		fields = []coq.Term{emit.Term(p.Test)}
	case kernel.Turns:
		fields = []coq.Term{coq.ListOf(p.Thread[:], emit.Term)}
	case kernel.TicketLock:
		fields = []coq.Term{cells(p.Tickets), quota(p.Quota)}
	case kernel.Counter:
		fields = []coq.Term{quota(p.Quota), relay(p.Relay)}
	case kernel.LastOne:
		fields = []coq.Term{quota(p.Quota), coq.Nat(p.Barriers), relay(p.Relay)}
	}
	return coq.App(coq.Ident("Protocol."+p.Rule.String()), fields...)
}

func quota(q outline.Quota) coq.Term {
	return coq.App("Quota", emit.Term(q.OwnKey), emit.Term(q.Keys), coq.ListOf(q.Drawer[:], emit.Term), emit.Term(q.Supply), emit.Term(q.Allowance),
		coq.Int(q.LeastStep), coq.Int(q.GreatestStep), coq.Bool(q.Descending))
}

func leaderAcquire(b *outline.LeaderAcquire) coq.Term {
	if b == nil {
		return coq.None
	}
	return coq.Some(coq.App("LeaderAcquire", coq.Nat(b.After), coq.Nat(b.ReleaseRound), emit.Term(b.If), emit.Term(b.Cell)))
}

func relay(r *outline.Relay) coq.Term {
	if r == nil {
		return coq.None
	}
	return coq.Some(coq.App("Relay", coq.Int(r.Allocation), coq.Int(r.Offset), coq.Int(r.Size), emit.Term(r.Announces), emit.Term(r.Cell)))
}
