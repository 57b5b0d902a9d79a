package prove

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// solver finds evidence for goals. Loops are explored several times, so it remembers its answers.
type solver struct {
	ctx      context.Context
	contract *contract
	proofs   map[*term.Term][]proof
	failures map[question]arith.Effort
	// lemmas are cited as clauses after the contract's. Where goals stay open, those take their numbers, and there are none.
	lemmas    []*outline.Derived
	hasLemmas bool
	// runs is the lemma of [solver.aboutRun], once that has needed it.
	runs       *outline.Derived
	runsNumber int
	// summaries has nil for a function that has none, and summarised has the terms that an instance is about.
	summaries  map[*term.Term]*lemma
	summarised map[*term.Term][]*term.Term
	beyondLaws map[*term.Term]bool
	// byEquality is set for a goal that should follow without the meaning of any operator on bits.
	byEquality bool
	tracer
}

type proof struct {
	uses []*term.Term
	why  *arith.Certificate
}

// question identifies a goal by a hash of its hypotheses. A collision only loses a proof.
type question struct {
	claim      *term.Term
	hypotheses uint64
}

func newSolver(ctx context.Context, checker *outline.Checker) *solver {
	return &solver{
		ctx: ctx, contract: newContract(checker), proofs: map[*term.Term][]proof{}, failures: map[question]arith.Effort{},
		summaries: map[*term.Term]*lemma{}, summarised: map[*term.Term][]*term.Term{}, beyondLaws: map[*term.Term]bool{},
		tracer: newTracer(),
	}
}

// prove returns nil if it finds no evidence.
func (s *solver) prove(goal outline.Goal, effort arith.Effort) *outline.Evidence {
	all := goal.Hypotheses()
	aboutWrites := s.aboutWrites(goal.Claim, len(goal.About) > 0)
	lean := lists.Filter(all, func(h outline.Hypothesis) bool {
		return !h.Term.IsTrue() && h.Origin != outline.Checked && h.Origin != outline.Rewrote && (aboutWrites || h.Origin != outline.Wrote)
	})
	lean = withoutSpentReadings(lean, goal.Claim)
	lean = withoutSpentNames(withoutOldMasks(s.withoutSpentLemmas(lean, goal.Claim), goal.Claim), goal.Claim)
	if effort > arith.Quick && s.hasLemmas && len(s.contract.foresight.Prophecies) == 0 {
		if why := s.byComputation(lean, goal.Claim, effort); why != nil {
			return why
		}
	}
	why := s.from(lean, goal.Claim, effort)
	if why == nil && effort == arith.Full {
		// Passed bounds checks are bulky, and seldom say anything new.
		checked := lists.Filter(all, func(h outline.Hypothesis) bool { return h.Origin == outline.Checked })
		why = s.from(append(lean, checked...), goal.Claim, arith.Normal)
	}
	return why
}

// withEquality has the goals of some work tried by equality first.
func (s *solver) withEquality(work func()) {
	defer func(was bool) { s.byEquality = was }(s.byEquality)
	s.byEquality = true
	work()
}

// withoutSpentLemmas leaves out each lemma that rewrites a signed division or an `|` which nothing else mentions any more.
func (s *solver) withoutSpentLemmas(all []outline.Hypothesis, claim *term.Term) []outline.Hypothesis {
	rewrites := func(h outline.Hypothesis) bool {
		return h.Origin == outline.Lemma && h.Term.Is(term.OpEqual) && (flooring(h.Term.Args[0]) != nil || h.Term.Args[0].Is(term.OpBitOr))
	}
	if !slices.ContainsFunc(all, rewrites) {
		return all
	}
	mentioned := slices.Clone(arith.Atoms(claim))
	for _, h := range all {
		if !rewrites(h) {
			mentioned = append(mentioned, arith.Atoms(h.Term)...)
		}
	}
	return lists.Filter(all, func(h outline.Hypothesis) bool { return !rewrites(h) || slices.Contains(mentioned, h.Term.Args[0]) })
}

// withoutSpentNames leaves out the name of each long term that only lemmas mention any more, and those lemmas.
func withoutSpentNames(all []outline.Hypothesis, claim *term.Term) []outline.Hypothesis {
	names := definitionsIn(all)
	for _, name := range slices.SortedFunc(maps.Keys(names), func(a, b *term.Term) int { return b.Index - a.Index }) {
		isAbout := func(t *term.Term) bool { return slices.Contains(arith.Atoms(t), name) }
		if exceeds(names[name], maxTerm) && !isAbout(claim) && !slices.ContainsFunc(all, func(h outline.Hypothesis) bool {
			return h.Origin != outline.Lemma && h.Term != term.Equal(name, names[name]) && isAbout(h.Term)
		}) {
			all = lists.Filter(all, func(h outline.Hypothesis) bool { return !isAbout(h.Term) })
		}
	}
	return all
}

func (s *solver) aboutWrites(claim *term.Term, renamed bool) bool {
	written := outline.Written
	if renamed {
		written = outline.FirstCopy(written)
	}
	return slices.Contains(claim.Vars(), written)
}

// from proves a claim from the contract and these hypotheses.
func (s *solver) from(hypotheses []outline.Hypothesis, claim *term.Term, effort arith.Effort) *outline.Evidence {
	hypotheses = slices.Concat(s.contract.clausesFor(claim, hypotheses), hypotheses)
	terms := make([]*term.Term, len(hypotheses))
	asked := question{claim: claim}
	for i, h := range hypotheses {
		terms[i] = h.Term
		asked.hypotheses = asked.hypotheses*0x9e3779b97f4a7c15 + h.Term.Hash + uint64(h.Origin/outline.Cases)
	}
	for _, known := range s.proofs[claim] {
		if why := known.citing(hypotheses, terms); why != nil {
			return why
		}
	}
	if tried, failed := s.failures[asked]; failed && tried >= effort || s.ctx.Err() != nil {
		return nil
	}
	start := time.Now()
	found := s.guide(hypotheses).Prove(s.ctx, terms, claim, effort)
	s.trace(terms, claim, effort, found != nil, time.Since(start))
	if found == nil {
		if s.ctx.Err() == nil {
			s.failures[asked] = effort
		}
		return nil
	}
	kept := proof{why: found.Certificate}
	for _, position := range found.Uses {
		kept.uses = append(kept.uses, terms[position])
	}
	s.proofs[claim] = append(s.proofs[claim], kept)
	return kept.citing(hypotheses, terms)
}

// citing returns nil unless all that the proof uses is among the hypotheses.
func (p proof) citing(hypotheses []outline.Hypothesis, terms []*term.Term) *outline.Evidence {
	why := &outline.Evidence{Why: p.why}
	for _, used := range p.uses {
		position := slices.Index(terms, used)
		if position < 0 {
			return nil
		}
		why.Uses = append(why.Uses, hypotheses[position].Reference)
	}
	return why
}
