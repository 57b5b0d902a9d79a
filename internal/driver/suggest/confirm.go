package suggest

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
)

// Confirm infers a contract for each kernel under paths, and verifies the kernel under it. The
// outcomes are in the order of the result's kernels.
func Confirm(ctx context.Context, paths []string, options verify.Options) (*verify.Result, []Outcome, error) {
	var inferred sync.Map
	options.Amend = func(ctx context.Context, k verify.Amendable, report *verify.Kernel) *contract.Contract {
		outcome := Outcome{Stated: k.Stated, File: filepath.Join(k.Dir, contract.ConfigName), Table: k.Table, crate: k.Crate}
		inferred.Store(report, outcome)
		// If the kernel cannot be lowered, verifying it says why.
		outcome.Suggestion, _ = Infer(ctx, k)
		clauses, err := outcome.Contract()
		if err == nil {
			inferred.Store(report, outcome)
		}
		return clauses
	}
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
	return result, tellApart(outcomes), nil
}

// tellApart adds the crate to a name that the kernels of separate inputs share.
func tellApart(outcomes []Outcome) []Outcome {
	renamed := slices.Clone(outcomes)
	for i, o := range outcomes {
		isNamesake := func(other Outcome) bool {
			return other.Report != o.Report && len(contract.Entry{Name: o.Table}.Matches([]string{other.Table, other.Report.Name})) > 0
		}
		if o.Table != "" && slices.ContainsFunc(outcomes, func(other Outcome) bool { return other.crate != o.crate && isNamesake(other) }) {
			renamed[i].Table = o.crate + "::" + o.Report.Name
		}
	}
	return renamed
}

// Suggest is a [verify.Suggester].
func Suggest(ctx context.Context, k verify.Amendable) verify.Suggested {
	s, _ := Infer(ctx, k) // the kernel has been lowered before
	if s.Excludes != "" {
		s.Cautions = append(s.Cautions, s.Excludes)
	}
	return verify.Suggested{Requires: s.Requires, SharedRefWrites: s.SharedRefWrites, Cautions: s.Cautions}
}
