package emit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The logical names of the folders of kernels and of people's proofs.
const (
	KernelsName = "Kernels"
	ProofsName  = "Proofs"
)

// ProofFile is the name, without its ending, of the file that holds a person's proofs about a kernel.
func ProofFile(kernelName string) string {
	return strings.Join(strings.FieldsFunc(strings.ReplaceAll(kernelName, "r#", ""), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	}), "_")
}

// GoalName is the lemma that proves the goal at this position.
func GoalName(position int) string { return fmt.Sprint("goal_", position+1) }

// Obligations say what a module offers for a person to prove, beyond the four properties.
type Obligations struct {
	// Goals is the number of open goals.
	Goals   int  `json:"goals,omitempty"`
	Ensures bool `json:"postconditions,omitempty"`
}

// NewFile starts the module.
func (Obligations) NewFile() *coq.File {
	file := NewFile()
	file.Command("From Coq Require Import ZArith.") // people may go on in this file
	file.Command("From Cuq Require Mapping Postcondition Termination Goals.\n")
	return file
}

// State names each statement, in a file that defines the kernel, its goals and its postconditions.
func (o Obligations) State(file *coq.File) {
	define := func(theorem string, statement coq.Term) {
		file.Define(coq.Ident(theorem+"_obligation"), coq.Ident("Prop"), statement)
	}
	define(satisfiableTheorem, isSatisfiable())
	for _, p := range kernel.Properties {
		define(ProofName(p), isFreeOf(p))
	}
	define(PTXTheorem, isSafeUnderPTX())
	define(string(TerminationProof), terminates())
	if o.Ensures {
		define(EnsuresProof, isEnsured())
	}
	for i := range o.Goals {
		define(GoalName(i), coq.App("Goals.is_true_goal", coq.Ident("the_"+GoalName(i))))
	}
}

// ByHand is a module that states theorems, and takes their proofs from a person's file. It states
// everything before it loads that file, which therefore changes no meaning. Its text, apart from
// the data of a launch and an outline, depends on nothing else, so `cuq check` can state it again.
type ByHand struct {
	// Module has the kernel and the obligations, and Source is the person's file.
	Module string `json:"module"`
	Source string `json:"source"`
	Obligations
	// FromGoals are the theorems that an outline proves from the goals whose positions are Cited.
	FromGoals []string `json:"from_goals,omitempty"`
	Cited     []int    `json:"cited,omitempty"`
	// Whole are the theorems that the person's file has under their own names.
	Whole []string `json:"whole,omitempty"`
	// Ranked says that the outline proves termination, from the goals and from `barrier`.
	Ranked bool `json:"ranked,omitempty"`
}

// Name is the module's own.
func (b ByHand) Name() string { return b.Module + "ByHand" }

// Proves reports whether a theorem, such as race_free, is among the module's.
func (b ByHand) Proves(theorem string) bool { return slices.Contains(b.Theorems(), theorem) }

// Theorems names what [ByHand.State] proves.
func (b ByHand) Theorems() []string {
	names := slices.Concat([]string{satisfiableTheorem}, b.FromGoals, b.Whole)
	if b.Ranked {
		names = append(names, string(TerminationProof))
	}
	if !slices.ContainsFunc(kernel.Properties, func(p kernel.Property) bool { return !slices.Contains(names, ProofName(p)) }) {
		names = append(names, PTXTheorem)
	}
	return names
}

// Outlined lists the properties that the outline has to establish.
func (b ByHand) Outlined() []kernel.Property {
	return slices.DeleteFunc(slices.Clone(kernel.Properties), func(p kernel.Property) bool { return !slices.Contains(b.FromGoals, ProofName(p)) })
}

// HasOutline reports whether a theorem comes from an outline.
func (b ByHand) HasOutline() bool { return len(b.FromGoals) > 0 || b.Ranked }

// NewFile starts the module.
func (b ByHand) NewFile() *coq.File {
	file := NewFile(WitnessModule, "Arith", "Checker", "CheckerProof")
	if b.Proves(PTXTheorem) {
		file.Command("From Cuq Require Soundness.")
	}
	if b.Ranked {
		TerminationProof.require(file)
	}
	file.Command(fmt.Sprintf("From %s Require Import %s.\n", KernelsName, b.Module))
	return file
}

// State adds the theorems to a file from [ByHand.NewFile] that defines [LaunchName] and, if it needs
// them, [OutlineName] and [ArgumentName]. Each statement is an obligation, whose name no data can take.
func (b ByHand) State(file *coq.File) {
	file.Theorem(satisfiableTheorem, coq.Ident(satisfiableTheorem+"_obligation"), apply("check_launch_sound", ContractName, LaunchName), ByComputation)
	proofs := b.stateOutline(file)
	for _, theorem := range b.Whole {
		proofs[theorem] = b.own(theorem)
	}
	proofs[PTXTheorem] = "Cuq.PTX.Soundness.mapping_sound _ _ race_free barrier_safe memory_safe panic_free"
	theorems := b.Theorems()[1:]
	for _, theorem := range theorems {
		file.Command(fmt.Sprintf("Definition %s_statement : Prop := %[1]s_obligation.", theorem))
	}
	file.Command(fmt.Sprintf("\nRequire %s.%s.\n", ProofsName, b.Source))
	for _, theorem := range theorems {
		file.Command(fmt.Sprintf("Definition %s : %[1]s_statement := %s.", theorem, proofs[theorem]))
	}
}

func (b ByHand) own(name string) string { return ProofsName + "." + b.Source + "." + name }

// stateOutline checks the outline against a contract that assumes the goals, and returns the proofs that follow.
func (b ByHand) stateOutline(file *coq.File) map[string]string {
	proofs := map[string]string{}
	if !b.HasOutline() {
		return proofs
	}
	goals, lemmas := make([]coq.Term, b.Goals), "(Forall_nil _)"
	for i := range slices.Backward(goals) {
		goal, lemma := "Goals.no_goal", "Goals.no_goal_is_true"
		if slices.Contains(b.Cited, i) {
			goal, lemma = "the_"+GoalName(i), b.own(GoalName(i))
		}
		goals[i], lemmas = coq.Ident(goal), fmt.Sprintf("(Forall_cons %s %s %s)", goal, lemma, lemmas)
	}
	widened := coq.App("Goals.with_goals", ContractName, coq.List(goals...))
	subject := []coq.Term{KernelName, widened, OutlineName, coq.ListOf(b.Outlined(), Property)}
	file.Theorem(outlineTheorem, coq.App("eq", coq.App("check", subject...), coq.Bool(true)), ByComputation)
	for _, p := range b.Outlined() {
		name := ProofName(p)
		file.Theorem(coq.Ident(name+"_given_goals"), coq.App("free_of", Property(p), KernelName, widened),
			apply("check_sound", append(subject, coq.Ident(outlineTheorem))...), "cbn; tauto")
		proofs[name] = fmt.Sprintf("Goals.goals_suffice _ _ %s _ %s %s_given_goals", ContractName, lemmas, name)
	}
	if b.Ranked {
		file.Theorem(ranksTheorem, coq.App("eq", coq.App("Ends.check_termination", append(subject, schedulingName, ArgumentName)...), coq.Bool(true)), ByComputation)
		proofs[string(TerminationProof)] = fmt.Sprintf("Ends.check_termination_from_goals _ %s _ _ _ _ _ %s %s %s %s",
			ContractName, outlineTheorem, ranksTheorem, lemmas, ProofName(kernel.Barrier))
	}
	return proofs
}
