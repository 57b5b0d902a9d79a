package prove

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// SourceAccess stands for all the reads, or all the writes, that one place in the source makes.
type SourceAccess struct {
	Span   kernel.Span
	Writes bool
}

// AccessOf is what an instruction counts as, if it accesses memory. An update counts as a write.
func AccessOf(s kernel.Statement) (SourceAccess, bool) {
	_, accesses := kernel.AddressOf(s.Instruction)
	_, loads := s.Instruction.(kernel.Load)
	return SourceAccess{s.Span, !loads}, accesses
}

// Unreachable returns those of the accesses that it can show no thread of any allowed launch to make.
func Unreachable(ctx context.Context, k *kernel.Kernel, accesses []SourceAccess) []SourceAccess {
	s := newSearch(ctx, k, nil)
	s.solver.contract.addFirstInstances()
	e := s.explorer(strategy{}, outline.Plan{Frozen: Unwritten(k)})
	root := e.explore()
	if e.stopped() {
		return nil
	}
	summaries := root.allSummaries()
	return slices.DeleteFunc(slices.Clone(accesses), func(a SourceAccess) bool {
		return slices.ContainsFunc(summaries, func(at *outline.Summary) bool {
			return at.Touch != nil && a == SourceAccess{at.Span, at.Touch.Writes} && !e.holds(at, term.Zero)
		})
	})
}

// Consequences lists what the hardware's limits and a kernel's contract say of the inputs, without quantifiers.
func Consequences(k *kernel.Kernel) []*term.Term {
	all, checker := slices.Clone(kernel.Limits), outline.NewChecker(k, outline.Plan{})
	for _, clause := range k.Contract.Requires {
		if len(clause.Binders) == 0 {
			all = append(all, clause.Body)
		}
	}
	for _, instance := range firstInstances(checker) {
		all = append(all, instance.Term)
	}
	return all
}

func (c *contract) addFirstInstances() { c.plain = append(c.plain, firstInstances(c.checker)...) }

// firstInstances instantiates each quantified clause near the ends of its ranges. A clause that
// holds only while its range is empty shows there, although no goal reads its buffer.
func firstInstances(checker *outline.Checker) []outline.Hypothesis {
	var all []outline.Hypothesis
	for number, clause := range checker.Clauses {
		if len(clause.Binders) == 0 || clause.Span == (kernel.Span{}) {
			continue
		}
		instances := [][]*term.Term{nil}
		for _, binder := range clause.Binders {
			var longer [][]*term.Term
			for _, outer := range instances {
				bound := map[*term.Term]*term.Term{}
				for i, value := range outer {
					bound[term.Var(clause.Binders[i].Var)] = value
				}
				for _, value := range []*term.Term{binder.Low, term.Add(binder.Low, term.One), term.Sub(binder.Limit, term.One)} {
					longer = append(longer, append(slices.Clip(outer), checker.Pin(value.Replace(bound))))
				}
			}
			instances = longer[:min(len(longer), maxInstances)]
		}
		for _, values := range instances {
			all = append(all, checker.Instance(number, values))
		}
	}
	return all
}
