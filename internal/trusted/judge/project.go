package judge

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/theories"
)

// ProofsDir is the folder in which a crate, or a project, keeps people's proofs.
const ProofsDir = "proofs"

// File is a Coq source in [ProofsDir]. Its name has no ending.
type File struct {
	Name string `json:"name"`
	Text string `json:"-"`
}

// The folders of a [Project], with their logical names.
var (
	Kernels  = coq.Binding{Dir: "kernels", Name: emit.KernelsName}
	Proofs   = coq.Binding{Dir: ProofsDir, Name: emit.ProofsName}
	Theorems = coq.Binding{Dir: "theorems", Name: "Theorems"}
)

// Project is a scratch folder with a kernel's obligations, a person's proofs, and cuq's theorems from both.
type Project struct {
	library  *theories.Library
	dir      string
	bindings []coq.Binding
	// modules names those that are compiled.
	modules []string
	added   []File
}

// NewProject compiles a kernel's module of obligations in dir, which has to be empty. Proofs may
// load the other libraries, which are compiled already.
func NewProject(ctx context.Context, library *theories.Library, others []coq.Binding, dir, module, obligations string) (*Project, error) {
	p := &Project{library: library, dir: dir, bindings: append(slices.Clip(others), library.Binding)}
	for _, folder := range []coq.Binding{Kernels, Proofs, Theorems} {
		folder.Dir = filepath.Join(dir, folder.Dir)
		if err := os.Mkdir(folder.Dir, 0o755); err != nil {
			return nil, err
		}
		p.bindings = append(p.bindings, folder)
	}
	return p, p.compile(ctx, Kernels, module, obligations)
}

// Bindings are the load path of the project's modules.
func (p *Project) Bindings() []coq.Binding { return slices.Clip(p.bindings) }

// Add has coqc run a person's files, from the first that differs from those of the last call.
func (p *Project) Add(ctx context.Context, sources []File) error {
	for i, file := range sources {
		if i < len(p.added) && p.added[i] == file {
			continue
		}
		p.added = p.added[:i]
		if err := p.compile(ctx, Proofs, file.Name, file.Text); err != nil {
			return err
		}
		p.added = append(p.added, file)
	}
	return nil
}

func (p *Project) compile(ctx context.Context, folder coq.Binding, module, text string) error {
	p.modules = append(p.modules, folder.Name+"."+module)
	_, err := p.library.CompileText(ctx, filepath.Join(p.dir, folder.Dir), module, text, p.bindings...)
	return err
}

// Prove fails unless a module of theorems compiles, and Coq says that its theorems assume nothing.
func (p *Project) Prove(ctx context.Context, module, text string, theorems []string) error {
	output, err := p.library.CompileText(ctx, filepath.Join(p.dir, Theorems.Dir), module, text+coq.Audit(theorems), p.bindings...)
	if err == nil && !coq.IsClosed(output) {
		return &coq.Rejection{Tool: "coqc", Output: "it is unfinished, or rests on an assumption:\n" + output}
	}
	return err
}

// Recheck has coqchk check every module, after [Project.Prove].
func (p *Project) Recheck(ctx context.Context, hand emit.ByHand, deep bool) error {
	return p.library.Recheck(ctx, append(slices.Clip(p.modules), Theorems.Name+"."+hand.Name()), deep, p.bindings...)
}

var logicalName = regexp.MustCompile(`^\pL[\pL\pN_']*(\.\pL[\pL\pN_']*)*$`)

// IsLibraryName reports whether a library under this name would hide none of cuq's or Coq's.
func IsLibraryName(name string) bool {
	first, _, _ := strings.Cut(name, ".")
	return logicalName.MatchString(name) && !slices.Contains([]string{"Coq", "Corelib", "Stdlib", "Cuq", "Kernels", "Proofs", "Theorems", "Searched"}, first)
}
