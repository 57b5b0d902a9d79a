package prove

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxPublished limits the values that one meeting publishes.
const maxPublished = 6

// loadsThatMatter lists the targets of loads whose values are needed, and do not follow from the launch.
func (s *search) loadsThatMatter(frozen []int) []int {
	if s.kernel.Contract.EarlyExit {
		return nil
	}
	var targets []int
	for _, index := range s.whole.Blocks {
		for i, statement := range s.kernel.Blocks[index].Statements {
			if load, ok := statement.Instruction.(kernel.Load); ok && s.needs.result[kernel.Site{Block: index, Index: i}] {
				if allocation, _ := load.Address.Allocation.Small(); !slices.Contains(frozen, allocation) {
					targets = lists.AppendNew(targets, load.Target)
				}
			}
		}
	}
	return targets
}

// publications guesses, for each meeting, the loop variables and masks on which all who meet there agree.
func (s *search) publications() map[int][]*term.Term {
	varies, carried := perThread(s.kernel), flow.Set{}
	for _, l := range s.loops {
		for local := range s.needs.atEntry[l.Header] {
			carried[local] = carried[local] || l.Meets && l.Assigns[local]
		}
	}
	for _, meet := range instructions[kernel.Meet](s.kernel) {
		carried.AddVars(meet.Mask)
	}
	publishes := map[int][]*term.Term{}
	for _, index := range s.whole.Blocks {
		block := s.kernel.Blocks[index]
		live := s.needs.atEntry.AtExit(block)
		for _, statement := range slices.Backward(block.Statements) {
			stepBack(live, statement.Instruction)
			meet, ok := statement.Instruction.(kernel.Meet)
			if !ok {
				continue
			}
			var values []*term.Term
			for _, local := range slices.Sorted(maps.Keys(live)) {
				if carried[local] && !varies[local] && len(values) < maxPublished {
					values = append(values, term.Var(local))
				}
			}
			if others, copied := publishes[meet.Name]; copied {
				values = lists.Filter(values, func(t *term.Term) bool { return slices.Contains(others, t) })
			}
			publishes[meet.Name] = values
		}
	}
	maps.DeleteFunc(publishes, func(_ int, values []*term.Term) bool { return len(values) == 0 })
	return publishes
}

// perThread lists the locals into which a thread's index flows.
func perThread(k *kernel.Kernel) flow.Set {
	varies := flow.Set{kernel.ThreadX: true, kernel.ThreadY: true, kernel.ThreadZ: true}
	for known := 0; known != len(varies); {
		known = len(varies)
		for _, in := range instructions[kernel.Instruction](k) {
			target, sets := kernel.Target(in)
			_, meets := in.(kernel.Meet)
			if sets && !meets && mentions(term.All(kernel.Operands(in)...), func(local int) bool { return varies[local] }) {
				varies[target] = true
			}
		}
	}
	return varies
}

// withdraw takes out of a plan what threads may not agree on, and reports whether there was any.
func (a *attempt) withdraw(plan *outline.Plan) (changed bool) {
	for goal := range a.pairs.Agreements() {
		subject := goal.About[0]
		switch {
		case subject.Touch != nil && slices.Contains(plan.Steady, subject.Touch.Into):
			if !a.isShown(goal) {
				plan.Steady, changed = lists.Filter(plan.Steady, func(local int) bool { return local != subject.Touch.Into }), true
			}
		case subject.Meeting != nil && len(subject.Meeting.Published) > 0:
			if name := subject.Meeting.Name; len(plan.Publishes[name]) == len(a.Publishes[name]) && !a.isShown(goal) {
				// The iteration is the last to go, since `barrier` needs it.
				fewer := iterations(a.Kernel)[name]
				if len(fewer) == len(a.Publishes[name]) {
					fewer = nil
				}
				plan.Publishes, changed = maps.Clone(plan.Publishes), true
				if plan.Publishes[name] = fewer; fewer == nil {
					delete(plan.Publishes, name)
				}
			}
		}
	}
	return changed
}

// recollections guesses that a variable follows from what the last meeting published.
func (g *probe) recollections() []*term.Term {
	remembered := map[*term.Term]*term.Term{}
	ghosts := flow.Set{}
	for _, w := range g.variables {
		if w.slot.Kind != outline.LocalSlot && len(w.next) == 1 && !g.isInvariant(w.next[0]) {
			remembered[w.next[0]], ghosts[w.symbol.Index] = w.symbol, true
		}
	}
	var claims []*term.Term
	for _, v := range g.variables {
		if v.slot.Kind != outline.LocalSlot || len(v.whole) != 1 {
			continue
		}
		value := v.whole[0].Replace(remembered)
		if !g.isInvariant(value) && !mentions(value, func(symbol int) bool { return symbol >= g.counter.Index && !ghosts[symbol] }) {
			claims = append(claims, term.Equal(v.symbol, value), term.Equal(v.symbol, term.Wrap(v.ty, value)))
		}
	}
	// A loop that tests at its end has passed that test on what it remembers.
	for _, back := range g.backs {
		for _, fact := range back.Facts[g.known:] {
			if test := fact.Term.Replace(remembered); fact.Origin == outline.Condition && !g.atHeader(fact.Term) && g.atHeader(test) {
				claims = lists.AppendNew(claims, test)
			}
		}
	}
	return claims
}
