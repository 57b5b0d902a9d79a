package bundle

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

const makefile = `COQ_MAKEFILE ?= $(if $(shell command -v coq_makefile),coq_makefile,rocq makefile)

all html clean: CoqMakefile
	$(MAKE) -f CoqMakefile $@

%.vo: CoqMakefile always
	$(MAKE) -f CoqMakefile $@

CoqMakefile: _CoqProject
	$(COQ_MAKEFILE) -f _CoqProject -docroot Cuq -o CoqMakefile

.PHONY: all html clean always
`

// Draft is where a person's proofs about a kernel stand, in a translation.
type Draft struct {
	// Sources are the crate's files, and Text is the kernel's own with stubs for what it lacks.
	Sources   []judge.File
	Text      string
	Libraries []coq.Binding
}

func proofFile(name string) string { return path.Join(judge.ProofsDir, name+".v") }

// drafts maps each file of proofs in a translation to its text, and lists the load path that they need.
func drafts(kernels []Kernel) (files map[string]string, bindings []coq.Binding) {
	files = map[string]string{}
	for _, k := range kernels {
		if k.Draft == nil {
			continue
		}
		for _, binding := range append(slices.Clip(k.Draft.Libraries), judge.Proofs) {
			if !slices.Contains(bindings, binding) {
				bindings = append(bindings, binding)
			}
		}
		for _, source := range k.Draft.Sources {
			files[proofFile(source.Name)] = source.Text
		}
	}
	for _, k := range slices.Backward(kernels) {
		if k.Draft != nil {
			files[k.DraftPath("")] = k.Draft.Text
		}
	}
	return files, bindings
}

// DraftPath is where a translation at dir has the proofs about the kernel.
func (k Kernel) DraftPath(dir string) string {
	return path.Join(dir, proofFile(emit.ProofFile(k.Name)))
}

// isInCrate reports whether a crate holds this very text under the file's name, so that replacing it loses nothing.
func isInCrate(kernels []Kernel, file, text string) bool {
	return slices.ContainsFunc(kernels, func(k Kernel) bool {
		return k.Draft != nil && slices.ContainsFunc(k.Draft.Sources, func(f judge.File) bool { return proofFile(f.Name) == file && f.Text == text })
	})
}

// project is the text of a _CoqProject.
func project(bindings []coq.Binding, files []string) string {
	var text strings.Builder
	for _, b := range bindings {
		if strings.ContainsAny(b.Dir, " \t#") {
			b.Dir = `"` + b.Dir + `"`
		}
		fmt.Fprintf(&text, "-Q %s %s\n", b.Dir, b.Name)
	}
	return text.String() + "\n" + strings.Join(files, "\n") + "\n"
}
