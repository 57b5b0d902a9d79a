package lower

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// Entry is a kernel that is not lowered yet.
type Entry struct {
	// Name is the Rust path within the crate, with the arguments of a generic kernel.
	Name string
	// Span is the function's header. Like every span of the kernel, it names its file as rustc does.
	Span  kernel.Span
	Crate *rustc.Crate
	// Contract holds the clauses of the comments and of cuq.toml.
	Contract *contract.Contract

	function rustc.Function
	instance *mir.Path
	// listings are those of the crates that were built with its own.
	listings []*Listing
	// genericBody is the function in which cuda-oxide keeps the code of a generic kernel.
	genericBody *mir.Item
	// declarations are the places in the source that it is made from.
	declarations []*contract.Function
	// marked is set if the compiler, an attribute or a contract makes the function a kernel.
	marked bool
	hints  []contract.Invariant
}

// Function is the function that the kernel is, or is an instance of.
func (e Entry) Function() rustc.Function { return e.function }

// Listing is what one crate holds.
type Listing struct {
	Crate *rustc.Crate
	// Kernels are in the order of the dump.
	Kernels []Entry
	// Configs are the cuq.toml files that apply.
	Configs []*contract.Config
	// Err is set if the kernels or their contracts cannot be read. There are no kernels then.
	Err error

	functions []Entry
	// names are those of all its functions, also where a file narrows them.
	names []string
}

// Discover lists one crate's kernels.
func Discover(ctx context.Context, crate *rustc.Crate) ([]Entry, error) {
	listings, _, err := Survey(ctx, []*rustc.Crate{crate})
	return listings[0].Kernels, cmp.Or(listings[0].Err, err)
}

// Survey lists the kernels of the crates that one input has built, and then those of their local
// dependencies, which ship with them. It also names each kernel that it sees and that is not built.
func Survey(ctx context.Context, crates []*rustc.Crate) ([]*Listing, []NotBuilt, error) {
	if len(crates) == 0 {
		return nil, nil, nil
	}
	s := &survey{project: crates[0].Project, files: map[string]*sourceFile{}}
	for _, crate := range crates {
		s.list(ctx, crate)
	}
	err := s.addDependencies(ctx, crates)
	for _, l := range s.listings {
		if l.Err == nil {
			l.Err = l.configure(ctx)
		}
		for i := range l.functions {
			l.functions[i].listings = s.listings
		}
		l.choose()
	}
	tree := s.tree()
	s.findUnbuilt(ctx, tree)
	s.checkEntries()
	err = cmp.Or(err, s.findMisplacedConfig(tree))
	if s.project != nil && s.project.File != "" {
		s.narrow(s.project.File)
	}
	return s.listings, s.notBuilt, err
}

type survey struct {
	project  *rustc.Project // nil without cargo
	listings []*Listing
	files    map[string]*sourceFile // by real path
	notBuilt []NotBuilt
}

func (s *survey) list(ctx context.Context, crate *rustc.Crate) {
	l := &Listing{Crate: crate}
	s.listings = append(s.listings, l)
	functions, err := crate.Functions(ctx)
	if err == nil {
		l.functions, err = s.readSources(ctx, crate, functions)
	}
	if l.Err = err; crate.Dialect == rustc.CUDAOxide {
		if l.functions = oxideKernels(l.functions); len(l.functions) > 0 {
			crate.Prepare(ctx)
		}
	}
}

// addDependencies lists the local dependencies that have kernels or contracts, and names the kernels of the others.
func (s *survey) addDependencies(ctx context.Context, crates []*rustc.Crate) error {
	seen := slices.Clone(crates)
	for _, crate := range crates {
		for _, dep := range crate.Near() {
			if slices.ContainsFunc(seen, func(other *rustc.Crate) bool { return other.Dir == dep.Dir }) {
				continue
			}
			seen = append(seen, dep)
			functions, err := dep.DeclaredFunctions(ctx)
			if err != nil {
				return err
			}
			kernels := slices.DeleteFunc(functions, func(f rustc.Function) bool { return !f.Kernel })
			switch {
			case !dep.Local:
				s.leaveOut(dep, kernels, "it is in the dependency `"+dep.Name+"`, which has no path")
			case s.project.Narrowed || s.project.File != "":
				s.leaveOut(dep, kernels, "it is in the dependency `"+dep.Name+"`, which is not selected")
			case len(kernels) > 0 || mentionsKernels(ctx, dep):
				if err := dep.Open(ctx); err != nil {
					return err
				}
				s.list(ctx, dep)
			}
		}
	}
	return nil
}

// choose picks the kernels. In a lone file that marks none, the public functions count.
func (l *Listing) choose() {
	if l.Err != nil {
		return
	}
	l.Kernels = slices.DeleteFunc(slices.Clone(l.functions), func(e Entry) bool { return !e.marked })
	if len(l.Kernels) == 0 && l.Crate.Project == nil {
		l.Kernels = slices.DeleteFunc(slices.Clone(l.functions), func(e Entry) bool { return !e.function.Public })
	}
}

// narrow keeps what belongs to one file of the package, or to a module below it, and chooses as in a lone file.
func (s *survey) narrow(file string) {
	found := false
	for _, l := range s.listings {
		l.functions = slices.DeleteFunc(l.functions, func(e Entry) bool {
			return !slices.Contains(e.function.Files, file) && sourcePath(e.Crate, e.Span.File) != file
		})
		l.choose()
		found = found || len(l.Kernels) > 0 || l.Err != nil
	}
	for _, l := range s.listings {
		if !found {
			l.Kernels = slices.DeleteFunc(l.functions, func(e Entry) bool { return !e.function.Public })
		}
	}
	below := strings.TrimSuffix(file, ".rs")
	switch filepath.Base(below) {
	case "lib":
		return // it stands for the package
	case "main", "mod":
		below = filepath.Dir(file)
	}
	s.notBuilt = slices.DeleteFunc(s.notBuilt, func(n NotBuilt) bool { return n.File != file && !rustc.Within(below, n.File) })
}

// oxideKernels keeps the entry points that `#[kernel]` has made, under the names of the source, and the
// functions with a contract. The functions that launch the entry points have those names too.
func oxideKernels(entries []Entry) []Entry {
	var kernels []Entry
	for _, entry := range entries {
		if !entry.marked {
			continue
		}
		entry.Name = rustc.SourceName(entry.Name)
		index := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == entry.Name && !e.function.Kernel })
		if index >= 0 && entry.function.Kernel && len(entry.function.Generics) > 0 {
			entry.genericBody = entries[index].function.Item
		}
		kernels = append(kernels, entry)
	}
	return kernels
}

// withoutInlining returns the same kernel in [rustc.Crate.WithoutInlining], if that can be had.
func (e Entry) withoutInlining(ctx context.Context) (Entry, bool) {
	crate, err := e.Crate.WithoutInlining(ctx)
	if err != nil {
		return e, false
	}
	functions, _ := crate.Functions(ctx) // none on failure
	functions = slices.DeleteFunc(functions, func(f rustc.Function) bool { return f.Name != e.function.Name || f.Span != e.function.Span })
	if len(functions) != 1 {
		return e, false
	}
	e.Crate, e.function = crate, functions[0]
	return e, true
}

// dumpSpan is a line of the dump, for code whose source it does not name.
func dumpSpan(crate *rustc.Crate, line int) kernel.Span {
	return kernel.Span{File: crate.Dump.File, Line: line, Column: 1, EndLine: line, EndColumn: 1}
}

func plainName(name string) string { return strings.ReplaceAll(name, "r#", "") }

func isSuffix(suffix, path string) bool {
	return path == suffix || strings.HasSuffix(path, "::"+suffix)
}
