package prove

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Termination stands beside the kinds of fault in what an open goal serves.
const Termination = kernel.Panic + 1

var everyProperty = append(slices.Clip(kernel.Properties), Termination)

// ConditionalProof is an outline for a kernel's contract with one more clause for each open goal.
type ConditionalProof struct {
	// Established lists the properties that hold if their open goals do.
	Established []kernel.Property
	OpenGoals   []OpenGoal
	// Names has the source's names for some of the script's symbols.
	Names map[int]string
	// Ranking is set if the outline's loops end, given the goals that serve [Termination].
	Ranking *Ranking
	attempt *attempt
}

// ProveConditionally finds the outline that leaves a person the fewest goals to prove. Unless the properties
// can do without them, it keeps each of the kernel's hints, and leaves open what it cannot show of them.
// The goals of ranks come last, so they change no other's number.
func ProveConditionally(ctx context.Context, k *kernel.Kernel) *ConditionalProof {
	c := proveSafetyConditionally(ctx, k)
	if a := c.attempt; a != nil {
		a.openGoalLimit = len(a.openGoals) + maxOpenGoals
		if ranking := a.rank(); len(ranking.Unranked) == 0 {
			c.Ranking = ranking
		}
		c.OpenGoals = a.openGoals
	}
	return c
}

func proveSafetyConditionally(ctx context.Context, k *kernel.Kernel) *ConditionalProof {
	s := newSearch(ctx, k, kernel.Properties)
	s.openGoalLimit = maxOpenGoals
	best := s.try(strategy{}).conditional
	for _, next := range s.fallbacks() {
		if best.coversAll() {
			s.openGoalLimit = len(best.OpenGoals) - 1
		}
		if s.openGoalLimit < 0 || ctx.Err() != nil {
			break
		}
		if s.isPointless(next) {
			continue
		}
		if found := s.try(next).conditional; found.isBetterThan(best) {
			best = found
		}
	}
	hinted := slices.ContainsFunc(k.Blocks, func(b kernel.Block) bool { return len(b.Invariants) > 0 })
	if hinted && (len(best.OpenGoals) > 0 || !best.coversAll()) {
		if plain := Prove(ctx, k, Options{}).conditional; plain.isBetterThan(best) {
			return plain
		}
	}
	return best
}

func (c *ConditionalProof) coversAll() bool { return len(c.Established) == len(kernel.Properties) }

func (c *ConditionalProof) isBetterThan(other *ConditionalProof) bool {
	return len(c.Established) > len(other.Established) || len(c.Established) == len(other.Established) && len(c.OpenGoals) < len(other.OpenGoals)
}

// Provable adds [Termination] to what is established, if the loops end.
func (c *ConditionalProof) Provable() []kernel.Property {
	if c.Ranking == nil {
		return c.Established
	}
	return append(slices.Clip(c.Established), Termination)
}

// GoalsOf lists the positions of the open goals that the properties rest on.
func (c *ConditionalProof) GoalsOf(properties ...kernel.Property) (positions []int) {
	for i, d := range c.OpenGoals {
		if d.isNeededFor(properties) {
			positions = append(positions, i)
		}
	}
	return positions
}

// OutlineFor cites only the open goals of these properties. It is valid until the next call.
func (c *ConditionalProof) OutlineFor(properties []kernel.Property) *outline.Outline {
	for _, d := range c.OpenGoals {
		switch {
		case d.settle == nil:
		case d.isNeededFor(properties):
			d.settle(d.why)
		default:
			d.settle(nil)
		}
	}
	return c.attempt.outline
}

// conditionalProof notes which properties rest on each open goal. None rests on that of a guess that was given up.
func (a *attempt) conditionalProof(established []kernel.Property) *ConditionalProof {
	if len(established) == 0 || len(a.Prophecies) > 0 {
		return &ConditionalProof{}
	}
	for i, d := range a.openGoals {
		switch o := a.outline; {
		case slices.Contains(o.ForAgreement, d.why):
			a.openGoals[i].Serves = everyProperty
		case slices.Contains(o.ForRace, d.why):
			a.openGoals[i].Serves = []kernel.Property{kernel.Race}
		case slices.Contains(o.ForBarrier, d.why):
			a.openGoals[i].Serves = []kernel.Property{kernel.Barrier}
		case slices.Contains(o.ForInitialisation, d.why):
			a.openGoals[i].Serves = []kernel.Property{kernel.Memory}
		}
	}
	return &ConditionalProof{Established: established, OpenGoals: a.openGoals, Names: a.names, attempt: a}
}
