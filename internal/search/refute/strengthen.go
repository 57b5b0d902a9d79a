package refute

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// maxUpgrades limits the runs that one hint may take.
const maxUpgrades = 48

// upgrade makes the atomic operations or fences at one place in the source stronger in one way.
type upgrade struct {
	span kernel.Span
	// adds is Acquire or Release, or else Relaxed for an upgrade that widens the scope.
	adds kernel.Ordering
}

// strengthening names the fewest orderings and scopes under which the witness's launch shows no race.
func (st *story) strengthening() Advice {
	needed := st.upgrades()
	if len(needed) == 0 || len(needed) > maxUpgrades || st.racesDespite(needed) {
		return nil
	}
	for i := len(needed) - 1; i >= 0; i-- {
		if fewer := slices.Concat(needed[:i], needed[i+1:]); !st.racesDespite(fewer) {
			needed = fewer
		}
	}
	var advice Advice
	joint, said := "give ", map[string]bool{}
	for _, u := range needed {
		instruction := strengthened(st.instructionsAt(u.span)[0], needed, u.span)
		what := "the whole device's scope"
		if u.adds != kernel.Relaxed {
			what = fmt.Sprintf("`%v` ordering", orderingOf(instruction))
		}
		kind := strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", instruction), "kernel."))
		if sentence := say("the ", kind, " on line ", u.span.Line, " ", what); !said[sentence.String()] {
			advice, joint, said[sentence.String()] = say(advice, joint, sentence), ", and ", true
		}
	}
	return advice
}

func (s *subject) instructionsAt(span kernel.Span) []kernel.Instruction {
	var all []kernel.Instruction
	for _, block := range s.kernel.Blocks {
		for _, statement := range block.Statements {
			if statement.Span.InAnyCall() == span.InAnyCall() && kernel.IsAtomic(statement.Instruction) {
				all = append(all, statement.Instruction)
			}
		}
	}
	return all
}

// upgrades lists those that change something, in the order of the source.
func (s *subject) upgrades() []upgrade {
	var all []upgrade
	for _, block := range s.kernel.Blocks {
		for _, statement := range block.Statements {
			for _, adds := range []kernel.Ordering{kernel.Release, kernel.Acquire, kernel.Relaxed} {
				u := upgrade{statement.Span.InAnyCall(), adds}
				if kernel.IsAtomic(statement.Instruction) && strengthened(statement.Instruction, []upgrade{u}, u.span) != statement.Instruction {
					all = append(all, u)
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b upgrade) int { return a.span.Line - b.span.Line })
	return distinct(all)
}

func (st *story) racesDespite(upgrades []upgrade) bool {
	k := *st.kernel
	k.Blocks = slices.Clone(k.Blocks)
	for i, block := range k.Blocks {
		k.Blocks[i].Statements = slices.Clone(block.Statements)
		for j, statement := range block.Statements {
			k.Blocks[i].Statements[j].Instruction = strengthened(statement.Instruction, upgrades, statement.Span)
		}
	}
	stronger := *st.subject
	stronger.kernel, stronger.program = &k, interp.Compile(&k)
	return stronger.follow(st.launch, st.found) != nil ||
		stronger.attempt(st.launch, kernel.Race, protagonists(st.fault), 4*st.found.steps+remedyEffort.steps/10) != nil
}

func strengthened(instruction kernel.Instruction, upgrades []upgrade, span kernel.Span) kernel.Instruction {
	apply := func(ordering *kernel.Ordering, scope *kernel.Scope, possible ...kernel.Ordering) {
		for _, u := range upgrades {
			switch {
			case u.span.InAnyCall() != span.InAnyCall():
			case u.adds == kernel.Relaxed:
				*scope = max(*scope, kernel.Gpu)
			case !slices.Contains(possible, u.adds) || *ordering == u.adds:
			case *ordering == kernel.Relaxed:
				*ordering = u.adds
			default:
				*ordering = max(*ordering, kernel.AcqRel)
			}
		}
	}
	switch in := instruction.(type) {
	case kernel.Load:
		apply(&in.Mode.Ordering, &in.Mode.Scope, kernel.Acquire)
		return in
	case kernel.Store:
		apply(&in.Mode.Ordering, &in.Mode.Scope, kernel.Release)
		return in
	case kernel.Update:
		apply(&in.Success, &in.Scope, kernel.Acquire, kernel.Release)
		return in
	case kernel.Fence:
		apply(&in.Ordering, &in.Scope, kernel.Acquire, kernel.Release)
		return in
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Meet:
	}
	return instruction
}

func orderingOf(instruction kernel.Instruction) kernel.Ordering {
	switch in := instruction.(type) {
	case kernel.Load:
		return in.Mode.Ordering
	case kernel.Store:
		return in.Mode.Ordering
	case kernel.Update:
		return in.Success
	case kernel.Fence:
		return in.Ordering
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Meet:
	}
	return kernel.Relaxed
}
