package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cuq-verifier/cuq/internal/driver/survey/nearmiss"
	"github.com/cuq-verifier/cuq/internal/search/tidy"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/cuda"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// codeFinder returns a kernel's emitted code. It may have to compile that first.
type codeFinder func(context.Context) (emitted.Entry, error)

// inEmittedCode is the subject whose kernel is what a compiler has made of s.
func (s subject) inEmittedCode(find codeFinder, files *sources, strict bool) subject {
	s.code = func(ctx context.Context) (emitted.Entry, error) {
		entry, err := find(ctx)
		if err == nil {
			files.remember(entry.Code.SpanAt(1).File, entry.Code.Text)
		}
		entry.Optimiser = tidy.Optimise
		return entry, err
	}
	return s.under(s.Contract, strict)
}

// under is s with another contract.
func (s subject) under(clauses *contract.Contract, strict bool) subject {
	if s.code == nil {
		s.source.Contract = clauses
		return newSubject(s.source, strict)
	}
	s.Contract = clauses
	s.lower = func(ctx context.Context) (*translation, error) {
		result, err := s.lowerEmitted(ctx, strict)
		if err != nil {
			return nil, err
		}
		return &translation{Kernel: result.Kernel, UnbuiltRequires: result.UnbuiltRequires, UnbuiltEnsures: result.UnbuiltEnsures}, nil
	}
	return s
}

func (s subject) lowerEmitted(ctx context.Context, strict bool) (*emitted.Result, error) {
	entry, err := s.code(ctx)
	if err != nil {
		return nil, err
	}
	entry.Contract = s.Contract
	return emitted.Lower(ctx, entry, emitted.Options{Strict: strict})
}

// rustSubject is a kernel's MIR, or with [Options.Emitted] its PTX.
func rustSubject(entry lower.Entry, files *sources, options Options) subject {
	s := newSubject(entry, options.Strict)
	if options.Emitted {
		return s.inEmittedCode(options.code.finder(entry), files, options.Strict)
	}
	return s
}

// finder gives the PTX of a Rust kernel the parameters of its source.
func (a *assemblies) finder(entry lower.Entry) codeFinder {
	return func(ctx context.Context) (emitted.Entry, error) {
		code, err := a.of(ctx, entry)
		if err != nil && ctx.Err() == nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			err = &kernel.Unsupported{What: "`--emitted` without the kernel's PTX (" + strings.TrimSuffix(reason, ":") + "; " + givePTXHelp + ")", Span: entry.Span}
		}
		isOwn := func(file string) bool { return rustc.Within(entry.Crate.SourceRoot, file) }
		onlyConstants := sync.OnceValue(func() bool {
			source, err := lower.Lower(ctx, entry, lower.Options{})
			return err == nil && !usesStatics(source.Kernel)
		})
		isConstant := func(string) bool { return onlyConstants() }
		return emitted.Entry{Name: entry.Name, Span: entry.Span, Code: code, Bind: entry.Bind, IsOwn: isOwn, IsConstant: isConstant}, err
	}
}

// buffersOf counts the allocations of a kernel's parameters, which come first.
func buffersOf(k *kernel.Kernel) (count int) {
	for _, p := range k.Parameters {
		count = max(count, p.Allocation)
	}
	return count
}

// usesStatics reports whether a kernel has other global memory than its buffers.
func usesStatics(k *kernel.Kernel) bool {
	return slices.ContainsFunc(k.Allocations[buffersOf(k):], func(a kernel.Allocation) bool { return a.Space == kernel.Global && a.Extent != term.Zero })
}

// discoverAll reads an input with the front end that it needs. A folder can hold both Rust and C++.
func (in *input) discoverAll(ctx context.Context, path string, options Options) (jobs []*job, notBuilt []NotBuilt, problems []error) {
	if info, err := os.Stat(path); cuda.IsInput(path) && (err != nil || !info.IsDir()) {
		found := in.discoverCUDA(ctx, path, options)
		if found.listing != nil {
			others := lists.Filter(rustc.SourceTree(found.listing.Dir), func(file string) bool {
				return (cuda.IsInput(file) || filepath.Ext(file) == ".rs") && !slices.Contains(found.listing.Files, file)
			})
			found.note(found.listing.Strays(found.listing.AllNames(), others))
		}
		return found.jobs, found.notBuilt, found.problems
	}
	dir := folderOf(path)
	var tree cuda.Tree
	whole := cudaFindings{files: newSources(&rustc.Crate{Dir: dir, SourceRoot: dir})}
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		tree, err = cuda.Survey(rustc.SourceTree(dir))
		whole.note(err)
	}
	if len(tree.Listed)+len(whole.problems) == 0 || mayHaveRustKernels(dir) {
		jobs, notBuilt, problems = in.discover(ctx, path, options)
	}
	if len(options.Build.Packages) > 0 && in.crates != nil {
		tree.Listed = lists.Filter(tree.Listed, func(file string) bool {
			return slices.ContainsFunc(in.crates, func(crate *rustc.Crate) bool { return crate.Dir == rustc.PackageOf(file) })
		})
	}
	whole.leaveOut(tree.Unlisted)
	var listings []*cuda.Listing
	var names []string
	for _, file := range tree.Listed {
		found := in.discoverCUDA(ctx, file, options)
		jobs, notBuilt, problems = append(jobs, found.jobs...), append(notBuilt, found.notBuilt...), append(problems, found.problems...)
		if found.listing != nil {
			listings, names = append(listings, found.listing), append(names, found.listing.AllNames()...)
		}
		in.crates = nil // a run that needs nvcc is never recalled whole
	}
	names = append(names, namesOf(jobs)...)
	for _, n := range notBuilt {
		names = append(names, n.Name)
	}
	for _, listing := range listings {
		if len(problems) == 0 {
			whole.note(listing.Strays(names, nil))
		}
	}
	return jobs, append(notBuilt, whole.notBuilt...), append(problems, whole.problems...)
}

var forDevice = regexp.MustCompile(`no_std|(ptx|gpu)-kernel|cuda[_-](std|device)|//@`)

// mayHaveRustKernels is false of a crate for the host that only wraps C++. Such a crate does not compile for a GPU.
func mayHaveRustKernels(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "Cargo.toml"))
	return err == nil && slices.ContainsFunc(rustc.SourceTree(dir), func(file string) bool {
		if filepath.Ext(file) != ".rs" && filepath.Base(file) != "Cargo.toml" {
			return false
		}
		text, err := os.ReadFile(file)
		return err != nil || forDevice.Match(text)
	})
}

// folderOf is the folder that a path or its manifest names. Any other file stays as it is.
func folderOf(path string) string {
	if filepath.Base(path) == "Cargo.toml" {
		path = filepath.Dir(path)
	}
	dir, _ := filepath.Abs(path) // without a working folder, rustc finds nothing either
	return dir
}

// cudaFindings are what is found in files of C++ or PTX.
type cudaFindings struct {
	files    *sources
	listing  *cuda.Listing
	jobs     []*job
	notBuilt []NotBuilt
	problems []error
}

func (f *cudaFindings) note(err error) {
	if mistake, ok := errors.AsType[*contract.Error](err); ok {
		err = placed{contractMistake(f.files, mistake)}
	}
	if err != nil {
		f.problems = append(f.problems, err)
	}
}

func (f *cudaFindings) leaveOut(all []cuda.Unbuilt) {
	for _, n := range all {
		f.notBuilt = append(f.notBuilt, NotBuilt{Name: n.Name, File: f.files.fromHere(n.Span.File), Path: f.files.fromRoot(n.Span.File), Line: n.Span.Line, Why: n.Why})
	}
}

func (in *input) discoverCUDA(ctx context.Context, path string, options Options) (found cudaFindings) {
	if filepath.Ext(path) == ".cu" && options.Progress != nil {
		options.Progress("compiling " + filepath.Base(path) + " with nvcc")
	}
	listing, err := guard(ctx, func(ctx context.Context) (*cuda.Listing, error) {
		ctx, cancel := context.WithTimeout(ctx, max(options.Timeout, leastCompileTime))
		defer cancel()
		return cuda.List(ctx, path, options.Build.Arch)
	})
	if err != nil {
		found.files = newSources(&rustc.Crate{})
		found.note(unreadable(path, err))
		return found
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	found.listing, found.files = listing, newSources(&rustc.Crate{Name: name, Dir: listing.Dir, SourceRoot: listing.Dir})
	found.files.inputs = listing.Files
	for _, entry := range listing.Kernels {
		s := subject{Name: entry.Name, Span: entry.Span, Contract: entry.Contract}
		find := func(context.Context) (emitted.Entry, error) { return entry, nil }
		found.files.remember(entry.Code.SpanAt(1).File, entry.Code.Text)
		found.jobs = append(found.jobs, newJob(s.inEmittedCode(find, found.files, options.Strict), found.files, options))
	}
	for _, file := range slices.Sorted(maps.Keys(listing.Sources)) {
		found.note(nearmiss.Find(file, listing.Sources[file]))
		for _, hint := range listing.Sources[file].Invariants {
			in.warnings = append(in.warnings, fmt.Sprintf("%s:%d: this hint is not used, since PTX has none of the source's variables", found.files.fromHere(file), hint.Span.Line))
		}
	}
	found.note(attachExpectations(found.files, listing.Config, found.jobs))
	found.leaveOut(listing.Unbuilt)
	return found
}

// leastCompileTime keeps a short --timeout from stopping nvcc.
const leastCompileTime = 2 * time.Minute
