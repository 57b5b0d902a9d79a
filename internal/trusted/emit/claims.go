package emit

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The names under which [Claims.State] expects its evidence.
const (
	LaunchName  coq.Ident = "the_launch"
	OutlineName coq.Ident = "the_outline"
)

// WitnessModule is the module of the library that checks launches and witnesses, for [NewFile].
const WitnessModule = "Witness"

// ByComputation proves that a check gives true. Coq computes it once, when the proof is closed.
const ByComputation = "vm_cast_no_check (eq_refl true)"

// PTXTheorem carries the four properties over to the PTX memory model.
const PTXTheorem = "ptx_model_safe"

const (
	satisfiableTheorem = "contract_satisfiable"
	outlineTheorem     = "outline_checked"
	// longestModuleName keeps a module's file name within what file systems allow.
	longestModuleName = 100
)

// WitnessName is the name under which [Claims.State] expects the witness against p.
func WitnessName(p kernel.Property) coq.Ident { return coq.Ident("the_" + p.String() + "_witness") }

// ProofName is the theorem that says that p holds.
func ProofName(p kernel.Property) string {
	return [...]string{"race_free", "barrier_safe", "memory_safe", "panic_free"}[p]
}

// RefutationName is the theorem that says that p does not hold.
func RefutationName(p kernel.Property) string { return p.String() + "_refuted" }

// ModuleName is a Rust path in camel case: `scan::sum_rows` gives ScanSumRows. It has no underscore,
// so a caller can tell equal names apart with a suffix.
func ModuleName(path string) string {
	var name strings.Builder
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(path, "r#", ""), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if name.Len() == 0 || unicode.IsDigit(rune(name.String()[0])) {
		return ModuleName("kernel_" + name.String())
	}
	return name.String()[:min(name.Len(), longestModuleName)]
}

// Claims say which of a kernel's properties have a theorem. Both lists are in the order of
// [kernel.Properties]. The theorems' text depends on nothing else, so `cuq check` can state them again.
type Claims struct {
	Proved, Refuted []kernel.Property
	// Movement is empty unless all four properties are proved.
	Movement Movement
	Ensures  Ensures
	// Termination has a proof only if `barrier` has.
	Termination Termination
	// Waits says that the proof of termination covers loops that other threads end.
	Waits     bool
	Resources Resources
}

// IsEmpty reports whether nothing is claimed.
func (c Claims) IsEmpty() bool {
	return len(c.Proved)+len(c.Refuted) == 0 && c.Ensures == "" && c.Termination == "" && c.Resources == ""
}

// ProvesAll reports whether all four properties hold, which is what [PTXTheorem] needs.
func (c Claims) ProvesAll() bool { return len(c.Proved) == len(kernel.Properties) }

// Theorems names what [Claims.State] proves about the kernel and its contract.
func (c Claims) Theorems() []string {
	if c.IsEmpty() {
		return nil
	}
	names := []string{satisfiableTheorem}
	for _, p := range c.Refuted {
		names = append(names, RefutationName(p))
	}
	for _, p := range c.Proved {
		names = append(names, ProofName(p))
	}
	if c.Ensures != "" {
		names = append(names, string(c.Ensures))
	}
	if c.Termination != "" {
		names = append(names, string(c.Termination))
	}
	if c.Resources != "" {
		names = append(names, string(c.Resources))
	}
	if c.ProvesAll() {
		names = append(names, PTXTheorem)
	}
	if !c.Movement.IsEmpty() {
		names = append(names, MovementTheorem)
	}
	return names
}

// NewFile starts a file with the imports that the claims need.
func (c Claims) NewFile() *coq.File {
	file := c.newSafetyFile()
	c.Ensures.require(file)
	if c.Termination.require(file); c.Waits {
		file.Command("From Cuq Require WaitProof.\n")
	}
	c.Resources.require(file)
	return file
}

func (c Claims) newSafetyFile() *coq.File {
	if len(c.Proved) == 0 {
		return NewFile(WitnessModule)
	}
	file := NewFile(WitnessModule, "Arith", "Checker", "CheckerProof")
	if c.ProvesAll() {
		file.Command("From Cuq Require Soundness.\n")
	}
	if !c.Movement.IsEmpty() {
		file.Command("From Cuq Require Import Movement MovementProof.\n")
	}
	return file
}

// State adds the theorems to a file from [Claims.NewFile] that defines the kernel and the evidence.
// Every claim comes with a proof that some launch satisfies the contract.
func (c Claims) State(file *coq.File) {
	if c.IsEmpty() {
		return
	}
	file.Theorem(satisfiableTheorem, isSatisfiable(), apply("check_launch_sound", ContractName, LaunchName), ByComputation)
	for _, p := range c.Refuted {
		file.Theorem(coq.Ident(RefutationName(p)), coq.App("not", isFreeOf(p)),
			apply("check_witness_sound", KernelName, ContractName, WitnessName(p), Property(p)), ByComputation)
	}
	c.Ensures.state(file)
	c.Resources.state(file)
	if len(c.Proved) > 0 {
		c.stateSafety(file)
	}
	c.Termination.state(file, c.Proved, c.Waits)
}

func (c Claims) stateSafety(file *coq.File) {
	subject := []coq.Term{KernelName, ContractName, OutlineName, coq.ListOf(c.Proved, Property)}
	file.Theorem(outlineTheorem, coq.App("eq", coq.App("check", subject...), coq.Bool(true)), c.Movement.state(file, subject))
	for _, p := range c.Proved {
		file.Theorem(coq.Ident(ProofName(p)), isFreeOf(p), apply("check_sound", append(subject, coq.Ident(outlineTheorem))...), "cbn; tauto")
	}
	if c.ProvesAll() {
		proofs := coq.Map(c.Proved, func(p kernel.Property) coq.Term { return coq.Ident(ProofName(p)) })
		file.Theorem(PTXTheorem, isSafeUnderPTX(), apply("Soundness.mapping_sound", append([]coq.Term{KernelName, ContractName}, proofs...)...))
	}
}

func isSatisfiable() coq.Term { return coq.App("satisfiable", ContractName) }

func isSafeUnderPTX() coq.Term { return coq.App("Mapping.safe_under_ptx", KernelName, ContractName) }

func isFreeOf(p kernel.Property) coq.Term {
	return coq.App("free_of", Property(p), KernelName, ContractName)
}

func apply(lemma coq.Ident, arguments ...coq.Term) string {
	return fmt.Sprintf("apply (%s)", coq.Show(coq.App(lemma, arguments...)))
}
