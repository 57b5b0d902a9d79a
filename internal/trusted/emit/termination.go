package emit

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The theorems about whether a kernel ends.
const (
	TerminationProof      Termination = "termination_holds"
	TerminationRefutation Termination = "termination_refuted"
)

// The names under which a proof and a refutation expect their evidence.
const (
	ArgumentName coq.Ident = "the_termination_argument"
	WaitsName    coq.Ident = "the_waits"
	HangName     coq.Ident = "the_hang"
)

const (
	schedulingName   coq.Ident = "the_scheduling"
	independenceName coq.Ident = "the_thread_independence"
	ranksTheorem     coq.Ident = "ranks_checked"
)

// Termination names the theorem about whether a kernel ends. It is empty if there is none.
type Termination string

func (t Termination) require(file *coq.File) {
	switch t {
	case TerminationProof:
		file.Command("From Cuq Require Termination Ends.\n")
	case TerminationRefutation:
		file.Command("From Cuq Require Termination Hang.\n")
	}
}

// state comes after the theorems of the outline, which establishes claimed. A proof needs `barrier` among them.
func (t Termination) state(file *coq.File, claimed []kernel.Property, waits bool) {
	switch t {
	case TerminationProof:
		lemma, arguments := coq.Ident("Ends.check_termination_sound"), []coq.Term{
			KernelName, ContractName, OutlineName, coq.ListOf(claimed, Property), coq.Ident(outlineTheorem), coq.Ident(ProofName(kernel.Barrier)), schedulingName, ArgumentName,
		}
		if waits {
			lemma, arguments = "WaitProof.check_waits_sound", append(arguments, independenceName, WaitsName)
		}
		file.Theorem(coq.Ident(t), terminates(), apply(lemma, arguments...), ByComputation)
	case TerminationRefutation:
		file.Theorem(coq.Ident(t), coq.App("Termination.hangs_or_faults", KernelName, ContractName, schedulingName),
			apply("Hang.check_hang_sound", KernelName, ContractName, schedulingName, HangName), ByComputation)
	}
}

func terminates() coq.Term {
	return coq.App("Termination.terminates", KernelName, ContractName, schedulingName)
}

// DefineScheduling defines how the kernel's blocks start, in a file that requires Termination.
func DefineScheduling(file *coq.File, k *kernel.Kernel) {
	file.Define(schedulingName, coq.Ident("Termination.scheduling"),
		coq.App("Termination.Scheduling", Term(k.ResidentBlocks()), coq.Bool(k.Contract.OrderedBlocks)))
}

// DefineIndependence says whether the kernel's threads may block each other, which [Claims.Waits] rests on.
func DefineIndependence(file *coq.File, k *kernel.Kernel) {
	file.Define(independenceName, coq.Ident("bool"), coq.Bool(k.Footprint.SchedulesThreads()))
}
