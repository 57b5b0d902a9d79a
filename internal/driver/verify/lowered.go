package verify

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Lowered is a kernel as its theorems would be about it.
type Lowered struct {
	Report *Kernel
	Crate  string
	// Kernel is nil if there is none. The report's properties then say why.
	Kernel *kernel.Kernel
	// UnbuiltRequires are missing from the kernel's contract.
	UnbuiltRequires []contract.NotBuilt
}

// LowerAll translates the kernels under paths, and proves nothing.
func LowerAll(ctx context.Context, paths []string, options Options) (*Result, []Lowered, error) {
	result, jobs, err := load(ctx, paths, options)
	if err != nil {
		return nil, nil, err
	}
	err = each(ctx, jobs, options, func(j *job) { j.lower(ctx) })
	all := make([]Lowered, len(jobs))
	for i, j := range jobs {
		if all[i] = (Lowered{Report: j.report, Crate: j.sources.crate.Name}); j.lowered != nil {
			all[i].Kernel, all[i].UnbuiltRequires = j.lowered.Kernel, j.lowered.UnbuiltRequires
		}
	}
	return result, all, err
}
