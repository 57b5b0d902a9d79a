package evidence

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Outline is o as a Coq [proof_outline], for a file that imports Checker.
func Outline(o *outline.Outline) coq.Term {
	publishes := coq.ListOf(slices.Sorted(maps.Keys(o.Publishes)), func(name int) coq.Term {
		return coq.Pair(coq.Positive(name), coq.ListOf(o.Publishes[name], emit.Term))
	})
	owners := coq.ListOf(slices.Sorted(maps.Keys(o.Owners)), func(allocation int) coq.Term {
		owner := o.Owners[allocation]
		return coq.Pair(coq.Int(allocation), coq.App("Owner", coq.Map(owner[:], emit.Term)...))
	})
	handovers := coq.ListOf(o.Handovers, func(level *outline.Level) coq.Term {
		if level == nil {
			return coq.None
		}
		return coq.Some(emit.Name(*level))
	})
	return coq.App("Outline", coq.ListOf(o.Frozen, coq.Int[int]), publishes, coq.Nat(o.Width),
		coq.ListOf(o.Steady, coq.Positive), protocols(o.Plan),
		coq.ListOf(o.Zeroed, slot), script(o.Main, nil), owners, handovers,
		evidenceLines(o.ForAgreement), evidenceLines(o.ForRace), evidenceLines(o.ForBarrier), evidenceLines(o.ForInitialisation),
		Lemmas(o.CitedLemmas()), coq.ListOf(o.Channels, channel), coq.ListOf(o.Hulls.All, hull), coq.ListOf(o.Hulls.Places, placeInHull),
		coq.App("Outline.Foresight", coq.ListOf(o.Prophecies, prophecy), coq.ListOf(o.Sites, prophecySite), evidenceLines(o.ForProphecies)))
}

func prophecy(p outline.Prophecy) coq.Term {
	if t := p.Tickets; t != nil {
		return coq.App("Outline.Tickets", coq.Int(t.Allocation), coq.Int(t.Offset), emit.Name(t.Type), coq.Positive(t.Stride), emit.Term(t.Supply))
	}
	return coq.App("Outline.Answers", coq.Bool(p.Tabled), emit.Term(p.Promise))
}

func prophecySite(s outline.ProphecySite) coq.Term {
	return coq.App("ProphecySite", coq.Positive(s.Target), coq.Nat(s.In), emit.Term(s.Key), emit.Term(s.Detail))
}

func hull(h outline.Hull) coq.Term {
	return coq.App("Hull", coq.Nat(h.Model), coq.Nat(h.Facts), coq.Positive(h.Step), coq.Int(h.Stride), coq.Int(h.Strides))
}

func placeInHull(place *outline.PlaceInHull) coq.Term {
	if place == nil {
		return coq.None
	}
	return coq.Some(coq.Pair(coq.Nat(place.Hull), coq.Int(place.Strides)))
}

// Lemmas writes one that says nothing for each that is nil, so that the others keep their numbers.
func Lemmas(all []*outline.Derived) coq.Term {
	return coq.ListOf(all, func(l *outline.Derived) coq.Term {
		switch {
		case l == nil:
			return coq.App("ByEnumeration", coq.List(coq.App("Provided", emit.Term(term.Zero))))
		case l.OfEndBits:
			return coq.Ident("ByEndBits")
		case l.Float != nil:
			return coq.App("ByFloatOrder", emit.Name(*l.Float))
		case l.Step == nil:
			return coq.App("ByEnumeration", coq.ListOf(l.Stages, stage))
		}
		outer, inner := l.Binders[0], l.Binders[1]
		return coq.App("ByInduction", append(coq.Map([]*term.Term{outer.Low, outer.Limit, inner.Low, inner.Limit, l.Body}, emit.Term), proof(l.Step))...)
	})
}

func stage(s outline.LoopStage) coq.Term {
	switch {
	case s.Condition != nil:
		return coq.App("Provided", emit.Term(s.Condition))
	case s.Limit == nil:
		return coq.App("Letting", emit.Term(s.Low))
	default:
		return coq.App("Ranging", emit.Term(s.Low), emit.Term(s.Limit))
	}
}

func channel(c *outline.Channel) coq.Term {
	medium := coq.App("InMemory", coq.Int(c.Allocation))
	if c.Shuffle != 0 {
		medium = coq.App("InShuffle", coq.Positive(c.Shuffle))
	}
	return coq.Pair(medium, coq.App("Outline.Channel", emit.Name(c.Type), emit.Term(term.All(c.Invariants...))))
}

func slot(s outline.Slot) coq.Term {
	switch s.Kind {
	case outline.LocalSlot:
		return coq.App("Outline.Local", coq.Positive(s.Local))
	case outline.CountSlot:
		return coq.App("Count", emit.Name(s.Level))
	case outline.LastSlot:
		return coq.App("Last", emit.Name(s.Level), coq.Nat(s.Field))
	case outline.LoadedSlot:
		return coq.App("Loaded", coq.Positive(s.Local), coq.Nat(s.Field))
	case outline.MarkSlot:
		return coq.App("Outline.Mark", coq.Nat(s.Field))
	case outline.NotedSlot:
		number, note := s.Note()
		return coq.App("Noted", coq.Nat(number), emit.Name(note))
	case outline.RingSlot:
		return coq.App("Noted", coq.Nat(0), coq.App("OfRing", coq.Nat(s.Local), coq.Ident("Protocol."+outline.RingNote(s.Field).String())))
	default:
		return coq.Ident("WarpSyncs")
	}
}

func reference(r outline.Reference) coq.Term {
	switch r.Kind {
	case outline.ContractClause:
		return coq.App("Clause", coq.Nat(r.Number), coq.ListOf(r.Values, emit.Term))
	case outline.Link:
		return coq.App("Link", coq.Nat(r.Number))
	default:
		return coq.App([...]coq.Ident{"Outline.Fact", "Other", "Third"}[r.Kind], coq.Positive(r.Number))
	}
}

func proof(e *outline.Evidence) coq.Term {
	why := coq.Shared{Key: e.Why, Type: "certificate", Build: func() coq.Term { return e.Why.Coq(emit.Term) }}
	return coq.App("Because", coq.ListOf(e.Uses, reference), why)
}

func evidenceLines(all []*outline.Evidence) coq.Term { return coq.Lines(coq.Map(all, proof)...) }

func result(how outline.Result) coq.Term {
	switch {
	case how.Fresh != 0:
		return coq.App("Fresh", coq.Positive(how.Fresh))
	case how.Exact != nil:
		return coq.App("Exact", proof(how.Exact))
	case how.Computed:
		return coq.Ident("Computed")
	default:
		return coq.Ident("Unknown")
	}
}

func step(s *outline.Step) coq.Term {
	checks := coq.ListOf(s.Checks, func(check *outline.Evidence) coq.Term {
		if check == nil {
			return coq.None
		}
		return coq.Some(proof(check))
	})
	if s.Focus != nil {
		return coq.App("StepAt", coq.Int(s.Focus.Value), proof(s.Focus.Why), checks, result(s.How))
	}
	return coq.App("Step", checks, result(s.How))
}

func move(m outline.Move) coq.Term {
	switch m := m.(type) {
	case *outline.Step:
		return step(m)
	case outline.Have:
		return coq.App("Have", emit.Term(m.Fact), proof(m.Why))
	case outline.Learn:
		return coq.App("Learn", coq.Positive(m.Local), coq.Positive(m.Symbol))
	case outline.Bounded:
		return coq.App("Bounded", coq.Positive(m.Local))
	case outline.Rewrite:
		return coq.App("Rewrite", slot(m.Slot), emit.Term(m.Value), proof(m.Why))
	case outline.Name:
		return coq.App("Name", coq.Positive(m.Symbol), emit.Term(m.Value))
	case outline.Jump:
		return coq.Ident("Jump")
	}
	panic("no move")
}

func cutPoint(j *outline.CutPoint) coq.Term {
	binds := coq.ListOf(j.Binds, func(b outline.Binding) coq.Term { return coq.Pair(slot(b.Slot), emit.Term(b.Value)) })
	invariants := coq.ListOf(j.Invariants, func(f outline.Fact) coq.Term { return emit.Term(f.Term) })
	return coq.App("CutPoint", coq.Nat(j.Block), coq.Positive(j.FirstSymbol), coq.Nat(j.Arity),
		coq.ListOf(j.Keeps, slot), binds, invariants)
}

// script writes s where these cut points are visible, outermost first.
func script(s *outline.Script, visible []*outline.CutPoint) coq.Term {
	return coq.Shared{Key: s, Type: "script", Build: func() coq.Term {
		rest := labelled(s.Labels, s.Ending, visible)
		if len(s.Moves) == 0 {
			return rest
		}
		return coq.App("Do", coq.Lines(coq.Map(s.Moves, move)...), rest)
	}}
}

func labelled(labels []outline.Label, end outline.Ending, visible []*outline.CutPoint) coq.Term {
	if len(labels) == 0 {
		return ending(end, visible)
	}
	visible = append(slices.Clip(visible), labels[0].CutPoint)
	return coq.App("Label", cutPoint(labels[0].CutPoint), script(labels[0].Body, visible), labelled(labels[1:], end, visible))
}

func ending(end outline.Ending, visible []*outline.CutPoint) coq.Term {
	switch end := end.(type) {
	case outline.Fork:
		if end.Condition != nil {
			return coq.App("Split", emit.Term(end.Condition), script(end.Yes, visible), script(end.No, visible))
		}
		return coq.App("Fork", script(end.Yes, visible), script(end.No, visible))
	case outline.Absurd:
		return coq.App("Absurd", proof(end.Why))
	case outline.Enter:
		depth := len(visible) - 1 - slices.Index(visible, end.CutPoint)
		return coq.App("Enter", coq.Nat(depth), coq.ListOf[*term.Term](end.Values, emit.Term), coq.ListOf(end.Whys, proof))
	case outline.Stop, nil:
		return coq.Ident("Stop")
	}
	panic("no ending")
}
