package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/network"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func foldingNetwork(n *network.Network) coq.Term {
	notes := coq.Map(n.Sites(), func(site kernel.Site) coq.Term {
		return coq.Pair(coq.Nat(site.Block), coq.Nat(site.Index), networkNote(n.Notes[site]))
	})
	classes := coq.ListOf(n.Classes, func(c network.Class) coq.Term { return coq.Pair(coq.Int(c.Low), coq.Int(c.High), coq.Int(c.Pace)) })
	return coq.App("Network.Network", foldingOperation(n.Operation), emit.Name(n.Type), coq.ListOf(n.Tracked, coq.Int[int]), coq.Bool(n.ByWarp),
		emit.Term(n.Scope), coq.Lines(notes...), coq.ListOf(n.PastShows, coq.Nat), coq.ListOf(n.PastFeeds, coq.Nat), classes,
		coq.ListOf(n.Inner, func(in kernel.Assign) coq.Term { return coq.Pair(coq.Positive(in.Target), emit.Term(in.Value)) }))
}

func foldingOperation(o network.Operation) coq.Term {
	if o.Before != nil {
		return coq.App("Network.Adding", emit.Term(o.Before))
	}
	return coq.App("Network.Choosing", coq.Bool(o.Rises), emit.Term(o.Common), emit.Term(o.Reader), emit.Term(o.Limit), emit.Term(o.Claim))
}

func networkNote(n network.Note) coq.Term {
	span := func(s network.Span) coq.Term { return coq.Pair(emit.Term(s.From), emit.Term(s.To)) }
	var fed coq.Term = coq.Ident("None")
	if f := n.Feed; f != nil {
		fed = coq.Some(coq.App("Network.Feed", emit.Term(f.Value), emit.Name(f.Type), coq.ListOf(f.Spans, span)))
	}
	shows := coq.ListOf(n.Shows, func(s network.Show) coq.Term {
		return coq.App("Network.Show", emit.Term(s.If), emit.Term(s.Value), emit.Name(s.Type), span(s.Span))
	})
	return coq.App("Network.Note", fed, shows, route(n))
}

func route(n network.Note) coq.Term {
	switch n.Way {
	case network.TakesYes, network.TakesNo:
		return coq.App("Network.Takes", coq.Bool(n.Way == network.TakesYes))
	case network.Rejoins:
		return coq.App("Network.Rejoins", coq.Nat(n.Target))
	case network.Leaps:
		return coq.App("Network.Leaps", coq.ListOf(n.Region, coq.Nat), coq.Nat(n.Target))
	default:
		return coq.Ident("Network.Onward")
	}
}
