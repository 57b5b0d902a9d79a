package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
)

func protocols(plan outline.Plan) coq.Term {
	if p := plan.Phased; p != nil {
		return coq.List(coq.App("Protocol.Protocol", cells(p.Rings[0].Cells), coq.App("Protocol.Phased", coq.ListOf(p.Rings, ring)),
			coq.ListOf(p.Guards, coq.Int[int]), coq.Bool(p.Confined), coq.None))
	}
	return coq.ListOf(plan.Protocols, protocol)
}

func ring(r *outline.Ring) coq.Term {
	var renewal coq.Term = coq.None
	if r.Unseen != nil {
		renewal = coq.Some(coq.Pair(emit.Term(r.Unseen), emit.Term(r.Renewed)))
	}
	return coq.App("Protocol.Ring", cells(r.Cells), coq.Int(r.Start), coq.Int(r.Stride), coq.Int(r.Size), coq.Nat(r.HeadStart),
		emit.Term(r.Key), emit.Term(r.Givers), coq.ListOf(r.GiverAt[:], emit.Term), coq.Bool(r.Alone), coq.Bool(r.ByFences),
		coq.App("Protocol.Shares", coq.Int(r.Usual), coq.Int(r.Grain), emit.Term(r.FirstOdd), emit.Term(r.OddOnes), coq.Int(r.Extra), coq.Int(r.Play), coq.Int(r.Slack)),
		coq.App("Protocol.Dial", emit.Term(r.InPhase), emit.Term(r.Gathered), emit.Term(r.HasPassed), emit.Term(r.IsLive), emit.Term(r.IsSigned), renewal),
		emit.Term(r.Ripe),
		coq.ListOf(r.Hearsays, func(h outline.Hearsay) coq.Term {
			return coq.App("Protocol.Hearsay", coq.Nat(h.From), emit.Term(h.Voucher), emit.Term(h.Vouched))
		}),
		coq.ListOf(r.Announcements, func(a outline.Announcement) coq.Term {
			return coq.App("Protocol.Announcement", emit.Name(a.Level), coq.Int(a.Announcer), emit.Term(a.Announced))
		}),
		coq.ListOf(r.Deadlines, func(d outline.Deadline) coq.Term {
			return coq.App("Protocol.Deadline", emit.Name(d.Level), emit.Term(d.After))
		}),
		coq.ListOf(r.Fills, func(f outline.Fill) coq.Term { return coq.Pair(coq.Int(f.Allocation), coq.Nat(f.Deadline)) }))
}
