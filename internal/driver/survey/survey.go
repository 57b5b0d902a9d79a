// Package survey chooses the kernels of an input, names those that are not built, and finds contracts that
// nothing would read. Start with [Crates].
package survey

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/naming"
	"github.com/cuq-verifier/cuq/internal/driver/survey/nearmiss"
	"github.com/cuq-verifier/cuq/internal/search/tidy"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/discover"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// Listing is a crate with its kernels.
type Listing struct {
	discover.Listing
	Kernels []discover.Function
	// Err is set if the kernels or their contracts cannot be read. There are no kernels then.
	Err error
}

// Crates lists the kernels of the crates that one input has built, and then those of their local
// dependencies, which ship with them. It also names each kernel that it sees and that is not built.
func Crates(ctx context.Context, crates []*rustc.Crate) ([]*Listing, []NotBuilt, error) {
	if len(crates) == 0 {
		return nil, nil, nil
	}
	s := &survey{project: crates[0].Project, files: map[string]*sourceFile{}}
	for _, crate := range crates {
		s.list(ctx, crate)
	}
	err := s.addDependencies(ctx, crates)
	for _, l := range s.listings {
		l.choose()
	}
	tree := s.tree()
	s.findUnbuilt(ctx, tree)
	s.checkEntries()
	err = cmp.Or(err, s.findMisplacedConfig(tree))
	if s.project != nil && s.project.File != "" {
		s.narrow(s.project.File)
	}
	for _, l := range s.listings {
		s.nameTables(l)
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
	found, err := discover.Read(ctx, crate)
	var missed error
	for _, read := range found.Files {
		missed = cmp.Or(missed, nearmiss.Find(read.Name, read.Source))
		key := realPath(read.Path)
		if s.files[key] == nil {
			s.files[key] = &sourceFile{Source: read.Source, path: read.Path}
		}
		s.files[key].crates = append(s.files[key].crates, crate)
	}
	s.listings = append(s.listings, &Listing{Listing: *found, Err: cmp.Or(missed, err)})
	for i := range found.Functions {
		found.Functions[i].Optimiser, found.Functions[i].Namer = tidy.Optimise, naming.Namer{}
	}
	if crate.Dialect == rustc.CUDAOxide && len(found.Functions) > 0 {
		crate.Prepare(ctx)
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
	l.Kernels = slices.DeleteFunc(slices.Clone(l.Functions), func(e discover.Function) bool { return !e.Marked })
	if len(l.Kernels) == 0 && l.Crate.Project == nil {
		l.Kernels = slices.DeleteFunc(slices.Clone(l.Functions), func(e discover.Function) bool { return !e.Function.Public })
	}
}

// narrow keeps what belongs to one file of the package, or to a module below it, and chooses as in a lone file.
func (s *survey) narrow(file string) {
	found := false
	for _, l := range s.listings {
		l.Functions = slices.DeleteFunc(l.Functions, func(e discover.Function) bool {
			return !slices.Contains(e.Function.Files, file) && sourcePath(e.Crate, e.Span.File) != file
		})
		l.choose()
		found = found || len(l.Kernels) > 0 || l.Err != nil
	}
	for _, l := range s.listings {
		if !found {
			l.Kernels = slices.DeleteFunc(l.Functions, func(e discover.Function) bool { return !e.Function.Public })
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
