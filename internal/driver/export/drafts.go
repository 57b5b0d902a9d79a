package export

import (
	"path"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// drafts maps each file of proofs in a translation to its text, and lists the load path that they need.
func drafts(kernels []bundle.Kernel) (files map[string]string, bindings []coq.Binding) {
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
			files[bundle.ProofFile(source.Name)] = source.Text
		}
	}
	for _, k := range slices.Backward(kernels) {
		if k.Draft != nil {
			files[DraftPath(k, "")] = k.Draft.Text
		}
	}
	return files, bindings
}

// DraftPath is where a translation at dir has the proofs about the kernel.
func DraftPath(k bundle.Kernel, dir string) string {
	return path.Join(dir, bundle.ProofFile(emit.ProofFile(k.Name)))
}

// isInCrate reports whether a crate holds this very text under the file's name, so that replacing it loses nothing.
func isInCrate(kernels []bundle.Kernel, file, text string) bool {
	return slices.ContainsFunc(kernels, func(k bundle.Kernel) bool {
		return k.Draft != nil && slices.ContainsFunc(k.Draft.Sources, func(f judge.File) bool { return bundle.ProofFile(f.Name) == file && f.Text == text })
	})
}
