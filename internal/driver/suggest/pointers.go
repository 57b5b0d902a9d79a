package suggest

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/vacuity"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// asIfApart restates a check on an allocation that several buffers share as one on the buffer that it starts from.
func asIfApart(k *kernel.Kernel, check *term.Term) *term.Term {
	for _, p := range k.Parameters {
		if p.Value != nil || p.Offset == term.Zero {
			continue
		}
		shared, starts := k.Allocations[p.Allocation-1], false
		apart := map[*term.Term]*term.Term{shared.Extent: term.Mul(term.Int(p.Stride), p.Length)}
		p.Offset.Walk(func(leaf *term.Term) {
			if leaf.Kind == term.KindInput {
				apart[leaf], starts = term.Zero, starts || mentions(check, leaf) && !mentions(shared.Base, leaf)
			}
		})
		if starts && mentions(check, shared.Extent) {
			return check.Replace(apart)
		}
	}
	return check
}

// orNull lets each clause that asks for elements of a pointer which may be null hold for null too.
func (s *search) orNull(clauses []string) []string {
	clauses = slices.Clone(clauses)
	for i, clause := range clauses {
		for _, name := range s.draft.Nullable {
			if strings.HasPrefix(clause, name+".len() >") {
				clauses[i] = name + ".is_null() || " + clause
			}
		}
	}
	return clauses
}

// meetAssertions adds what the kernel asserts of its pointers: each clause that avoids a sampled
// panic, and rules out no access.
func (s *search) meetAssertions(c candidate) candidate {
	for range s.draft.PointerDefaults {
		panics := refute.Sample{Faults: lists.Filter(c.sample.Faults, func(f refute.SampledFault) bool { return f.Property == kernel.Panic })}
		index := slices.IndexFunc(s.draft.PointerDefaults, func(clause string) bool {
			return s.under([]string{clause}) != nil && s.breaks(panics, []string{clause}) && s.deadUnder(append(slices.Clone(c.clauses), clause)) == s.deadUnder(c.clauses)
		})
		if index < 0 {
			break
		}
		added := s.draft.PointerDefaults[index]
		for i, clause := range c.clauses {
			c.clauses[i] = strings.TrimPrefix(clause, strings.TrimPrefix(added, "!")+" || ")
		}
		c.clauses = append(c.clauses, added)
		c.sample = refute.Probe(s.ctx, s.under(c.clauses))
	}
	return c
}

func (s *search) deadUnder(clauses []string) int {
	return len(vacuity.Check(s.ctx, s.under(clauses)).Dead)
}
