package refute

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Sample is what a few launches show. Nothing in it is shrunk or explained.
type Sample struct {
	// Ran is set if the contract allows some launch that was found.
	Ran bool
	// Faults has at most one for each property.
	Faults []SampledFault
}

// SampledFault is a launch that faults, with the condition that fails if it is one thread's.
type SampledFault struct {
	Property  kernel.Property
	Launch    kernel.Launch
	Condition *term.Term
}

// Probe tries the launches of [Quick], for a caller that compares many contracts.
func Probe(ctx context.Context, k *kernel.Kernel) Sample {
	s := newSubject(ctx, k)
	if _, err := s.findLaunch(Options{}); err != nil {
		return Sample{}
	}
	var found findings
	s.explore(quickEffort, kernel.Properties, &found)
	sample := Sample{Ran: true}
	for _, f := range slices.DeleteFunc(found[:], func(f *finding) bool { return f == nil }) {
		sample.Faults = append(sample.Faults, SampledFault{f.fault.Property, f.witness.Launch, f.fault.Condition})
	}
	return sample
}
