package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/arith"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/outline"
	"github.com/cuq-verifier/cuq/internal/prove"
	"github.com/cuq-verifier/cuq/internal/term"
)

// additions lists the plans in which the claim's sum is shared among the threads that update the result.
func (s *search) additions(base Plan, p *prepared) (all []Plan) {
	added := addedBy(p.claim, base.Result)
	if added == nil {
		return nil
	}
	base.Method, base.Owner = Added, giver(p)
	for _, update := range s.updates {
		sum, ok := itemised(added, p, update)
		if !ok || update.Allocation != base.Result.Allocation {
			continue
		}
		who := giversOf(update, base.Result)
		for _, w := range s.walks(sum, base.Result, update, who) {
			if base.Sharing, ok = w.sharing(sum, who); ok && !slices.ContainsFunc(all, base.sharesAlike) {
				all = append(all, s.withPromises(base, base.shared(p))...)
			}
		}
	}
	return all
}

func (plan Plan) sharesAlike(other Plan) bool {
	a, b := plan.Sharing, other.Sharing
	return a.Value == b.Value && a.Gives == b.Gives && a.Steps == b.Steps && a.Item == b.Item
}

// addedBy is what a claim adds to the result's old value, or nil if it is no such equation.
func addedBy(claim *term.Term, result Element) *term.Term {
	side := slices.Index(claim.Args[:2], result.final())
	if !claim.Is(term.OpEqual) || side < 0 {
		return nil
	}
	value := prove.Unwrapped(result.Type, claim.Args[1-side])
	if value = value.Replace(bindings{result.initial(): term.Zero}); normal(value) == term.Zero {
		return nil
	}
	return value
}

// itemised fills in the items of a sharing: those of the claim's sums, or else one for each update by a fixed amount.
func itemised(added *term.Term, p *prepared, update prove.Access) (sum Sharing, ok bool) {
	if len(p.tables) == 0 {
		each := normal(update.Value)
		if !each.IsTrue() {
			return sum, false
		}
		return Sharing{First: term.Zero, Limit: normal(term.Div(normal(added), each)), Value: each, Running: term.Mul(each, itemVar)}, true
	}
	sum = Sharing{First: p.tables[0].low, Limit: p.tables[0].limit}
	for _, t := range p.tables {
		if t.summand == nil || t.low != sum.First || t.limit != sum.Limit {
			return sum, false
		}
		weight := slope(added, t.entry(t.limit))
		sum.Value, sum.Running = plus(sum.Value, weight, t.next.Args[1]), plus(sum.Running, weight, t.entry(itemVar))
	}
	return sum, true
}

// plus is sum + weight * t, in its shortest form. A sum that is nil is zero.
func plus(sum, weight, t *term.Term) *term.Term {
	if weight != term.One {
		t = term.Mul(weight, t)
	}
	if sum == nil {
		return t
	}
	return term.Add(sum, t)
}

// slope is by how much t grows as x goes from zero to one.
func slope(t, x *term.Term) *term.Term {
	return normal(term.Sub(t.Replace(bindings{x: term.One}), t.Replace(bindings{x: term.Zero})))
}

// isPositional reports whether t depends on no more than the thread's position and the launch's numbers.
func isPositional(t *term.Term) bool {
	positional := true
	t.Walk(func(sub *term.Term) {
		positional = positional && !sub.Is(term.OpInitial) && (sub.Kind != term.KindVar || sub.Index > 0 && sub.Index <= kernel.BlockZ)
	})
	return positional
}

// givers are the threads that come to an update of the result.
type givers struct {
	// fixed has the axes along which they all have one place, and conditions are about the others.
	fixed      bindings
	conditions []*term.Term
}

func giversOf(update prove.Access, result Element) givers {
	who := givers{fixed: bindings{}}
	conditions := slices.DeleteFunc(slices.Clone(update.Guards), func(guard *term.Term) bool { return !isPositional(guard) })
	if isPositional(update.Offset) && len(update.Offset.Vars()) > 0 {
		conditions = append(conditions, term.Equal(update.Offset, result.Offset))
	}
	for _, condition := range conditions {
		if axes := condition.Vars(); condition.Is(term.OpEqual) && len(axes) == 1 {
			axis, gap := term.Var(axes[0]), term.Sub(condition.Args[0], condition.Args[1])
			if step := slope(gap, axis); step.IsTrue() && normal(gap) == normal(term.Add(gap.Replace(bindings{axis: term.Zero}), term.Mul(step, axis))) {
				who.fixed[axis] = normal(term.Div(normal(term.Sub(term.Zero, gap.Replace(bindings{axis: term.Zero}))), step))
				continue
			}
		}
		who.conditions = append(who.conditions, condition)
	}
	return who
}

func (who givers) equations() (all []*term.Term) {
	for _, axis := range ownPosition() {
		if place := who.fixed[axis]; place != nil {
			all = append(all, term.Equal(axis, place))
		}
	}
	return all
}

// walk is the order in which a thread goes through its items. Its step is a number with these digits.
type walk struct {
	// item is over the thread's position and the digits.
	item   *term.Term
	digits []digit
	// serial are the headers of loops that may each go through all the steps.
	serial []int
}

type digit struct{ variable, count *term.Term }

// sideBySide counts the loads of one iteration, or the threads whose elements a block adds up.
var sideBySide = prove.Trips(1 << 30)

// walks guesses a thread's items from its loads of what the sum reads, or else from its position.
func (s *search) walks(sum Sharing, result Element, update prove.Access, who givers) (all []walk) {
	loads := s.itemLoads(sum, result)
	if len(loads) == 0 {
		loads = itemsByPosition(sum, update, who)
	}
	if len(loads) == 0 {
		return nil
	}
	first := loads[0]
	w, broken := walk{item: first.Offset}, walk{item: first.Offset}
	for _, header := range first.Loops {
		counts := iterations(first, prove.Trips(header), sum.Limit)
		if len(counts) == 0 {
			return nil
		}
		w.digits = append(w.digits, digit{prove.Trips(header), counts[0]})
		if len(counts) > 1 {
			counts[0] = term.If(term.Less(counts[1], counts[0]), counts[1], counts[0])
		}
		broken.digits = append(broken.digits, digit{prove.Trips(header), counts[0]})
	}
	if thread := term.Var(kernel.ThreadX); who.fixed[thread] != nil && update.Round != term.Zero && len(w.digits) <= 1 {
		whole := walk{item: w.item.Replace(bindings{thread: sideBySide}), digits: append(slices.Clip(w.digits), digit{sideBySide, s.pinned(term.Input(kernel.ThreadX))})}
		for _, a := range s.accesses {
			if a.Value == nil && a.Round == update.Round {
				whole.serial = append(whole.serial, a.Loops...)
			}
		}
		all = append(all, whole)
	}
	if len(loads) > 1 {
		gap := normal(term.Sub(loads[1].Offset, first.Offset))
		all = append(all, walk{item: term.Add(w.item, term.Mul(gap, sideBySide)), digits: append(slices.Clip(w.digits), digit{sideBySide, number(len(loads))})})
	}
	return append(all, w, broken)
}

func (s *search) pinned(t *term.Term) *term.Term {
	return outline.NewChecker(s.kernel, outline.Plan{}).Pin(t)
}

// itemLoads lists, with the item as its offset, a load for each item of which a thread reads all that the sum reads.
func (s *search) itemLoads(sum Sharing, result Element) (all []prove.Access) {
	first := true
	for _, e := range s.readsIn(sum.Value, result) {
		stride := slope(e.Offset, itemVar)
		if len(e.Offset.Vars()) == 0 || len(s.readsIn(e.Offset, result)) > 0 {
			continue
		}
		var loads []prove.Access
		for _, load := range s.reads {
			load.Offset = normal(term.Div(normal(term.Sub(load.Offset, call(e.Offset, term.Zero))), stride))
			same := func(other prove.Access) bool { return other.Offset == load.Offset }
			if load.Allocation == e.Allocation && !slices.ContainsFunc(loads, same) && (first || slices.ContainsFunc(all, same)) {
				loads = append(loads, load)
			}
		}
		all, first = loads, false
	}
	return all
}

// itemsByPosition takes for the item what an update's guard compares with the limit, or else the thread's number.
func itemsByPosition(sum Sharing, update prove.Access, who givers) []prove.Access {
	update.Offset, update.Loops = term.Add(term.Mul(term.Var(kernel.BlockX), term.Input(kernel.ThreadX)), term.Var(kernel.ThreadX)), nil
	if who.fixed[term.Var(kernel.ThreadX)] != nil {
		update.Offset = term.Var(kernel.BlockX)
	}
	for _, guard := range update.Guards {
		if guard.Kind != term.KindApply {
			continue
		}
		// The update is inside a loop over the items, or else after it.
		item := normal(term.Add(term.Sub(guard.Args[0], guard.Args[1]), sum.Limit))
		if guard.Is(term.OpAtMost) {
			item = normal(term.Add(term.Sub(guard.Args[1], guard.Args[0]), sum.Limit))
		} else if !guard.Is(term.OpLess) {
			continue
		}
		if isKnown(item) && normal(call(item.Substitute(atFirstTrip))) == normal(sum.First) {
			update.Offset = item
			for _, x := range item.Vars() {
				if x < 0 {
					update.Loops = append(update.Loops, -1-x)
				}
			}
			break
		}
	}
	return []prove.Access{{Offset: update.Offset, Loops: update.Loops}}
}

func atFirstTrip(leaf *term.Term) *term.Term {
	if leaf.Kind == term.KindVar && leaf.Index < 0 {
		return term.Zero
	}
	return nil
}

// iterations lists after how many of a loop's iterations each guard fails, and the items run out.
// The first guard ends the loop, and the next may break out of it.
func iterations(load prove.Access, trips, limit *term.Term) (counts []*term.Term) {
	for _, guard := range append(slices.Clip(load.Guards), term.Less(load.Offset, limit)) {
		if !guard.Is(term.OpLess) && !guard.Is(term.OpAtMost) || !slices.Contains(guard.Vars(), trips.Index) {
			continue
		}
		room := term.Add(term.Sub(guard.Args[1], guard.Args[0]), term.Truth(guard.Is(term.OpAtMost)))
		pace, room := slope(term.Sub(term.Zero, room), trips), room.Replace(bindings{trips: term.Zero})
		if isPositional(pace) && !slices.ContainsFunc(room.Vars(), func(x int) bool { return x < 0 || x > kernel.BlockZ }) {
			counts = append(counts, normal(term.Div(normal(term.Add(room, term.Sub(pace, term.One))), pace)))
		}
	}
	return slices.Compact(counts)
}

// While an item is solved for its taker, these stand for its row and its column.
var someRow, someColumn = term.Input(-3), term.Input(-4)

// sharing completes sum with the walk, and with its inverse.
func (w walk) sharing(sum Sharing, who givers) (_ Sharing, ok bool) {
	item := normal(w.item.Replace(who.fixed))
	solver, target, parts := prove.NewSolver(prove.Access{Guards: who.equations()}, kernel.BlockZ), someIndex, bindings{someIndex: itemVar}
	for _, condition := range who.conditions {
		if width := condition.Args[1]; condition.Is(term.OpLess) && isFactorIn(item, width) {
			target, parts = term.Add(term.Mul(someRow, width), someColumn), bindings{someRow: term.Div(itemVar, width), someColumn: term.Mod(itemVar, width)}
			break
		}
	}
	solver.Match(item, target, []*term.Term{someRow, someColumn})
	for axis := range sum.Taker {
		sum.Taker[axis] = solver.At(term.Var(axis + 1)).Replace(parts)
	}
	digits, step := bindings{}, term.Zero
	sum.Steps, sum.fixed, sum.done = term.One, who.fixed, map[int]*term.Term{}
	for i, d := range slices.Backward(w.digits) {
		if digits[d.variable] = term.Div(stepVar, sum.Steps); i > 0 {
			digits[d.variable] = term.Mod(digits[d.variable], d.count)
		}
		step, sum.Steps = term.Add(step, term.Mul(d.variable, sum.Steps)), normal(term.Mul(sum.Steps, d.count.Replace(who.fixed)))
	}
	sum.TakerStep = normal(solver.At(step)).Replace(parts)
	for _, d := range slices.Backward(w.digits) {
		sum.done[-1-d.variable.Index], step = normal(step), step.Replace(bindings{d.variable: term.Zero})
	}
	for _, header := range w.serial {
		sum.done[header] = prove.Trips(header)
	}
	sum.Gives, sum.Item = term.All(append(who.equations(), who.conditions...)...), normal(item.Replace(digits))
	sum.StepValue = sum.summand(ownPosition(), stepVar)
	return sum, isKnown(item) && isPositional(sum.Steps)
}

// isFactorIn reports whether a number of the launch multiplies some part of t.
func isFactorIn(t, factor *term.Term) bool {
	return slices.ContainsFunc(arith.Normalize(t).Monomials(), func(m arith.Monomial) bool {
		return len(m.Atoms) > 1 && factor.Kind == term.KindInput && slices.Contains(m.Atoms, factor)
	})
}
