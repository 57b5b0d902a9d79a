package verify

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/internal/driver/survey"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// load builds each input, and returns a result whose kernels the jobs fill in. An input that
// cannot be read is among the result's errors, unless that leaves no kernel.
func load(ctx context.Context, paths []string, options Options) (*Result, []*job, error) {
	if err := options.Validate(); err != nil {
		return nil, nil, err
	}
	options.Build.Progress, options.Build.Timeout, options.Build.Answers = options.Progress, options.Timeout, &sync.Map{}
	if options.code == nil {
		var err error
		if options.code, err = openAssemblies(options.PTX); err != nil {
			return nil, nil, err
		}
	}
	result := &Result{Kernels: []*Kernel{}, crates: map[string][]*rustc.Crate{}}
	var jobs []*job
	for _, in := range readInputs(ctx, distinct(paths), options) {
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		path, found, notBuilt, problems := in.path, in.jobs, in.notBuilt, in.problems
		if in.crates != nil {
			result.crates[path] = in.crates
		}
		result.Warnings = append(result.Warnings, in.warnings...)
		if len(found)+len(problems) == 0 {
			result.Warnings = append(result.Warnings, "found no kernel in "+path)
		}
		for _, problem := range problems {
			options.reject(path, problem)
			if !slices.Contains(result.Errors, problem.Error()) {
				result.Errors = append(result.Errors, problem.Error())
			}
		}
		jobs, result.NotBuilt = append(jobs, found...), union(result.NotBuilt, notBuilt)
	}
	for _, j := range jobs {
		result.forgetBuilt(j.report)
	}
	if len(jobs) == 0 && len(result.Errors) == 0 {
		return nil, nil, &NoKernelError{paths, result.NotBuilt}
	}
	inputs, err := inputFiles(ctx, jobs, options)
	if err != nil {
		return nil, nil, err
	}
	nameModules(jobs)
	jobs, err = choose(jobs, options)
	if err != nil {
		result.Errors = append(result.Errors, err.Error())
	}
	if len(jobs) == 0 {
		return nil, nil, errors.New(strings.Join(result.Errors, "\nerror: "))
	}
	if options.Shard != (Share{}) {
		jobs, result.Shard = split(jobs, inputs, options)
	}
	for _, j := range jobs {
		result.Kernels = append(result.Kernels, j.report)
	}
	return result, jobs, nil
}

// input is what one path holds.
type input struct {
	path     string
	jobs     []*job
	notBuilt []NotBuilt
	problems []error
	warnings []string
	// crates is nil unless a later run can be recalled from them.
	crates []*rustc.Crate
}

// readInputs builds as many paths at once as there are jobs.
func readInputs(ctx context.Context, paths []string, options Options) []input {
	inputs := make([]input, len(paths))
	var group errgroup.Group
	group.SetLimit(options.Jobs)
	for i, path := range paths {
		group.Go(func() error {
			in := &inputs[i]
			in.path = path
			in.jobs, in.notBuilt, in.problems = in.discoverAll(ctx, path, options)
			return nil
		})
	}
	_ = group.Wait() // each input has its own problems
	return inputs
}

// distinct drops a path that names the same input as an earlier one.
func distinct(paths []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		defer func() { seen[path] = true }()
		return seen[path]
	})
}

func (in *input) discover(ctx context.Context, path string, options Options) (jobs []*job, notBuilt []NotBuilt, problems []error) {
	type inventory struct {
		crates   []*rustc.Crate
		listings []*survey.Listing
		notBuilt []survey.NotBuilt
	}
	found, err := guard(ctx, func(ctx context.Context) (found inventory, err error) {
		if found.crates, err = rustc.Build(ctx, path, options.Build); err == nil {
			found.listings, found.notBuilt, err = survey.Crates(ctx, found.crates)
		}
		return found, err
	})
	if err != nil {
		return nil, nil, []error{unreadable(path, err)}
	}
	hosts := readHosts(ctx, found.listings, options)
	in.crates = append(found.crates, hosts.crates()...)
	for _, listing := range found.listings {
		files, first := newSources(listing.Crate), len(jobs)
		if mistake, ok := errors.AsType[*contract.Error](listing.Err); ok {
			problems = append(problems, placed{contractMistake(files, mistake)})
		} else if listing.Err != nil {
			problems = append(problems, listing.Err)
		}
		for _, entry := range listing.Kernels {
			jobs = append(jobs, newJob(rustSubject(entry.Entry, files, options), files, options))
			jobs[len(jobs)-1].launchFrom(ctx, hosts)
		}
		for _, config := range listing.Configs {
			if err := attachExpectations(files, config, jobs[first:]); err != nil {
				problems = append(problems, err)
			}
		}
	}
	for _, n := range found.notBuilt {
		files := newSources(found.listings[0].Crate)
		notBuilt = append(notBuilt, NotBuilt{Name: n.Name, File: files.fromHere(n.File), Path: files.fromRoot(n.File), Line: n.Line, Why: n.Why})
	}
	return jobs, notBuilt, problems
}

func unreadable(path string, err error) error {
	if bug, ok := errors.AsType[*crash](err); ok {
		return fmt.Errorf("cuq failed while reading %s: %w; %s\n%s", path, err, bugHint, bug.stack)
	}
	return err
}

// choose keeps the kernels that are selected and have a wanted property.
func choose(jobs []*job, options Options) ([]*job, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	selected, err := selectKernels(options.Kernels, namesOf(jobs))
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !selected[j.entry.Name] || len(j.properties) == 0 })
	if len(jobs) == 0 {
		return nil, errors.New("--property ensures selects nothing, because no selected kernel has an `ensures` clause")
	}
	return jobs, nil
}

func namesOf(jobs []*job) []string {
	names := make([]string, len(jobs))
	for i, j := range jobs {
		names[i] = j.entry.Name
	}
	return names
}

// nameModules gives the modules names that differ even on a file system that ignores case.
func nameModules(jobs []*job) {
	uses := map[string]int{}
	for _, j := range jobs {
		j.module = emit.ModuleName(j.entry.Name)
		key := strings.ToLower(j.module)
		if uses[key]++; uses[key] > 1 {
			j.module = fmt.Sprint(j.module, "_", uses[key])
		}
	}
}

func newSubject(entry lower.Entry, strict bool) subject {
	return subject{Name: entry.Name, Span: entry.Span, Contract: entry.Contract, source: entry, lower: func(ctx context.Context) (*translation, error) {
		result, err := lower.Lower(ctx, entry, lower.Options{Strict: strict})
		return (*translation)(result), err
	}}
}
