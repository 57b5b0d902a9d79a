package spec

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// walk is the order in which a thread goes through its items. Its step is a number with these digits.
type walk struct {
	// item is over the thread's position and the digits.
	item   *term.Term
	digits []digit
	// serial are the headers of loops that may each go through all the steps.
	serial []int
	// team is how many threads' items these are, if a thread adds up those of others. The last digit counts them.
	team *term.Term
}

type digit struct{ variable, count *term.Term }

// sideBySide counts the loads of one iteration, and mate the threads of a team.
var sideBySide, mate = prove.Trips(1 << 30), prove.Trips(1<<30 + 1)

// walks guesses a thread's items from its loads of what the sum reads, or else from its position.
func (s *search) walks(sum Sharing, result Element, update prove.Access, who updaters) (all []walk) {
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
	if len(loads) > 1 {
		gap := normal(term.Sub(loads[1].Offset, first.Offset))
		all = append(all, walk{item: term.Add(w.item, term.Mul(gap, sideBySide)), digits: append(slices.Clip(w.digits), digit{sideBySide, term.Int(len(loads))})})
	}
	all = append(all, w, broken)
	if whole, ok := s.teamWalk(all[0], update, who); ok {
		return slices.Insert(all, 0, whole)
	}
	return all
}

// teamWalk has one thread go through the items of its whole block, or of its warp.
func (s *search) teamWalk(own walk, update prove.Access, who updaters) (whole walk, ok bool) {
	thread, leader := term.Var(kernel.ThreadX), term.Zero
	switch shuffles := slices.ContainsFunc(instructions(s.kernel), func(in kernel.Instruction) bool {
		meet, meets := in.(kernel.Meet)
		return meets && meet.Kind == kernel.Shuffle
	}); {
	case who.fixed[thread] != nil && (update.Round != term.Zero || shuffles):
		whole = walk{item: own.item.Replace(bindings{thread: mate}), team: s.pinned(term.Input(kernel.ThreadX))}
	case len(who.conditions) > 0 && shuffles:
		whole, leader = walk{item: own.item.Replace(bindings{thread: term.Add(thread, mate)}), team: warpSize}, thread
	default:
		return whole, false
	}
	for _, d := range own.digits {
		// The first thread has the most steps.
		whole.digits = append(whole.digits, digit{d.variable, normal(d.count.Replace(bindings{thread: leader}))})
	}
	whole.digits = append(whole.digits, digit{mate, whole.team})
	for _, a := range s.accesses {
		if a.Value == nil && a.Round == update.Round {
			whole.serial = append(whole.serial, a.Loops...)
		}
	}
	return whole, true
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
func itemsByPosition(sum Sharing, update prove.Access, who updaters) []prove.Access {
	update.Offset, update.Loops = term.Add(term.Mul(term.Var(kernel.BlockX), term.Input(kernel.ThreadX)), term.Var(kernel.ThreadX)), nil
	if who.fixed[term.Var(kernel.ThreadX)] != nil {
		update.Offset = term.Var(kernel.BlockX)
	}
	for _, guard := range update.Guards {
		if !guard.Is(term.OpLess) && !guard.Is(term.OpAtMost) {
			continue
		}
		index, limit := guard.Args[0], guard.Args[1]
		if guard.Is(term.OpAtMost) {
			index, limit = limit, index // the update comes after a loop over the items
		}
		item := normal(term.Add(term.Sub(index, limit), sum.Limit))
		if isKnown(item) && normal(call(item)) == normal(sum.First) {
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
func (w walk) sharing(sum Sharing, who updaters) (_ Sharing, ok bool) {
	item := normal(w.item.Replace(who.fixed))
	solver, target, parts := prove.NewSolver(prove.Access{Guards: who.equations()}, kernel.BlockZ), someIndex, bindings{someIndex: itemVar}
	for _, condition := range who.conditions {
		if width := condition.Args[1]; condition.Is(term.OpLess) && isFactorIn(item, width) {
			target, parts = term.Add(term.Mul(someRow, width), someColumn), bindings{someRow: term.Div(itemVar, width), someColumn: term.Mod(itemVar, width)}
			break
		}
	}
	thread, taken := term.Var(kernel.ThreadX), bindings{}
	if sum.isByTeam = w.team != nil; sum.isByTeam && who.fixed[thread] == nil {
		// The thread that loads an item is solved for, and the first of its warp takes it.
		taken = bindings{thread: term.Mul(w.team, term.Div(thread, w.team)), mate: term.Mod(thread, w.team)}
		solver.Match(normal(item.Replace(bindings{mate: term.Zero})), target, nil)
	} else {
		solver.Match(item, target, []*term.Term{someRow, someColumn})
	}
	for axis := range sum.Taker {
		sum.Taker[axis] = cmp.Or(who.fixed[term.Var(axis+1)], solver.At(term.Var(axis+1).Replace(taken)).Replace(parts))
	}
	digits, step := bindings{}, term.Zero
	sum.Steps, sum.fixed, sum.done = term.One, who.fixed, map[int]*term.Term{}
	for i, d := range slices.Backward(w.digits) {
		if digits[d.variable] = term.Div(stepVar, sum.Steps); i > 0 {
			digits[d.variable] = term.Mod(digits[d.variable], d.count)
		}
		step, sum.Steps = term.Add(step, term.Mul(d.variable, sum.Steps)), normal(term.Mul(sum.Steps, d.count.Replace(who.fixed)))
	}
	sum.TakerStep = normal(solver.At(step.Replace(taken))).Replace(parts)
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
