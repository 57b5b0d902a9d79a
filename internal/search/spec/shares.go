package spec

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxUnfolded is the most steps of a share that a proof spells out.
const maxUnfolded = 16

func (o *ghostProgram) gives() *term.Term { return call(o.plan.Sharing.Gives, o.plan.Owner[:]...) }

func (o *ghostProgram) isGiving() *term.Term { return term.And(o.isOwner(), o.gives()) }

func (o *ghostProgram) shareClaim() *term.Term {
	return term.Implies(o.isOwner(), term.Equal(o.the(given), term.If(o.gives(), o.shares.entry(o.shares.limit), term.Zero)))
}

func (o *ghostProgram) stepValue(step *term.Term) *term.Term {
	return call(o.plan.Sharing.StepValue, append(o.plan.Owner[:], step)...)
}

// partialShares guesses that what the giver has added, or keeps to add later, goes through its table.
func (s *search) partialShares(l *flow.Loop, o *ghostProgram) []*term.Term {
	t, done := o.shares, o.plan.Sharing.done[l.Header]
	guesses := []*term.Term{term.Implies(term.And(o.isOwner(), term.Not(o.gives())), term.Equal(o.the(given), term.Zero))}
	if done == nil {
		return guesses
	}
	claims := []*term.Term{term.Or(term.AtMost(done, t.limit), term.Equal(done, term.Zero))}
	if len(s.kept(l, o.plan.Result)) == 0 {
		claims = append(claims, term.Equal(o.the(given), t.entry(done)))
	}
	for _, local := range s.kept(l, o.plan.Result) {
		kept := term.Var(local)
		claims = append(claims, term.Equal(kept, t.entry(done)))
		if s.subtracts() {
			claims = append(claims, term.Equal(kept, term.Wrap(t.ty, term.Sub(term.Zero, t.entry(done)))))
		}
		if s.kernel.Type(local).Bits() < t.ty.Bits() {
			// A count in a narrower type must not wrap.
			claims = append(claims, term.Within(term.Zero, kept, term.Add(done, term.One)))
		}
	}
	for _, claim := range claims {
		guesses = append(guesses, term.Implies(o.isGiving(), claim))
	}
	return guesses
}

// flushes guesses that the giver adds its team's total in one iteration of a loop.
func (s *search) flushes(l *flow.Loop, o *ghostProgram, p *prepared) (guesses []*term.Term) {
	for _, from := range reaching(s.updates, o.plan.Result, p) {
		if depth := slices.Index(from.Loops, l.Header); depth >= 0 {
			passed := term.And(o.gives(), from.passed(depth, itself))
			guesses = append(guesses, term.Implies(term.And(o.isOwner(), passed), term.Equal(o.the(given), o.shares.entry(o.shares.limit))),
				term.Implies(term.And(o.isOwner(), term.Not(passed)), term.Equal(o.the(given), term.Zero)))
		}
	}
	return guesses
}

// splitAtFlush sets that iteration apart.
func (s *search) splitAtFlush(g *prove.Guidance, o *ghostProgram, p *prepared) {
	g.Splits = map[kernel.Site]*term.Term{}
	for _, from := range reaching(s.updates, o.plan.Result, p) {
		if len(from.Loops) != 1 {
			continue
		}
		site, trips := s.startOfBody(from), prove.Trips(from.Loops[0])
		now, exact := term.Equal(trips, from.At(trips)), term.Equal(from.Offset, o.plan.Result.Offset)
		g.Splits[site] = term.And(o.isGiving(), now)
		g.Steps[site] = append(g.Steps[site], term.Implies(term.And(o.isOwner(), exact), now), term.Implies(term.And(o.isOwner(), exact), o.gives()),
			term.Implies(g.Splits[site], exact))
	}
}

func (s *search) subtracts() bool {
	return slices.ContainsFunc(s.updates, func(update prove.Access) bool { return update.Value.Is(term.OpSub) })
}

// shareGuidance sets the giver apart, and unfolds its table as it goes.
func (s *search) shareGuidance(built *kernel.Kernel, o *ghostProgram) prove.Guidance {
	g, sh := prove.Guidance{Cases: []*term.Term{o.isOwner(), o.gives()}, Steps: steps{}}, o.plan.Sharing
	add := func(site kernel.Site, claims ...*term.Term) {
		for _, claim := range claims {
			g.Steps[site] = append(g.Steps[site], term.Implies(o.isGiving(), claim))
		}
	}
	for axis, own := range ownPosition() {
		add(kernel.Site{}, term.Equal(own, cmp.Or(sh.fixed[own], o.plan.Owner[axis])))
	}
	looped := false
	for _, l := range s.loops {
		for _, block := range l.Blocks {
			if done := sh.done[l.Header]; done != nil && block != l.Header && !o.plan.isFolded() {
				add(kernel.Site{Block: block}, o.aboutStep(done)...)
				looped = true
			}
		}
	}
	count, fixed := o.shares.limit.Small()
	if !fixed || looped || o.plan.isFolded() || count > maxUnfolded {
		return g
	}
	sum := term.Zero
	for n := range count {
		sum = term.Add(sum, o.stepValue(term.Int(n)))
		if sh.StepValue.Is(term.OpIf) {
			g.Cases = append(g.Cases, sh.isItem(sh.itemAt(o.plan.Owner, term.Int(n))))
		}
		for b, block := range built.Blocks {
			if _, returns := block.Terminator.(kernel.Return); returns {
				add(kernel.Site{Block: b, Index: len(block.Statements) - 1}, term.Equal(o.shares.entry(term.Int(n+1)), term.Wrap(o.shares.ty, sum)))
			}
		}
	}
	return g
}

// aboutStep unfolds the giver's table by one step, in each case of what that adds.
func (o *ghostProgram) aboutStep(done *term.Term) []*term.Term {
	t := o.shares
	all, before, after := []*term.Term{term.Less(done, t.limit)}, t.entry(done), t.entry(term.Add(done, term.One))
	for _, c := range casesOf(o.stepValue(done), all[0], maxConditions) {
		sum := term.Wrap(t.ty, term.Add(before, c.value))
		if normal(c.value) == term.Zero {
			sum = before
		}
		all = append(all, term.Implies(c.condition, term.Equal(after, sum)))
	}
	return all
}

// maxConditions limits how often [casesOf] divides.
const maxConditions = 3

type valueCase struct{ condition, value *term.Term }

// casesOf takes a value apart at the conditions that it chooses by, or uses as numbers.
func casesOf(value, given *term.Term, depth int) []valueCase {
	condition := firstCondition(value)
	if condition == nil || depth == 0 {
		return []valueCase{{given, value}}
	}
	assuming := func(truth *term.Term) *term.Term { return value.Replace(bindings{condition: truth}) }
	return append(casesOf(assuming(term.One), term.And(given, condition), depth-1),
		casesOf(assuming(term.Zero), term.And(given, term.Not(condition)), depth-1)...)
}

func firstCondition(value *term.Term) *term.Term {
	switch {
	case value.Is(term.OpIf):
		return value.Args[0]
	case value.Is(term.OpAdd), value.Is(term.OpSub), value.Is(term.OpMul):
		return cmp.Or(firstCondition(value.Args[0]), firstCondition(value.Args[1]))
	case value.Kind == term.KindApply && value.Op.Code >= term.OpLess && value.Op.Code <= term.OpOr:
		return value
	default:
		return nil
	}
}
