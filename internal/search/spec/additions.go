package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// additions lists the plans in which the claim's sum is shared among the threads that update the result.
func (s *search) additions(base Plan, p *prepared) (all []Plan) {
	added := addedBy(p.claim, base.Result)
	if added == nil {
		return nil
	}
	base.Method, base.Owner = Added, giver(p)
	for _, update := range s.updates {
		if len(p.tables) == 0 {
			all = append(all, single(base, added, update, p)...)
		}
		sum, ok := itemised(added, p, update)
		if !ok || update.Allocation != base.Result.Allocation {
			continue
		}
		who := updatersOf(update, base.Result)
		if from := reaching([]prove.Access{update}, base.Result, p)[0]; len(update.Loops) > 0 && update.Round != term.Zero {
			who.fixed[term.Var(kernel.ThreadX)] = from.At(term.Var(kernel.ThreadX)) // a loop goes through the block's totals
		}
		for _, w := range s.walks(sum, base.Result, update, who) {
			if base.Sharing, ok = w.sharing(sum, who); ok && !slices.ContainsFunc(all, base.sharesAlike) {
				all = append(all, s.withInvariants(base, base.shared(p))...)
			}
		}
	}
	return all
}

// single lists the plans in which the one thread whose update reaches the result adds all of the amount.
func single(plan Plan, added *term.Term, update prove.Access, p *prepared) (all []Plan) {
	if !isPositional(update.Offset) || len(update.Offset.Vars()) == 0 {
		return nil
	}
	for _, owner := range owners(reaching([]prove.Access{update}, plan.Result, p)) {
		plan.Sharing = Sharing{
			First: term.Zero, Limit: term.One, Value: added, Running: term.If(term.Less(term.Zero, itemVar), added, term.Zero),
			Gives: term.Equal(update.Offset, plan.Result.Offset), Steps: term.One, Item: term.Zero, Taker: owner, TakerStep: term.Zero,
		}
		all = append(all, plan)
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

// updaters are the threads that come to an update of the result.
type updaters struct {
	// fixed has the axes along which they all have one place, and conditions are about the others.
	fixed      bindings
	conditions []*term.Term
}

func updatersOf(update prove.Access, result Element) updaters {
	who := updaters{fixed: bindings{}}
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

func (who updaters) equations() (all []*term.Term) {
	for _, axis := range ownPosition() {
		if place := who.fixed[axis]; place != nil {
			all = append(all, term.Equal(axis, place))
		}
	}
	return all
}
