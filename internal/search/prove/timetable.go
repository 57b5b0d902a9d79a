package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The arguments of a timetable's functions while they are fitted: a step or a count of meetings, and a key or a warp.
var moment, whose = term.Var(-1), term.Var(-2)

func asFunction(t *term.Term) *term.Term {
	return t.Replace(map[*term.Term]*term.Term{moment: term.Var(1), whose: term.Var(2)})
}

// ringUse is what a survey saw of one ring.
type ringUse struct {
	*outline.Ring
	number           int
	waits, finishers []*ringOperation
}

func (u ringUse) note(op *ringOperation, n outline.RingNote) *term.Term {
	return op.Ghosts[outline.OfRing(u.number, n)]
}

// acquired is the number of steps that a thread has waited for by an operation.
func (u ringUse) acquired(op *ringOperation) *term.Term {
	return term.Sub(u.note(op, outline.Sighted), term.Int(u.HeadStart))
}

// fitTimetables says how the steps of each ring relate to those of the others, and to meetings.
func (e *explorer) fitTimetables(operations []*ringOperation) {
	var uses []ringUse
	for number, r := range e.PhaseRings() {
		u := ringUse{Ring: r, number: number}
		u.waits = lists.Filter(operations, func(op *ringOperation) bool { return op.success != nil && len(e.threadsOn(r, op)) > 0 })
		u.finishers = lists.Filter(operations, func(op *ringOperation) bool {
			return slices.Contains(op.finishes, number) && len(e.threadsOn(r, op)) > 0
		})
		e.fitHeadStart(u)
		uses = append(uses, u)
	}
	e.phasing.late = nil
	for _, u := range uses {
		e.fitRipeness(u)
		e.fitLateCopies(u, operations)
		for _, other := range uses {
			if other.number != u.number {
				e.fitHearsay(u, other)
			}
		}
		for _, level := range []outline.Level{outline.OfBlock, outline.OfWarp} {
			e.fitDeadline(u, level)
			e.fitAnnouncement(u, level)
		}
	}
}

func (e *explorer) threadsOn(r *outline.Ring, op *ringOperation) []int {
	concerns := e.concerns(r, op)
	return lists.Filter(e.threadsAt(op.Summary), func(rank int) bool { return e.sampled(concerns, rank, 0) != term.Zero })
}

// fitHeadStart finds how many waits come before that for step 0: the value that ends the wait must be the first after its step.
func (e *explorer) fitHeadStart(u ringUse) {
	if len(u.waits) == 0 || e.holdsIn(u.Cells.Allocation) == kernel.Counters {
		return
	}
	op := slices.MaxFunc(u.waits, func(a, b *ringOperation) int {
		return len(u.note(a, outline.Sighted).Vars()) - len(u.note(b, outline.Sighted).Vars())
	})
	rank, start := e.threadsOn(u.Ring, op)[0], u.Cells.Start.Replace(map[*term.Term]*term.Term{outline.Value: term.Int(u.Start)})
	passes := func(value *term.Term) bool {
		return e.sampled(idealised(op.success.Replace(map[*term.Term]*term.Term{op.Got: value})), rank, sampleTrip) != term.Zero
	}
	for lead := 0; lead <= 4*maxCycle; lead += u.Size {
		phase := u.PhaseOf(term.Sub(u.note(op, outline.Sighted), term.Int(lead)))
		after := term.Add(start, term.Mul(term.Add(phase, term.One), u.Total()))
		before := term.Sub(after, term.One)
		if u.Unseen != nil {
			at := func(phase *term.Term) *term.Term {
				return term.Add(start, term.Mul(term.Int(int64(isa.PhaseWeight)), term.Mod(phase, term.Int(isa.MbarrierPhases))))
			}
			before, after = at(phase), at(term.Add(phase, term.One))
		}
		if passes(after) && !passes(before) {
			if u.HeadStart = lead; u.Unseen == nil && !passes(term.Add(after, term.One)) {
				u.HasPassed = term.Equal(u.Total(), u.Gathered)
			}
			return
		}
	}
}

// piece is a value, for the iterations in which some conditions hold.
type piece struct {
	conditions            []*term.Term
	clock, value, threads *term.Term
	// isCase says that the operation has other pieces, for later or earlier iterations.
	isCase bool
}

// rulesOut reports whether a test fails on the way to an operation, under some more conditions.
func (e *explorer) rulesOut(op *ringOperation, test *term.Term, conditions []*term.Term) bool {
	x := &outline.Context{Facts: slices.Clip(op.Path)}
	for _, symbol := range test.Vars() {
		x.Assume(term.AtMost(term.Zero, term.Var(symbol)), outline.Given)
	}
	for _, assumed := range conditions {
		x.Assume(assumed, outline.Condition)
	}
	return e.solver.prove(x.Goal(term.Not(test)), arith.Normal) != nil
}

// settled is t without the conditionals that the way to an operation decides.
func (e *explorer) settled(op *ringOperation, t *term.Term, conditions []*term.Term) *term.Term {
	return idealised(t).Rewrite(func(sub *term.Term) *term.Term {
		switch {
		case sub.Is(term.OpIf) && e.rulesOut(op, sub.Args[0], conditions):
			return sub.Args[2]
		case sub.Is(term.OpIf) && e.rulesOut(op, term.Not(sub.Args[0]), conditions):
			return sub.Args[1]
		}
		return sub
	})
}

// pieces splits on the conditionals in a clock that depend on the iteration.
func (e *explorer) pieces(op *ringOperation, clock *term.Term, conditions []*term.Term) []piece {
	clock = e.settled(op, clock, conditions)
	var condition *term.Term
	clock.Walk(func(sub *term.Term) {
		if sub.Is(term.OpIf) && mentions(sub.Args[0], func(symbol int) bool { return symbol >= outline.FirstFreeSymbol }) {
			condition = sub.Args[0]
		}
	})
	if condition == nil || len(conditions) > maxConditions {
		return []piece{{conditions: conditions, clock: clock}}
	}
	return append(e.pieces(op, assuming(clock, condition, false), append(slices.Clip(conditions), term.Not(condition))),
		e.pieces(op, assuming(clock, condition, true), append(slices.Clip(conditions), condition))...)
}

// counterAt gives the counter of the innermost loop as the last iteration in which a clock is at most [moment].
func counterAt(clock *term.Term) (solved map[*term.Term]*term.Term, reached *term.Term) {
	symbols := normal(clock).Vars()
	if len(symbols) == 0 || slices.Max(symbols) < outline.FirstFreeSymbol {
		return nil, term.AtMost(clock, moment)
	}
	counter := term.Var(slices.Max(symbols))
	slope, rest := linearIn(clock, counter)
	if slope == nil || slope.Sign() <= 0 {
		return nil, term.Zero
	}
	last := normal(term.Div(term.Sub(moment, rest), term.Const(slope)))
	return map[*term.Term]*term.Term{counter: last}, term.AtMost(term.Zero, last)
}

// fitted is a function that gives, for a [moment] on a clock, the value at the last operation by that moment.
type fitted struct{ pieces []piece }

// forThread is t without the conditionals that a thread's index decides.
func (e *explorer) forThread(t *term.Term, rank int) *term.Term {
	return t.Rewrite(func(sub *term.Term) *term.Term {
		if sub.Is(term.OpIf) && isOfThread(sub.Args[0]) {
			return pick(e.sampled(sub.Args[0], rank, 0) != term.Zero, sub.Args[1], sub.Args[2])
		}
		return sub
	})
}

// add takes an operation, a thread that makes it, and the position of all that do. A piece that depends on more is left out.
func (f *fitted) add(e *explorer, op *ringOperation, rank int, clock, value *term.Term, position map[*term.Term]*term.Term, threads *term.Term) {
	clock, value = e.forThread(clock, rank), e.forThread(value, rank)
	for _, p := range e.pieces(op, clock, nil) {
		solved, reached := counterAt(p.clock)
		at := func(t *term.Term) *term.Term { return t.Replace(solved).Replace(position) }
		found := piece{threads: threads, isCase: len(p.conditions) > 0, value: normal(at(e.settled(op, value, p.conditions)))}
		tests := lists.Filter(conditionsOf([]access{op.access}), func(t *term.Term) bool { return !isOfThread(t) })
		for _, condition := range slices.Concat(p.conditions, tests, []*term.Term{reached}) {
			if condition = at(condition); isFitted(condition) && !condition.IsTrue() {
				found.conditions = lists.AppendNew(found.conditions, condition)
			}
		}
		if isFitted(found.value) && !slices.Contains(found.conditions, term.Zero) && (!found.value.IsConst() || found.value.Value.Sign() > 0) {
			f.pieces = append(f.pieces, found)
		}
	}
}

func isFitted(t *term.Term) bool { return !mentions(t, func(symbol int) bool { return symbol > 0 }) }

// function is nil if there are no pieces. One formula that agrees with the others of its threads
// needs no conditions, unless the clock can run on after the last operation.
func (f *fitted) function(e *explorer, runsOn bool) *term.Term {
	var all *term.Term
	for _, pieces := range groupBy(f.pieces, func(p piece) *term.Term { return p.threads }) {
		own := slices.MaxFunc(pieces, func(a, b piece) int { return len(a.value.Vars()) - len(b.value.Vars()) }).value
		if runsOn || !every(pieces, func(p piece) bool { return p.value == own || p.value.IsConst() && p.isAt(own) }) {
			own = e.latest(pieces, runsOn)
		}
		if all == nil && !runsOn {
			all = own
		} else {
			all = term.If(pieces[0].threads, own, orZero(all))
		}
	}
	if all == nil {
		return nil
	}
	return asFunction(all)
}

// latest is the value of the piece that applies last. Those of operations that take turns in a loop often lie on one line.
func (e *explorer) latest(pieces []piece, runsOn bool) *term.Term {
	last, greatest := term.Zero, term.Zero
	for _, p := range pieces {
		applies := term.All(p.conditions...)
		last, greatest = term.If(applies, p.value, last), term.Max(greatest, term.If(applies, p.value, term.Zero))
	}
	if len(pieces) == 1 || slices.ContainsFunc(pieces, func(p piece) bool { return p.isCase || p.value.IsConst() }) {
		return last
	}
	at := func(t *term.Term, now int) int {
		n, _ := e.sampled(t.Replace(map[*term.Term]*term.Term{moment: term.Int(now)}), 0, 0).Small()
		return n
	}
	if slices.ContainsFunc(pieces, func(p piece) bool { return !slices.Equal(p.value.Vars(), moment.Vars()) }) {
		return greatest
	}
	rise := big.NewRat(int64(at(greatest, 2*sampleTrip)-at(greatest, sampleTrip)), sampleTrip)
	up, along := int(rise.Num().Int64()), int(rise.Denom().Int64())
	for lead := range min(along, maxCycle) {
		line := normal(term.Div(term.Add(term.Mul(term.Int(up), moment), term.Int(along*at(greatest, sampleTrip)-up*sampleTrip+lead)), term.Int(along)))
		fits := true
		for now := range 4 * maxCycle {
			fits = fits && max(at(line, now), 0) == at(greatest, now)
		}
		if fits {
			return pick(runsOn, term.If(term.All(pieces[0].conditions...), line, term.Zero), line)
		}
	}
	return greatest
}

// isAt reports whether a formula gives a piece's value at the first moment of that piece.
func (p piece) isAt(formula *term.Term) bool {
	for n := range 4 * maxCycle {
		now := map[*term.Term]*term.Term{moment: term.Int(n)}
		if term.All(p.conditions...).Replace(now) != term.Zero {
			return formula.Replace(now) == p.value
		}
	}
	return false
}

// positionAt replaces a thread's indices by those of a rank.
func (e *explorer) positionAt(rank *term.Term) map[*term.Term]*term.Term {
	position := map[*term.Term]*term.Term{term.Var(kernel.ThreadX): rank, term.Var(kernel.ThreadY): term.Zero, term.Var(kernel.ThreadZ): term.Zero}
	if width, height := e.dimension(0), e.dimension(1); height != term.One || e.dimension(2) != term.One {
		position[term.Var(kernel.ThreadX)], position[term.Var(kernel.ThreadY)] = term.Mod(rank, width), term.Mod(term.Div(rank, width), height)
		position[term.Var(kernel.ThreadZ)] = term.Div(term.Div(rank, width), height)
	}
	return position
}

// fitHearsay takes the giver of the source that knows most of a ring when it finishes a step.
func (e *explorer) fitHearsay(u, source ringUse) {
	var best *outline.Hearsay
	most := big.NewInt(0)
	for _, candidate := range source.finishers {
		rank := e.threadsOn(source.Ring, candidate)[0]
		f := &fitted{}
		for _, op := range source.finishers {
			if slices.Contains(e.threadsOn(source.Ring, op), rank) {
				f.add(e, op, rank, source.note(op, outline.Finished), u.acquired(op), e.positionAt(term.Int(rank)), term.One)
			}
		}
		vouched := f.function(e, false)
		if vouched == nil {
			continue
		}
		if n := e.sampled(vouched.Replace(map[*term.Term]*term.Term{term.Var(1): term.Int(sampleTrip)}), 0, 0); n.IsConst() && n.Value.Cmp(most) > 0 {
			best, most = &outline.Hearsay{From: source.number, Voucher: e.sampled(source.Key, rank, 0), Vouched: vouched}, n.Value
		}
	}
	if best != nil {
		u.Hearsays = append(u.Hearsays, *best)
	}
}

// among holds of [whose] if it lies between the least and the greatest value that t has for some threads.
func (e *explorer) among(t *term.Term, ranks []int) *term.Term {
	return term.And(term.AtMost(e.sampled(t, ranks[0], 0), whose), term.AtMost(whose, e.sampled(t, ranks[len(ranks)-1], 0)))
}

// actsForOthers reports whether some of a group's threads are missing from those that make the operations.
func (e *explorer) actsForOthers(r *outline.Ring, operations []*ringOperation, level outline.Level) bool {
	var ranks []int
	for _, op := range operations {
		if clock := op.Ghosts[outline.Clock(level)]; clock == nil {
			return false
		}
		ranks = append(ranks, e.threadsOn(r, op)...)
	}
	ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
	if level == outline.OfBlock {
		return len(ranks) == 1 && e.sampleSize(0) > 1
	}
	return len(ranks) > 0 && len(ranks)%kernel.WarpSize != 0 || len(ranks) > 1 && ranks[1]-ranks[0] >= kernel.WarpSize
}

func (e *explorer) fitDeadline(u ringUse, level outline.Level) {
	if e.Phased.Confined == (level == outline.OfBlock) || !e.actsForOthers(u.Ring, u.finishers, level) || level == outline.OfWarp && u.ByFences {
		return
	}
	f, position := &fitted{}, map[*term.Term]*term.Term{}
	for i, coordinate := range u.GiverAt {
		position[term.Var(i+1)] = coordinate.Replace(map[*term.Term]*term.Term{outline.Key: whose})
	}
	for _, op := range u.finishers {
		threads := pick(e.Phased.Confined, e.among(u.Key, e.threadsOn(u.Ring, op)), term.One)
		f.add(e, op, e.threadsOn(u.Ring, op)[0], u.note(op, outline.Finished), op.Ghosts[outline.Clock(level)], position, threads)
	}
	if after := f.function(e, false); after != nil {
		u.Deadlines = append(u.Deadlines, outline.Deadline{Level: level, After: after})
	}
}

func (e *explorer) fitAnnouncement(u ringUse, level outline.Level) {
	if !e.actsForOthers(u.Ring, u.waits, level) {
		return
	}
	f, announcer := &fitted{}, e.threadsOn(u.Ring, u.waits[0])[0]
	rank := term.Int(announcer)
	if level == outline.OfWarp {
		announcer %= kernel.WarpSize
		rank = term.Add(term.Mul(term.Int(kernel.WarpSize), whose), term.Int(announcer))
	}
	for _, op := range u.waits {
		threads := pick(level == outline.OfWarp, e.among(kernel.Warp, e.threadsOn(u.Ring, op)), term.One)
		if clock := op.Ghosts[outline.Clock(level)]; level == outline.OfWarp || !clock.IsConst() || u.note(op, outline.Sighted).IsConst() {
			f.add(e, op, e.threadsOn(u.Ring, op)[0], clock, term.Add(u.acquired(op), term.One), e.positionAt(rank), threads)
		}
	}
	if announced := f.function(e, true); announced != nil {
		u.Announcements = append(u.Announcements, outline.Announcement{Level: level, Announcer: announcer, Announced: announced})
	}
}

// overStep writes a term at an operation that finishes a step over that step, which is [moment]. It returns nil if it cannot.
func (e *explorer) overStep(u ringUse, op *ringOperation, t *term.Term) *term.Term {
	solved, _ := counterAt(e.settled(op, u.note(op, outline.Finished), nil))
	t = normal(e.settled(op, t, nil).Replace(solved))
	return pick(mentions(t, func(symbol int) bool { return symbol > kernel.BlockZ }), nil, t)
}

// fitRipeness tells the operations that finish a step from a giver's others, by what it has added or what it awaits.
func (e *explorer) fitRipeness(u ringUse) {
	const step, added, awaited, firstOfBlock = 1, 2, 3, 4
	if u.Play > 0 {
		var cases []*term.Term
		for _, op := range u.finishers {
			before := e.overStep(u, op, onTime(u.note(op, outline.Added)))
			if before == nil || mentions(before, func(symbol int) bool { return symbol > 0 && symbol <= kernel.ThreadZ }) {
				cases = lists.AppendNew(cases, term.Var(added))
				continue
			}
			before = before.Replace(map[*term.Term]*term.Term{moment: term.Var(step)})
			cases = lists.AppendNew(cases, term.Within(term.Sub(before, term.Int(u.Slack)), term.Var(added), term.Add(before, term.One)))
		}
		u.Ripe = term.Any(cases...)
		return
	}
	waitsToo := slices.ContainsFunc(u.waits, func(wait *ringOperation) bool {
		return wait.stores() && slices.ContainsFunc(u.finishers, func(op *ringOperation) bool {
			return slices.Contains(e.threadsOn(u.Ring, wait), e.threadsOn(u.Ring, op)[0])
		})
	})
	if waitsToo {
		u.Ripe = term.Less(term.Sub(term.Var(step), term.Int(u.Size)), term.Var(awaited))
	}
}
