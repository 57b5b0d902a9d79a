package suggest

import (
	"context"
	"sync"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// Confirm infers a contract for each kernel under paths, and verifies the kernel under it. The
// outcomes are in the order of the result's kernels.
func Confirm(ctx context.Context, paths []string, options verify.Options) (*verify.Result, []Outcome, error) {
	var inferred sync.Map
	options.Amend = func(ctx context.Context, entry lower.Entry, report *verify.Kernel) *contract.Contract {
		inferred.Store(report, Outcome{Stated: entry.Contract})
		// If the kernel cannot be lowered, verifying it says why.
		suggestion, _ := Infer(ctx, entry, lower.Options{Strict: options.Strict})
		clauses, err := suggestion.Contract()
		if err == nil {
			inferred.Store(report, Outcome{Suggestion: suggestion, Stated: entry.Contract})
		}
		return clauses
	}
	options.Properties = []string{"race", "barrier", "memory", "panic"}
	result, err := verify.Run(ctx, paths, options)
	if err != nil {
		return nil, nil, err
	}
	outcomes := make([]Outcome, len(result.Kernels))
	for i, k := range result.Kernels {
		stored, _ := inferred.Load(k)
		outcomes[i], _ = stored.(Outcome)
		outcomes[i].Report = k
	}
	return result, outcomes, nil
}
