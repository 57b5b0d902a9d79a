package verify

import (
	"context"
	"time"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// Amender returns clauses to add to a kernel's contract, or nil. The report is not filled in yet.
type Amender func(ctx context.Context, entry lower.Entry, report *Kernel) *contract.Contract

// amend gives the amender as much time as the kernel has, and then restarts the clock.
func (j *job) amend(ctx context.Context, options Options) {
	if options.Amend == nil {
		return
	}
	entry := j.entry.source
	more, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (*contract.Contract, error) {
		return options.Amend(ctx, entry, j.report), nil
	})
	if j.clock.start = time.Now(); err != nil {
		j.report.Warnings = append(j.report.Warnings, j.failure("searching for a contract of", err))
	}
	for _, clause := range contract.Merge(more).Requires {
		j.report.Requires = append(j.report.Requires, clause.Text)
	}
	entry.Contract = contract.Merge(entry.Contract, more)
	j.entry = newSubject(entry, options.Strict)
}
