// Package refute looks for launches: one that a contract allows ([Launch]), and ones in which a
// kernel faults ([Quick], then [Search]). Every witness has run on the [interp.Machine].
//
// Nothing here is trusted, since Coq replays what it finds. Its limits count steps, so its
// answers are the same in every run unless a context ends first.
package refute

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Launch finds a small launch that the kernel's contract allows. Its error is an
// [*Unsatisfiable], [ErrNoLaunch] or the context's.
func Launch(ctx context.Context, k *kernel.Kernel, options Options) (kernel.Launch, error) {
	return newSubject(ctx, k).findLaunch(options)
}

// Broken lists the texts of the contract's clauses that a launch does not meet.
func Broken(ctx context.Context, k *kernel.Kernel, launch *kernel.Launch) []string {
	s := newSubject(ctx, k)
	s.eval.Use(launch)
	var texts []string
	for _, r := range s.rules {
		if !s.obeys(launch, r) {
			texts = append(texts, r.Text)
		}
	}
	return distinct(texts)
}

// FailsAtOnce reports whether the first few of the launches that [Quick] tries show a fault.
func FailsAtOnce(ctx context.Context, k *kernel.Kernel) bool {
	s, first := newSubject(ctx, k), quickEffort
	first.work /= 10
	var found findings
	s.explore(first, kernel.Properties, &found)
	return found != findings{} || s.doubted != [4]*Refutation{}
}

// Quick tries some small launches, which is cheap beside a proof that needs several attempts. It returns
// at most one refutation for each property, in the order of [kernel.Properties].
func Quick(ctx context.Context, k *kernel.Kernel) []Refutation {
	s := newSubject(ctx, k)
	var found findings
	s.explore(quickEffort, kernel.Properties, &found)
	s.exploreWithSums(&found)
	return s.refutations(found, kernel.Properties)
}

// Suspected looks briefly for a fault of the kind of the first suspicion, and returns the same form as [Quick].
func Suspected(ctx context.Context, k *kernel.Kernel, options Options) []Refutation {
	s, open := newSubject(ctx, k), []kernel.Property{options.Suspicions[0].Property}
	found, _ := s.searchBriefly(open, options)
	return s.refutations(found, open)
}

// Search tries much harder than [Quick] to refute the open properties, and returns the same form.
func Search(ctx context.Context, k *kernel.Kernel, open []kernel.Property, options Options) []Refutation {
	s := newSubject(ctx, k)
	found, hard := s.searchBriefly(open, options)
	s.explore(thoroughEffort, open, &found)
	s.investigate(options.Solver, smt.MostSteps, hard, open, &found)
	return s.refutations(found, open)
}

func (s *subject) searchBriefly(open []kernel.Property, options Options) (found findings, hard []question) {
	s.explore(quickEffort, open, &found)
	if blocks, _ := s.program.Meets(); blocks && slices.Contains(open, kernel.Race) {
		s.explore(aheadEffort, []kernel.Property{kernel.Race}, &found)
	}
	hard = s.investigate(options.Solver, smt.FewSteps, s.questions(options.Suspicions), open, &found)
	return found, hard
}

func (s *subject) refutations(found findings, wanted []kernel.Property) []Refutation {
	var all []Refutation
	for _, p := range kernel.Properties {
		switch {
		case !slices.Contains(wanted, p):
		case found[p] != nil:
			small := s.shrink(found[p])
			all = append(all, Refutation{Witness: small.witness, Explanation: s.explain(small)})
		case s.doubted[p] != nil:
			all = append(all, *s.doubted[p])
		}
	}
	return all
}

// Samples draws up to count launches that the contract allows, the same in every run.
func Samples(ctx context.Context, k *kernel.Kernel, count int) []kernel.Launch {
	s := newSubject(ctx, k)
	if s.bounds == nil {
		return nil
	}
	var launches []kernel.Launch
	for sa, i := s.newSampler(4), 0; i < count; i++ {
		if launch, ok := sa.draw(pick(sa, tiny, medium)); ok {
			launches = append(launches, launch)
		}
	}
	return launches
}
