package bundle

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/theories"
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

// Contents maps the path of each file but the manifest to its text. The project also lists the drafts of a
// translation, and the load path that they need.
func Contents(library theories.Copy, kernels []Kernel, drafts map[string]string, bindings ...coq.Binding) map[string]string {
	files := map[string]string{}
	maps.Copy(files, drafts)
	bindings = append(bindings, coq.Binding{Dir: theoriesDir, Name: theories.Name}, judge.Kernels)
	for file, text := range library {
		files[path.Join(theoriesDir, file)] = text
	}
	for _, k := range withCalls(kernels) {
		if k.Module != "" {
			files[k.file()] = k.Text
		}
		if k.PTX != nil {
			files[k.PTX.file()] = k.PTX.Text
		}
		for _, s := range k.Sites {
			files[s.file()] = s.Text
		}
	}
	if slices.ContainsFunc(kernels, func(k Kernel) bool { return k.PTX != nil }) {
		bindings = append(bindings, pairings)
	}
	files[projectFile], files["GNUmakefile"] = project(bindings, slices.Sorted(maps.Keys(files))), makefile
	for _, k := range kernels {
		if k.ByHand != nil {
			k.ByHand.addTo(files)
		}
	}
	return files
}

// ProofFile is the path of a file of proofs.
func ProofFile(name string) string { return path.Join(judge.ProofsDir, name+".v") }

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
