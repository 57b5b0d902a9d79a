package verify

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/cuq-verifier/cuq/internal/refute"
	"github.com/cuq-verifier/cuq/internal/smt"
	"github.com/cuq-verifier/cuq/theories"
)

// The solver that the search for witnesses uses if it is on PATH.
const (
	Solver            = "z3"
	SolverInstallHint = "sudo apt-get install z3 (Debian, Ubuntu), or brew install z3"
)

// Run verifies the kernels under paths. It returns an error only if there is no kernel to report on.
func Run(ctx context.Context, paths []string, options Options) (*Result, error) {
	code, err := openAssemblies(options.PTX)
	if err != nil {
		return nil, err
	}
	result, jobs, err := load(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		return result, nil
	}
	library, err := theories.Build(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	var search refute.Options
	if path, err := exec.LookPath(Solver); err == nil {
		search.Solver = smt.Solver(path)
	} else {
		result.Warnings = append(result.Warnings,
			fmt.Sprintf("%s is not on PATH, so some faults stay unknown; install it with: %s", Solver, SolverInstallHint))
	}
	stored := openMemory(ctx, library, search, options)
	err = each(ctx, jobs, options, func(j *job) {
		update := Update{Name: j.entry.Name, Total: len(jobs)}
		options.tell(update)
		if j.lower(ctx) {
			update.Cached = stored.settle(j, func() { j.verify(ctx, library, search, code) })
		}
		update.Finished, update.Elapsed = j.report, time.Since(j.clock.start)
		options.tell(update)
	})
	for _, j := range jobs {
		if j.badInput != nil {
			result.Errors = append(result.Errors, j.badInput.Error())
		}
	}
	for _, k := range result.Kernels {
		k.compare(options.isPartial())
	}
	return result, err
}

// Translate gives each kernel under paths a module that states its obligations, and proves none.
// A kernel without a module has properties that say why.
func Translate(ctx context.Context, paths []string, options Options) (*Result, error) {
	result, jobs, err := load(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	return result, each(ctx, jobs, options, func(j *job) { j.translate(ctx) })
}
