// Package verify takes kernels from source to verdict. Start with [Run], or with [Translate].
//
// It calls the untrusted searches, writes what they find as one Coq file for each kernel, and says
// proved or refuted only of a theorem that coqc has accepted.
package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/theories"
)

// Result is all that a run found. It is plain data, which every report format renders.
type Result struct {
	Kernels []*Kernel `json:"kernels"`
	// NotBuilt has no bearing on the exit status.
	NotBuilt []NotBuilt `json:"not_built,omitempty"`
	// Errors are about inputs that could not be read. Other inputs still have their kernels listed.
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Shard is set if the kernels are one share of a run's.
	Shard *Shard `json:"shard,omitempty"`
	// Library is the theories that the kernels' modules need.
	Library theories.Copy `json:"-"`

	// crates are those that were built, by the path that names them.
	crates map[string][]*rustc.Crate
}

// NotBuilt is a kernel or a contract that the run saw and did not build. File and Path are as in a [Location].
type NotBuilt struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	Why  string `json:"why"`
	Path string `json:"path"`
}

func (n NotBuilt) String() string {
	return fmt.Sprintf("not built: `%s` at %s:%d: %s", n.Name, n.File, n.Line, n.Why)
}

// Location is the line on which it stands.
func (n NotBuilt) Location() Location { return Location{File: n.File, Path: n.Path, Line: n.Line} }

// Kernel is what was found about one kernel.
type Kernel struct {
	Name     string   `json:"name"`
	Location Location `json:"location"`
	// Verdict is the worst of the properties'.
	Verdict judge.Verdict `json:"verdict"`
	// Requires are the user's preconditions, and Assumptions whatever else the theorems assume.
	Requires    []string   `json:"requires"`
	Assumptions []string   `json:"assumptions"`
	Properties  []Property `json:"properties"`
	// LaunchSites are those in the workspace's host code that launch it, or may.
	LaunchSites []LaunchSite `json:"launch_sites,omitempty"`
	// Suggested is set if it has no contract, and one rules out a fault.
	Suggested *Suggested `json:"suggested,omitempty"`
	// Theories is set if the verdicts are about a modified copy of the library.
	Theories *Theories `json:"theories,omitempty"`
	// PTXModel is set if all four properties are proved, and its hypotheses can hold.
	PTXModel *PTXModel `json:"ptx_model,omitempty"`
	// Error is a mistake in the kernel's contract. It leaves every property unknown.
	Error *Finding `json:"error,omitempty"`
	// Warnings change no verdict, such as a hint that does not hold.
	Warnings []Finding `json:"warnings,omitempty"`
	// Buffers has an entry for each pointer among the parameters, if all four properties are proved.
	Buffers  []Buffer     `json:"buffers,omitempty"`
	Expected *Expectation `json:"expected,omitempty"`
	Listing  *Listing     `json:"listing,omitempty"`
	// Module is the Coq file with the kernel and the theorems that coqc accepted.
	Module bundle.Kernel `json:"-"`

	// unlisted names the properties that do not apply, and so hold.
	unlisted []string
}

// PTXModel is the theorem that carries a kernel's proofs over to the PTX memory model. It is about
// the mapping of the kernel's events, and not about the PTX that a compiler emits.
type PTXModel struct {
	Theorem string `json:"theorem"`
	// Hypotheses say which PTX executions it covers.
	Hypotheses []string `json:"hypotheses"`
}

// ptxHypotheses are those of ptx_execution in theories/Trusted/Mapping.v, beyond the model's axioms.
var ptxHypotheses = []string{
	"every ordering and scope is compiled at least as strongly as NVIDIA's ABI says",
	"program order and reads-from have no cycle",
	"coherence order agrees with what each atom reads, as the PTX ISA implies",
	"if any atomic or fence has block scope, each update that acquires and releases is one atom.acq_rel",
	"if there is a SeqCst access, no SeqCst event has block scope, and whatever overlaps it has its address and size",
}

// Buffer is what Coq has checked about the use of one parameter's allocation. False claims nothing.
type Buffer struct {
	Name         string `json:"name"`
	NeverRead    bool   `json:"never_read"`
	NeverWritten bool   `json:"never_written"`
	// Theorem is what coqc accepted, if either is true.
	Theorem string `json:"theorem,omitempty"`
}

// Listing is a kernel's source, from the file of its location.
type Listing struct {
	FirstLine int      `json:"first_line"`
	Lines     []string `json:"lines"`
}

// Property is the verdict on one property, with its grounds.
type Property struct {
	Name    string        `json:"name"`
	Verdict judge.Verdict `json:"verdict"`
	// Theorem is what coqc accepted, for a verdict of proved or refuted.
	Theorem string `json:"theorem,omitempty"`
	// UpTo names the kinds of fault that are not ruled out, after which a proof says nothing.
	UpTo []string `json:"up_to,omitempty"`
	// Notes qualify a proof.
	Notes []string `json:"notes,omitempty"`
	// Locations gathers those of the findings.
	Locations []Location `json:"locations,omitempty"`
	// Findings explain any verdict but proved.
	Findings []Finding `json:"findings,omitempty"`
	Witness  *Witness  `json:"witness,omitempty"`
}

// Finding is a headline that makes sense alone, the lines that it is about, and what to try.
type Finding struct {
	Message string `json:"message"`
	// Locations starts with the main one.
	Locations []Location `json:"locations,omitempty"`
	// Goal is what a proof had to show, in the source's names.
	Goal  string   `json:"goal,omitempty"`
	Notes []string `json:"notes,omitempty"`
	Help  string   `json:"help,omitempty"`

	// advice is a Help that cites lines.
	advice refute.Advice
}

// String is the finding on one line, from its main place to its help.
func (f Finding) String() string {
	text := f.Message
	if len(f.Locations) > 0 {
		text = fmt.Sprintf("%s:%d: %s", f.Locations[0].File, f.Locations[0].Line, text)
	}
	if f.Help != "" {
		text += "; " + f.Help
	}
	return text
}

// Location is a part of a line of the user's source. Lines and columns count characters from 1.
type Location struct {
	// File starts from the working folder. It is absolute for a file in neither that nor its repository.
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column,omitempty"`
	// EndColumn is exclusive, and on the same line.
	EndColumn int    `json:"end_column,omitempty"`
	Label     string `json:"label,omitempty"`
	// Source is the whole line, if the file could be read.
	Source string `json:"source,omitempty"`
	// Path is File from the root of its repository.
	Path string `json:"path"`
}

// Witness is a launch and a schedule that end in a fault.
type Witness struct {
	Grid          [3]int64   `json:"grid"`
	Block         [3]int64   `json:"block"`
	DynamicShared int64      `json:"dynamic_shared,omitempty"`
	Arguments     []Argument `json:"arguments"`
	Schedule      []Turn     `json:"schedule"`
	Exact         *Exact     `json:"exact"`
	// Hang is set against `termination`. The schedule then ends in no fault.
	Hang *Hang `json:"hang,omitempty"`
	// Call numbers the [lower.SynchronisingCall] in whose kernel it runs, from 1. It is 0 for the real kernel.
	Call int `json:"call,omitempty"`
	// Emitted names the fault, if the witness runs in the PTX of a kernel whose source was verified.
	Emitted string `json:"emitted,omitempty"`
	// Lanes name a few of the schedule's Threads, the faulty ones included, and Events say what they do.
	Threads int      `json:"threads"`
	Lanes   []string `json:"lanes"`
	Events  []Event  `json:"events"`
}

// Event is a step of a witness that is faulty, or that another thread could notice.
type Event struct {
	// Lane is an index into the witness's lanes.
	Lane int `json:"lane"`
	// Kind is read, write, update, fence, barrier, warp, return, fault, loop or wait.
	Kind     string    `json:"kind"`
	Text     string    `json:"text"`
	Location *Location `json:"location,omitempty"`
	// Faulty marks the last step, and the earlier one that it clashes with.
	Faulty bool `json:"faulty,omitempty"`
	// Skipped counts the events of its lane just before this one that are left out.
	Skipped int `json:"skipped,omitempty"`
	// WaitsFor is the lane that would have to act for a loop or a wait to end.
	WaitsFor *int `json:"waits_for,omitempty"`
}

// Argument is a parameter's value as Rust would write it. A long buffer is abridged.
type Argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Turn is a run of steps by one thread.
type Turn struct {
	Thread [3]int64 `json:"thread"`
	Block  [3]int64 `json:"block"`
	Steps  int      `json:"steps"`
	// Choices are the values of the turn's unspecified results.
	Choices []string `json:"choices,omitempty"`
}

// HasErrors reports whether an input or a contract has to be mended.
func (r *Result) HasErrors() bool {
	return len(r.Errors) > 0 || slices.ContainsFunc(r.Kernels, func(k *Kernel) bool { return k.Error != nil })
}

// forgetBuilt takes kernels off NotBuilt: one input or run may build what another leaves out.
func (r *Result) forgetBuilt(kernels ...*Kernel) {
	r.NotBuilt = slices.DeleteFunc(r.NotBuilt, func(n NotBuilt) bool {
		return slices.ContainsFunc(kernels, func(k *Kernel) bool {
			return k.Location.Path == n.Path && k.Location.Line == n.Line && strings.HasSuffix("::"+k.Name, "::"+n.Name)
		})
	})
}

// Modules lists the kernels as a bundle holds them.
func (r *Result) Modules() []bundle.Kernel {
	modules := make([]bundle.Kernel, len(r.Kernels))
	for i, k := range r.Kernels {
		modules[i] = k.Module
	}
	return modules
}

// Outcome is the kernel's verdict, or "in error".
func (k *Kernel) Outcome() string {
	if k.Error != nil {
		return "in error"
	}
	return k.Verdict.String()
}

// conclude sets the kernel's properties, of which there is at least one, and with them its verdict.
func (k *Kernel) conclude(properties []Property) {
	k.Properties, k.Verdict = properties, properties[0].Verdict
	for i, p := range properties {
		properties[i].Locations = nil
		for _, finding := range p.Findings {
			properties[i].Locations = append(properties[i].Locations, finding.Locations...)
		}
		k.Verdict = max(k.Verdict, p.Verdict)
	}
}
