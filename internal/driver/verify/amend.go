package verify

import (
	"context"
	"time"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// Amendable is a kernel whose contract is not settled yet.
type Amendable struct {
	Stated *contract.Contract
	// Crate names its crate or its file. Table is a name that means only it in the cuq.toml of Dir, or "" if none does.
	Crate, Dir, Table string
	// Draft lowers it under a contract.
	Draft func(context.Context, *contract.Contract) (*ir.Draft, error)
}

func (j *job) amendable(strict bool) Amendable {
	s := j.entry
	k := Amendable{Stated: s.Contract, Crate: j.sources.crate.Name, Dir: j.sources.crate.Dir, Table: s.source.Table}
	if s.source.Crate == nil {
		k.Table = s.Name
	}
	k.Draft = func(ctx context.Context, clauses *contract.Contract) (*ir.Draft, error) {
		amended := s.under(clauses, strict)
		if amended.code == nil {
			return lower.NewDraft(ctx, amended.source, lower.Options{Strict: strict})
		}
		result, err := amended.lowerEmitted(ctx, strict)
		if err != nil {
			return nil, err
		}
		return result.Draft, nil
	}
	return k
}

// Amender returns clauses to add to a kernel's contract, or nil. The report is not filled in yet.
type Amender func(ctx context.Context, k Amendable, report *Kernel) *contract.Contract

// amend gives the amender as much time as the kernel has, and then restarts the clock.
func (j *job) amend(ctx context.Context, options Options) {
	if options.Amend == nil {
		return
	}
	k := j.amendable(options.Strict)
	more, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (*contract.Contract, error) {
		return options.Amend(ctx, k, j.report), nil
	})
	if j.clock.start = time.Now(); err != nil {
		j.report.Warnings = append(j.report.Warnings, j.failure("searching for a contract of", err))
	}
	for _, clause := range contract.Merge(more).Requires {
		j.report.Requires = append(j.report.Requires, clause.Text)
	}
	j.entry = j.entry.under(contract.Merge(j.entry.Contract, more), options.Strict)
}
