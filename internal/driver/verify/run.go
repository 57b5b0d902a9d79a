package verify

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/theories"
)

// The solver that the search for witnesses uses if it is on PATH.
const (
	Solver            = "z3"
	SolverInstallHint = "sudo apt-get install z3 (Debian, Ubuntu), or brew install z3"
)

// tools are what all of a run's kernels share.
type tools struct {
	library *theories.Library
	pool    *theories.Pool
	// whole compiles what a partial library lacks.
	whole  func() (*theories.Library, error)
	search refute.Options
	stored *verdictCache
	code   *assemblies
	strict bool
}

func (t *tools) ready(ctx context.Context, options Options) (err error) {
	if t.library, t.pool, err = options.Coq.open(ctx, options); err != nil {
		return err
	}
	t.whole = sync.OnceValues(func() (*theories.Library, error) {
		if !t.library.Partial {
			return t.library, nil
		}
		return options.library.Build(ctx, options.Progress)
	})
	if path, err := exec.LookPath(Solver); err == nil {
		t.search.Solver = smt.Solver(path)
	}
	t.stored = openCache(ctx, t.library, t.search, options)
	return nil
}

// Run verifies the kernels under paths. It returns an error only if there is no kernel to report on.
func Run(ctx context.Context, paths []string, options Options) (*Result, error) {
	options.proves = true
	code, err := openAssemblies(options.PTX)
	if err != nil {
		return nil, err
	}
	options.code = code
	if options, err = options.withTheories(); err != nil {
		return nil, err
	}
	if options.Coq == nil {
		options.Coq = KeepCoq(ctx)
		defer options.Coq.Close()
	} else {
		defer options.Coq.rest()
		defer arith.Forget() // the process goes on to other runs
	}
	defer arith.Use()()
	// Coq's side gets ready while rustc runs, and is abandoned if there turns out to be nothing to verify.
	readying, abandon := context.WithCancel(ctx)
	t := tools{code: code, strict: options.Strict}
	var group errgroup.Group
	group.Go(func() error { return t.ready(readying, options) })
	defer func() { abandon(); _ = group.Wait() }()
	result, jobs, err := load(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		result.noteTheories(options)
		return result, nil
	}
	surveyed := options.LastRun.survey(ctx, paths, result, options)
	defer surveyed()
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if t.search.Solver == "" {
		result.Warnings = append(result.Warnings,
			fmt.Sprintf("%s is not on PATH, so some faults stay unknown; install it with: %s", Solver, SolverInstallHint))
	}
	err = each(ctx, jobs, options, func(j *job) {
		update := Update{Name: j.entry.Name, Total: len(jobs)}
		options.tell(update)
		j.coq = t.newProver()
		if j.amend(ctx, &t, options); j.lower(ctx) {
			update.Cached = j.settle(ctx, &t)
			j.suggest(ctx, &t, options)
		} else if j.lacksClause() {
			j.settlePartly(ctx, &t)
		} else {
			j.refuteOversized(ctx, &t)
		}
		update.Finished, update.Elapsed = j.report, time.Since(j.clock.start)
		options.tell(update)
	})
	for _, j := range jobs {
		if j.badInput != nil {
			result.Errors = append(result.Errors, j.badInput.Error())
		}
	}
	result.noteTheories(options)
	for _, k := range result.Kernels {
		k.compare(options.isPartial())
	}
	if err == nil {
		options.LastRun.keep(surveyed(), result, jobs, t.library.Path)
	}
	return result, err
}

// Translate gives each kernel under paths a module that states its obligations, and proves none.
// A kernel without a module has properties that say why.
func Translate(ctx context.Context, paths []string, options Options) (*Result, error) {
	options, err := options.withTheories()
	if err != nil {
		return nil, err
	}
	result, jobs, err := load(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	result.noteTheories(options)
	return result, each(ctx, jobs, options, func(j *job) { j.translate(ctx) })
}
