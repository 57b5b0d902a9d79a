package bundle

import (
	"fmt"
	"path"

	"github.com/cuq-verifier/cuq/internal/emit"
)

const (
	proofsDir = "proofs"
	makefile  = `all html clean: CoqMakefile
	$(MAKE) -f CoqMakefile $@

%.vo: CoqMakefile always
	$(MAKE) -f CoqMakefile $@

CoqMakefile: _CoqProject
	coq_makefile -f _CoqProject -o CoqMakefile

.PHONY: all html clean always
`
)

// addStubs makes a translation's files a project to write proofs in.
func addStubs(files map[string]string, kernels []Kernel) {
	files["GNUmakefile"] = makefile
	listed := ""
	for _, k := range kernels {
		if file := path.Join(proofsDir, emit.ProofFile(k.Name)+".v"); k.Stub != "" && files[file] == "" {
			files[file], listed = k.Stub, listed+file+"\n"
		}
	}
	if listed != "" {
		files[projectFile] = fmt.Sprintf("-Q %s %s\n%s%s", proofsDir, emit.ProofsName, files[projectFile], listed)
	}
}
