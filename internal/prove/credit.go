package prove

import (
	"context"
	"slices"
	"sync"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/outline"
)

// Credit is an outline for a kernel's contract with one more clause for each debt.
type Credit struct {
	// Established lists the properties that hold if their debts do.
	Established []kernel.Property
	Debts       []Debt
	// Names has the source's names for some of the script's symbols.
	Names   map[int]string
	outline *outline.Outline
}

// OnCredit finds the outline that leaves a person the fewest goals to prove. Unless the properties
// can do without them, it keeps each of the kernel's hints, and owes what it cannot show of them.
func OnCredit(ctx context.Context, k *kernel.Kernel) *Credit {
	s := &search{kernel: k, flow: newFlow(k), solver: newSolver(ctx, outline.NewChecker(k, outline.Plan{})), wanted: kernel.Properties}
	s.needs, s.protocols = newNeeds(k, s.flow.whole.blocks, false), sync.OnceValue(s.inferProtocols)
	s.creditLimit = maxDebts
	best := s.try(strategy{}).credit
	for _, next := range s.fallbacks() {
		if best.coversAll() {
			s.creditLimit = len(best.Debts) - 1
		}
		if s.creditLimit < 0 || ctx.Err() != nil {
			break
		}
		if next.protocols && len(s.protocols()) == 0 {
			continue
		}
		if found := s.try(next).credit; found.isBetterThan(best) {
			best = found
		}
	}
	hinted := slices.ContainsFunc(k.Blocks, func(b kernel.Block) bool { return len(b.Invariants) > 0 })
	if hinted && (len(best.Debts) > 0 || !best.coversAll()) {
		if plain := Prove(ctx, k, Options{}).credit; plain.isBetterThan(best) {
			return plain
		}
	}
	return best
}

func (c *Credit) coversAll() bool { return len(c.Established) == len(kernel.Properties) }

func (c *Credit) isBetterThan(other *Credit) bool {
	return len(c.Established) > len(other.Established) || len(c.Established) == len(other.Established) && len(c.Debts) < len(other.Debts)
}

// Owed lists the positions of the debts that the properties rest on.
func (c *Credit) Owed(properties ...kernel.Property) (positions []int) {
	for i, d := range c.Debts {
		if d.isNeededFor(properties) {
			positions = append(positions, i)
		}
	}
	return positions
}

// OutlineFor cites only the debts of these properties. It is valid until the next call.
func (c *Credit) OutlineFor(properties []kernel.Property) *outline.Outline {
	for _, d := range c.Debts {
		switch {
		case d.settle == nil:
		case d.isNeededFor(properties):
			d.settle(d.why)
		default:
			d.settle(nil)
		}
	}
	return c.outline
}

// creditFor notes which properties rest on each debt. None rests on that of a guess that was given up.
func (a *attempt) creditFor(established []kernel.Property) *Credit {
	if len(established) == 0 {
		return &Credit{}
	}
	for i, d := range a.debts {
		switch o := a.outline; {
		case slices.Contains(o.ForAgreement, d.why):
			a.debts[i].Serves = kernel.Properties
		case slices.Contains(o.ForRace, d.why):
			a.debts[i].Serves = []kernel.Property{kernel.Race}
		case slices.Contains(o.ForBarrier, d.why):
			a.debts[i].Serves = []kernel.Property{kernel.Barrier}
		case slices.Contains(o.ForInitialisation, d.why):
			a.debts[i].Serves = []kernel.Property{kernel.Memory}
		}
	}
	return &Credit{established, a.debts, a.names, a.outline}
}
