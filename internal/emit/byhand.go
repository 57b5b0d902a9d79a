package emit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/prove"
	"github.com/cuq-verifier/cuq/internal/term"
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

// DefineEnsuresObligation states the postconditions, in a file that defines the kernel.
func DefineEnsuresObligation(file *coq.File, all []kernel.Postcondition) {
	file.Command("From Cuq Require Postcondition.\n")
	DefinePostconditions(file, all)
	file.Define(EnsuresProof+"_obligation", coq.Ident("Prop"), isEnsured())
}

// DefineGoals states the goals that an outline cites without a proof.
func DefineGoals(file *coq.File, debts []prove.Debt) {
	if len(debts) > 0 {
		file.Command("From Cuq Require Goals.\n")
	}
	for i, d := range debts {
		name := coq.Ident("the_" + GoalName(i))
		file.Define(name, coq.Ident("Goals.open_goal"), coq.App("Goals.OpenGoal", coq.ListOf(d.Symbols, coq.Positive), terms(d.Givens), Term(d.Wanted)))
		file.Define(coq.Ident(GoalName(i)+"_obligation"), coq.Ident("Prop"), coq.App("Goals.is_true_goal", name))
	}
}

// Stub is a file of unfinished proofs: of each goal, and of each of the theorems.
func Stub(k *kernel.Kernel, module string, debts []prove.Debt, theorems []string) string {
	file := &coq.File{}
	file.Comment(fmt.Sprintf("Proofs about `%s`. Copy this file to proofs/ in the crate, and `cuq verify` checks what is finished.", k.Name))
	file.Command("From Coq Require Import ZArith List Lia.\nFrom Cuq Require Import Properties Postcondition Goals.")
	file.Command(fmt.Sprintf("From %s Require Import %s.\nLocal Open Scope Z_scope.\n", KernelsName, module))
	for i, d := range debts {
		for _, span := range d.Spans {
			file.Comment(fmt.Sprint("About line ", span.Line, "."))
		}
		file.Command(fmt.Sprintf("Lemma %s : %[1]s_obligation.\nProof.\n  show_goal L env.\n%sAdmitted.\n", GoalName(i), naming(k, d)))
	}
	for _, theorem := range theorems {
		file.Command(fmt.Sprintf("Theorem %s : %[1]s_obligation.\nProof.\nAdmitted.\n", theorem))
	}
	return file.String()
}

// naming gives the numbers in a goal the names that they have in the source.
func naming(k *kernel.Kernel, d prove.Debt) string {
	var tactics strings.Builder
	taken := []string{"L", "env"}
	term.All(append(slices.Clip(d.Givens), term.Equal(d.Wanted, term.One))...).Walk(func(leaf *term.Term) {
		var name string
		value := fmt.Sprintf("input L %d", leaf.Index)
		switch {
		case leaf.Kind == term.KindVar:
			value, name = fmt.Sprintf("env %d%%positive", leaf.Index), symbolName(leaf.Index, d.OfPair)
		case leaf.Kind != term.KindInput:
			return
		case leaf.Index < kernel.FirstInput:
			name = string(shapeNames[leaf.Index-1])
		default:
			name = ProofFile(k.Inputs[leaf.Index-kernel.FirstInput].Name) + "'"
		}
		for name = strings.TrimLeft(name, "0123456789'"); name == "" || slices.Contains(taken, name); {
			name = "x" + name
		}
		taken = append(taken, name)
		fmt.Fprintf(&tactics, "  set (%s := %s).\n", name, value)
	})
	return tactics.String()
}

// symbolName follows first_copy and stranger_copy in theories/Check/Pairs.v, for a goal about two threads.
func symbolName(symbol int, ofPair bool) string {
	prefix := ""
	if ofPair {
		prefix, symbol = [...]string{"", "other_", "later_", "more_"}[symbol%4], symbol/4
	}
	if symbol >= kernel.ThreadX && symbol <= kernel.BlockZ {
		return prefix + [...]string{"thread_x", "thread_y", "thread_z", "block_x", "block_y", "block_z"}[symbol-1]
	}
	return fmt.Sprint(prefix, "value_", symbol)
}

// ByHand is a module that states theorems, takes their proofs from a person's file, and prints what
// they assume. It states everything before it loads that file, which therefore changes no meaning.
type ByHand struct {
	// Module defines the kernel, and Source is the person's file.
	Module, Source string
	Launch         kernel.Launch
}

func (b ByHand) start(modules ...string) *coq.File {
	file := NewFile(append([]string{WitnessModule}, modules...)...)
	file.Command(fmt.Sprintf("From %s Require Import %s.\n", KernelsName, b.Module))
	ProveSatisfiable(file, satisfiableTheorem, b.Launch)
	return file
}

func (b ByHand) finish(file *coq.File, proofs map[string]string, theorems []string) string {
	file.Command(fmt.Sprintf("Require %s.%s.", ProofsName, b.Source))
	for _, theorem := range theorems {
		file.Command(fmt.Sprintf("Definition %s : %[1]s_statement := %s.", theorem, proofs[theorem]))
	}
	file.Command(fmt.Sprintf("Definition all_theorems := (%s, %s).\nPrint Assumptions all_theorems.", satisfiableTheorem, strings.Join(theorems, ", ")))
	return file.String()
}

func (b ByHand) own(name string) string { return ProofsName + "." + b.Source + "." + name }

// Whole takes one theorem, such as race_free, as it stands.
func (b ByHand) Whole(theorem string) string {
	file := b.start()
	file.Define(coq.Ident(theorem+"_statement"), coq.Ident("Prop"), coq.Ident(theorem+"_obligation"))
	return b.finish(file, map[string]string{theorem: b.own(theorem)}, []string{theorem})
}

// FromGoals checks an outline that cites this many goals, and takes a lemma for each.
func (b ByHand) FromGoals(found *prove.Result, goals int) string {
	file, names, lemmas := b.start("Arith", "Checker", "CheckerProof"), make([]coq.Term, goals), "(Forall_nil _)"
	for i := range slices.Backward(names) {
		names[i], lemmas = coq.Ident("the_"+GoalName(i)), fmt.Sprintf("(Forall_cons the_%s %s %s)", GoalName(i), b.own(GoalName(i)), lemmas)
	}
	file.Define(OutlineName, coq.Ident("proof_outline"), Outline(found.Outline))
	widened := coq.App("Goals.with_goals", ContractName, coq.List(names...))
	subject := []coq.Term{KernelName, widened, OutlineName, coq.ListOf(found.Established, Property)}
	file.Theorem(outlineTheorem, coq.App("eq", coq.App("check", subject...), coq.Bool(true)), ByComputation)
	proofs := map[string]string{}
	var order []string
	for _, p := range found.Established {
		name := ProofName(p)
		file.Theorem(coq.Ident(name+"_given_goals"), coq.App("free_of", Property(p), KernelName, widened),
			apply("check_sound", append(subject, coq.Ident(outlineTheorem))...), "cbn; tauto")
		file.Define(coq.Ident(name+"_statement"), coq.Ident("Prop"), isFreeOf(p))
		proofs[name], order = fmt.Sprintf("Goals.goals_suffice _ _ %s _ %s %s_given_goals", ContractName, lemmas, name), append(order, name)
	}
	return b.finish(file, proofs, order)
}
