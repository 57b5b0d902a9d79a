package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
	"github.com/cuq-verifier/cuq/theories"
)

const (
	byHandDir = "by_hand"
	// mostGoals bounds what a manifest can make cuq write.
	mostGoals = 1000
)

var sourceName = regexp.MustCompile(`^[\pL_][\pL\pN_']*$`)

// ByHand is a kernel's theorems that rest on a person's proofs. They are a Coq project of their own.
type ByHand struct {
	emit.ByHand
	// Libraries names the compiled libraries that the proofs load, and that the bundle does not hold.
	Libraries []string     `json:"libraries,omitempty"`
	Sources   []judge.File `json:"files"`
	// Statements is the module of obligations, and Text that of the theorems.
	Statements string `json:"-"`
	Text       string `json:"-"`
}

func (h *ByHand) dir() string { return path.Join(byHandDir, h.Module) }

func (h *ByHand) statementsFile() string { return path.Join(judge.Kernels.Dir, h.Module+".v") }

func (h *ByHand) theoremsFile() string { return path.Join(judge.Theorems.Dir, h.Name()+".v") }

func (h *ByHand) addTo(files map[string]string) {
	own := map[string]string{h.statementsFile(): h.Statements, h.theoremsFile(): h.Text}
	for _, source := range h.Sources {
		own[ProofFile(source.Name)] = source.Text
	}
	library := coq.Binding{Dir: "../../" + theoriesDir, Name: theories.Name}
	own[projectFile] = project([]coq.Binding{library, judge.Kernels, judge.Proofs, judge.Theorems}, slices.Sorted(maps.Keys(own)))
	for file, text := range own {
		files[path.Join(h.dir(), file)] = text
	}
}

// isWellFormed reports whether every name that the manifest puts into a path or into Coq's text is only a name.
func (h *ByHand) isWellFormed() bool {
	whole := []string{emit.EnsuresProof, string(emit.TerminationProof)}
	for _, p := range kernel.Properties {
		whole = append(whole, emit.ProofName(p))
	}
	return h.Goals >= 0 && h.Goals <= mostGoals && len(h.Outlined()) == len(h.FromGoals) &&
		!slices.ContainsFunc(h.Whole, func(theorem string) bool { return !slices.Contains(whole, theorem) }) &&
		len(h.Sources) > 0 && h.Sources[len(h.Sources)-1].Name == h.Source &&
		!slices.ContainsFunc(h.Sources, func(f judge.File) bool { return !sourceName.MatchString(f.Name) })
}

func (h *ByHand) read(dir fs.FS) error {
	var failures []error
	text := func(file string) string {
		contents, err := textfile.Read(dir, path.Join(h.dir(), file))
		failures = append(failures, err)
		return contents
	}
	h.Statements, h.Text = text(h.statementsFile()), text(h.theoremsFile())
	for i, source := range h.Sources {
		h.Sources[i].Text = text(ProofFile(source.Name))
	}
	return errors.Join(failures...)
}

// restate leaves only data, and the person's own files, as the bundle has them.
func (h *ByHand) restate(state stater) (err error) {
	if h.Statements, err = state.restate(path.Join(h.dir(), h.statementsFile()), h.Statements, h.Obligations); err == nil {
		h.Text, err = state.restate(path.Join(h.dir(), h.theoremsFile()), h.Text, h.ByHand)
	}
	return err
}

// checkByHand comes after the kernel's other theorems are compiled.
func (c checker) checkByHand(ctx context.Context, k Kernel) error {
	hand := k.ByHand
	dir, err := os.MkdirTemp("", "cuq-check-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	p, err := judge.NewProject(ctx, c.library, c.Libraries, dir, hand.Module, hand.Statements)
	if err != nil {
		return err
	}
	if k.Module != "" {
		if err := c.sameSubject(ctx, p, dir, k.Module); err != nil {
			return fmt.Errorf("its kernel and contract are not those of %s: %w", k.file(), err)
		}
	}
	if c.Progress != nil {
		c.Progress("running the Coq files in " + path.Join(hand.dir(), judge.ProofsDir))
	}
	if err := p.Add(ctx, hand.Sources); err != nil {
		return err
	}
	if err := p.Prove(ctx, hand.Name(), hand.Text, theoremsIn(hand.Text)); err != nil {
		return err
	}
	return p.Recheck(ctx, hand.ByHand, c.Deep)
}

// sameSubject fails unless the obligations are about the kernel and the contract of the other theorems.
func (c checker) sameSubject(ctx context.Context, p *judge.Project, dir, module string) error {
	subject := func(folder string) string {
		return fmt.Sprintf("(%s.%s.%s, %[1]s.%[2]s.%[4]s)", folder, module, emit.KernelName, emit.ContractName)
	}
	text := fmt.Sprintf("Require %s.%s %s.%[2]s.\nDefinition same : %[4]s = %s := eq_refl.\n",
		c.scratch.Name, module, emit.KernelsName, subject(c.scratch.Name), subject(emit.KernelsName))
	_, err := c.library.CompileText(ctx, dir, "same", text, append(p.Bindings(), c.scratch)...)
	return err
}
