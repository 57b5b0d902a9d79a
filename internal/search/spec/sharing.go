package spec

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Sharing mirrors [sharing]: which thread adds which items of a total.
type Sharing struct {
	First, Limit *term.Term
	// Value and Running are over an item: what it adds, and the sum of those before it.
	Value, Running *term.Term
	// Gives and Steps are over a thread's position, and Item and StepValue are over a step as well.
	Gives, Steps, Item, StepValue *term.Term
	// Taker and TakerStep are over an item.
	Taker     [6]*term.Term
	TakerStep *term.Term
	// Outlines are for [total_goals].
	Outlines []*outline.Outline

	// fixed has the axes along which all that give have one place.
	fixed bindings
	// done has, for a loop's header, the steps that are over when an iteration starts.
	done map[int]*term.Term
	// isByTeam says that a step is a thread of the giver's team, and then one of that thread's own steps.
	isByTeam bool
}

// The variables of a sharing's terms. A thread's position is as in a kernel.
var itemVar, stepVar = term.Var(1), term.Var(kernel.FirstLocal)

func call(t *term.Term, arguments ...*term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		switch {
		case leaf.Kind != term.KindVar:
			return nil
		case leaf.Index >= 1 && leaf.Index <= len(arguments):
			return arguments[leaf.Index-1]
		default:
			return term.Zero
		}
	})
}

func ownPosition() (position [6]*term.Term) {
	for axis := range position {
		position[axis] = term.Var(axis + 1)
	}
	return position
}

func (s Sharing) isItem(i *term.Term) *term.Term { return term.Within(s.First, i, s.Limit) }

func (s Sharing) takes(who [6]*term.Term, step *term.Term) *term.Term {
	return term.And(call(s.Gives, who[:]...), term.Within(term.Zero, step, call(s.Steps, who[:]...)))
}

func (s Sharing) itemAt(who [6]*term.Term, step *term.Term) *term.Term {
	return call(s.Item, append(who[:], step)...)
}

func (s Sharing) taker(i *term.Term) (who [6]*term.Term) {
	for axis, along := range s.Taker {
		who[axis] = call(along, i)
	}
	return who
}

func (s Sharing) summand(who [6]*term.Term, step *term.Term) *term.Term {
	i := s.itemAt(who, step)
	return term.If(s.isItem(i), call(s.Value, i), term.Zero)
}

// goal is an implication over a thread's position and one number.
type goal struct {
	given, wanted *term.Term
	steps         []*term.Term
	otherwise     string
}

// goals mirrors [total_goals].
func (s Sharing) goals(result Element, claim *term.Term) []goal {
	n, ty := stepVar, result.Type
	who, step, own := s.taker(n), call(s.TakerStep, n), s.itemAt(ownPosition(), n)
	back := s.taker(own)
	total := term.If(term.Less(s.Limit, s.First), term.Zero, term.Sub(call(s.Running, s.Limit), call(s.Running, s.First)))
	return []goal{{
		given:  s.takes(ownPosition(), n),
		wanted: term.Equal(s.StepValue, s.summand(ownPosition(), n)),
		steps:  []*term.Term{s.isItem(own)},
	}, {
		given:  s.isItem(n),
		wanted: term.Equal(term.Wrap(ty, term.Add(call(s.Running, n), call(s.Value, n))), term.Wrap(ty, call(s.Running, term.Add(n, term.One)))),
	}, {
		given:     s.isItem(n),
		wanted:    term.And(isLaunched(who[:]), term.And(s.takes(who, step), term.Equal(s.itemAt(who, step), n))),
		otherwise: "no thread adds one of the sum's terms",
	}, {
		given:     term.And(s.takes(ownPosition(), n), s.isItem(own)),
		wanted:    term.And(isAt(back[:]), term.Equal(n, call(s.TakerStep, own))),
		steps:     []*term.Term{term.Equal(n, call(s.TakerStep, own))},
		otherwise: "one of the sum's terms is added twice",
	}, {
		given:  term.Equal(result.final(), term.Wrap(ty, term.Add(result.initial(), total))),
		wanted: claim,
	}}
}

// prove mirrors [implication].
func (g goal) prove(ctx context.Context, contract kernel.Contract, thorough bool) *prove.Result {
	k := &kernel.Kernel{Locals: []kernel.Local{{Type: term.Integer}}, Contract: contract, Blocks: []kernel.Block{{
		Statements: []kernel.Statement{
			{Instruction: kernel.Choose{Target: stepVar.Index}},
			{Instruction: kernel.Require{Otherwise: kernel.Memory, Condition: g.given}},
			{Instruction: assert(g.wanted, "")},
		},
		Terminator: kernel.Return{},
	}}}
	return prove.Assertions(ctx, k, prove.Guidance{Steps: steps{{Index: 2}: g.steps}}, thorough)
}

// proveSharing fills in the outlines which show that the threads' shares add up to the claim.
func (s *search) proveSharing(ctx context.Context, plan *Plan, contract kernel.Contract, claim *term.Term, thorough bool) *Open {
	plan.Sharing.Outlines = nil
	// Where every step takes an item, the table's laws can do without the test.
	plan.Sharing.StepValue = call(plan.Sharing.Value, plan.Sharing.Item)
	for i, g := range plan.Sharing.goals(plan.Result, claim) {
		result := g.prove(ctx, contract, thorough)
		if i == 0 && len(result.Established) == 0 {
			plan.Sharing.StepValue = plan.Sharing.summand(ownPosition(), stepVar)
			result = plan.Sharing.goals(plan.Result, claim)[0].prove(ctx, contract, thorough)
		}
		if len(result.Established) == 0 {
			if g.otherwise == "" {
				return explain(nil)
			}
			return &Open{Reason: "cuq could not rule out that " + g.otherwise}
		}
		plan.Sharing.Outlines = append(plan.Sharing.Outlines, result.Outline)
	}
	return nil
}

// giver is the thread that the ghost program of a total follows.
func giver(p *prepared) (who [6]*term.Term) {
	for axis := range who {
		who[axis] = term.Input(p.reached.Input + axis)
	}
	return who
}

// shared continues p with the giver, and has only the laws and the table of that thread's share.
func (plan *Plan) shared(p *prepared) *prepared {
	const total, index = 1, 2
	who := giver(p)
	more := &prepared{claim: p.claim, chosen: p.chosen, reached: Frontier{p.reached.Input + len(who), p.reached.Allocation}}
	more.tabulate(kernel.Fold{
		Total: total, Index: index, Type: plan.Result.Type, Low: term.Zero, Limit: call(plan.Sharing.Steps, who[:]...),
		Next: kernel.Expression{Value: term.Add(term.Var(total), call(plan.Sharing.StepValue, append(who[:], term.Var(index))...))},
	}, bindings{}, plan.Layout, plan.Measure)
	return more
}
