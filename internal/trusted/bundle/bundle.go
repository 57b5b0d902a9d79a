// Package bundle lays kernels and their theorems out as a Coq project, and checks such a project.
// Start with [Check].
//
// [Check] takes nothing from a bundle but data, which is the kernels, their contracts and the evidence,
// and people's proofs. It states each theorem itself, against the embedded theories or a release's.
package bundle

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Format is the version of the layout and the manifest.
const Format = 1

const (
	// ManifestFile holds the [Manifest].
	ManifestFile = "cuq-bundle.json"
	projectFile  = "_CoqProject"
	theoriesDir  = "theories"
)

// pairings is the folder of the theorems about emitted PTX.
var pairings = coq.Binding{Dir: "ptx", Name: "Pairings"}

// Kind tells a project with theorems from one with definitions only.
type Kind string

// The kinds of project.
const (
	Verified   Kind = "verified"
	Translated Kind = "translated"
)

// Kernel is one kernel of a bundle.
type Kernel struct {
	Name string `json:"name"`
	// Module names its file. It is empty if there is no theorem, or in a translation no definition.
	Module string `json:"module,omitempty"`
	// Verdicts maps each property with a theorem to "proved" or "refuted".
	Verdicts map[string]string `json:"verdicts"`
	emit.Movement
	Waits bool `json:"waits,omitempty"`
	// Text is the module's source.
	Text string `json:"-"`
	// ByHand and PTX hold the theorems that have modules of their own.
	ByHand *ByHand   `json:"by_hand,omitempty"`
	PTX    *Compiled `json:"ptx,omitempty"`
	// Calls has a kernel for each call that synchronises while it holds a reference. `memory` needs each to be free of races.
	Calls []Kernel `json:"calls,omitempty"`
	// Emitted has the kernel's PTX, if that has a fault which refutes `ptx`.
	Emitted []Kernel `json:"emitted,omitempty"`
	// Sites has the launch sites with a theorem, and Lifted the kernel without each set of default assumptions that they break.
	Sites  []*Site  `json:"sites,omitempty"`
	Lifted []Kernel `json:"lifted,omitempty"`
	// Draft is set in a translation.
	Draft *Draft `json:"-"`
}

// Compiled is the theorem about the instructions that a kernel's synchronisation was compiled to.
type Compiled struct {
	// Module is the kernel's.
	Module string `json:"module"`
	emit.Compiled
	Text string `json:"-"`
}

// Name is that of its own module.
func (c *Compiled) Name() string { return c.Module + "Ptx" }

func (c *Compiled) file() string { return path.Join(pairings.Dir, c.Name()+".v") }

// Manifest says what a bundle holds.
type Manifest struct {
	Format   int    `json:"format"`
	Kind     Kind   `json:"kind"`
	Theories string `json:"theories"`
	// Modified lists the files in which the theories differ from those of the cuq that wrote the bundle.
	Modified []string `json:"modified_theories,omitempty"`
	Kernels  []Kernel `json:"kernels"`
	// Files has the digest of each file as it was written, so that a later run replaces only its own.
	Files map[string]string `json:"files"`
}

var (
	ensuresTheorems     = map[string]emit.Ensures{"proved": emit.EnsuresProof, "refuted": emit.EnsuresRefutation}
	terminationTheorems = map[string]emit.Termination{"proved": emit.TerminationProof, "refuted": emit.TerminationRefutation}
	resourcesTheorems   = map[string]emit.Resources{"proved": emit.ResourcesProof, "refuted": emit.ResourcesRefutation}
)

// Verdicts spells claims as a manifest does.
func Verdicts(claims emit.Claims) map[string]string {
	verdicts := map[string]string{}
	for _, p := range claims.Proved {
		verdicts[p.String()] = "proved"
	}
	for _, p := range claims.Refuted {
		verdicts[p.String()] = "refuted"
	}
	for verdict, theorem := range ensuresTheorems {
		if claims.Ensures == theorem {
			verdicts["ensures"] = verdict
		}
		if claims.Termination == terminationTheorems[verdict] {
			verdicts[judge.Termination] = verdict
		}
		if claims.Resources == resourcesTheorems[verdict] {
			verdicts["resources"] = verdict
		}
	}
	return verdicts
}

// Claims are the theorems that the kernel's verdicts stand for.
func (k Kernel) Claims() emit.Claims {
	claims := emit.Claims{
		Movement: k.Movement, Waits: k.Waits, Ensures: ensuresTheorems[k.Verdicts["ensures"]],
		Termination: terminationTheorems[k.Verdicts[judge.Termination]], Resources: resourcesTheorems[k.Verdicts["resources"]],
	}
	for _, p := range kernel.Properties {
		switch k.Verdicts[p.String()] {
		case "proved":
			claims.Proved = append(claims.Proved, p)
		case "refuted":
			claims.Refuted = append(claims.Refuted, p)
		}
	}
	return claims
}

// CallsVerdict is the worst verdict on the races of the kernel's calls. It is empty if one has no theorem.
func (k Kernel) CallsVerdict() string {
	worst := "proved"
	for _, call := range k.Calls {
		if verdict := call.Verdicts[kernel.Race.String()]; verdict != "proved" && worst != "refuted" {
			worst = verdict
		}
	}
	return worst
}

// withCalls lists each kernel, followed by those of its calls and its lifted ones.
func withCalls(kernels []Kernel) (all []*Kernel) {
	for i := range kernels {
		all = slices.Concat(all, []*Kernel{&kernels[i]}, withCalls(kernels[i].Calls), withCalls(kernels[i].Lifted), withCalls(kernels[i].Emitted))
	}
	return all
}

// Path is where the kernel's module lies in the bundle at dir.
func (k Kernel) Path(dir string) string { return path.Join(dir, k.file()) }

func (k Kernel) file() string { return path.Join(judge.Kernels.Dir, k.Module+".v") }

// ReadManifest reads that of a bundle.
func ReadManifest(dir fs.FS) (*Manifest, error) {
	text, err := textfile.Read(dir, ManifestFile)
	if err != nil {
		return nil, err
	}
	var m Manifest
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return nil, fmt.Errorf("%s: %w", ManifestFile, err)
	}
	return &m, nil
}

// Draft is where a person's proofs about a kernel stand, in a translation.
type Draft struct {
	// Sources are the crate's files, and Text is the kernel's own with stubs for what it lacks.
	Sources   []judge.File
	Text      string
	Libraries []coq.Binding
}
