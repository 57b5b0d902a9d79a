package emit

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The names that [DefineKernel] defines.
const (
	KernelName   coq.Ident = "the_kernel"
	ContractName coq.Ident = "the_contract"
)

// Quoter returns the source line on which a span starts, or "" if it is not to be had.
type Quoter func(kernel.Span) string

// DefineKernel defines k's blocks, [KernelName] and [ContractName]. It copies source lines into
// comments if quote is not nil.
func DefineKernel(file *coq.File, k *kernel.Kernel, quote Quoter) {
	names := make([]coq.Term, len(k.Blocks))
	for i, b := range k.Blocks {
		name := coq.Ident(fmt.Sprint("bb", i))
		file.Define(name, coq.Ident("block"), block(k, b, quote))
		names[i] = name
	}
	file.Define(KernelName, coq.Ident("kernel"), coq.App("Kernel", locals(k), allocations(k), coq.List(names...)))
	for i, input := range k.Inputs {
		file.Comment(fmt.Sprintf("Input %d is %s", kernel.FirstInput+i, input.Name))
	}
	file.Define(ContractName, coq.Ident("contract"), Contract(k.Contract))
}

// Contract is c as a Coq [contract].
func Contract(c kernel.Contract) coq.Term {
	clauses := coq.Map(c.Requires, func(c kernel.Clause) coq.Term { return coq.Above(c.Text, Clause(c)) })
	return coq.App("Contract", coq.Lines(clauses...), coq.Bool(c.EarlyExit))
}

// Clause is c as a Coq [clause].
func Clause(c kernel.Clause) coq.Term {
	clause := coq.App("Holds", Term(c.Body))
	for _, binder := range slices.Backward(c.Binders) {
		clause = coq.App("ForAll", coq.Positive(binder.Var), Term(binder.Low), Term(binder.Limit), clause)
	}
	return clause
}

func locals(k *kernel.Kernel) coq.Term {
	types := make([]coq.Term, len(k.Locals))
	for i, local := range k.Locals {
		types[i] = coq.Beside(Name(local.Type), strings.TrimSpace(fmt.Sprintf("p%d %s", kernel.FirstLocal+i, local.Name)))
	}
	return coq.Lines(types...)
}

func allocations(k *kernel.Kernel) coq.Term {
	return coq.Lines(coq.Map(k.Allocations, func(a kernel.Allocation) coq.Term {
		space := [...]coq.Ident{"Global", "Shared"}[a.Space]
		return coq.Beside(coq.App("Allocation", space, Term(a.Base), Term(a.Extent)), a.Name)
	})...)
}

func block(k *kernel.Kernel, b kernel.Block, quote Quoter) coq.Term {
	lines := make([]coq.Term, len(b.Statements))
	previous := ""
	for i, statement := range b.Statements {
		lines[i] = instruction(statement.Instruction)
		if target, ok := kernel.Target(statement.Instruction); ok && target >= kernel.FirstLocal {
			lines[i] = coq.Beside(lines[i], k.Locals[target-kernel.FirstLocal].Name)
		}
		if source := sourceLine(statement.Span, quote); source != previous {
			lines[i], previous = coq.Above(source, lines[i]), source
		}
	}
	ending := terminator(b.Terminator)
	if source := sourceLine(b.Span, quote); source != previous {
		ending = coq.Beside(ending, source)
	}
	return coq.App("Block", coq.Lines(lines...), ending)
}

// sourceLine leaves the folder out, so that the file is the same wherever the crate lies.
func sourceLine(span kernel.Span, quote Quoter) string {
	if span.Line == 0 || quote == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s:%d  %s", filepath.Base(span.File), span.Line, strings.TrimSpace(quote(span))))
}

func instruction(instruction kernel.Instruction) coq.Term {
	switch i := instruction.(type) {
	case kernel.Assign:
		return coq.App("Assign", coq.Positive(i.Target), Term(i.Value))
	case kernel.Choose:
		return coq.App("Choose", coq.Positive(i.Target))
	case kernel.Pick:
		return coq.App("Pick", coq.Positive(i.Target), coq.Positive(i.First), coq.Int(i.Count), Term(i.Index))
	case kernel.Put:
		return coq.App("Put", coq.Positive(i.First), coq.Int(i.Count), Term(i.Index), Term(i.Value))
	case kernel.Require:
		return coq.App("Require", Property(i.Otherwise), Term(i.Condition))
	case kernel.Load:
		return coq.App("Load", coq.Positive(i.Target), address(i.Address), mode(i.Mode))
	case kernel.Store:
		return coq.App("Store", Name(i.Type), address(i.Address), mode(i.Mode), Term(i.Value))
	case kernel.Update:
		return coq.App("Update", coq.Positive(i.Target), address(i.Address),
			Name(i.Success), Name(i.Failure), Name(i.Scope), Term(i.Condition), Term(i.Value))
	case kernel.Fence:
		return coq.App("Fence", Name(i.Ordering), Name(i.Scope))
	case kernel.Meet:
		var mask coq.Term = coq.None
		if i.Mask != nil {
			mask = coq.Some(Term(i.Mask))
		}
		return coq.App("Meet", coq.Positive(i.Target), coq.Positive(i.Name), Name(i.Kind), mask, Term(i.Value), Term(i.Source))
	default:
		panic(fmt.Sprintf("emit: unknown instruction %T", instruction))
	}
}

func address(a kernel.Address) coq.Term {
	return coq.App("Address", Term(a.Allocation), Term(a.Offset), coq.Int(a.Align))
}

func mode(m kernel.Mode) coq.Term {
	if !m.Atomic {
		return coq.Ident("Plain")
	}
	return coq.App("Atomic", Name(m.Ordering), Name(m.Scope))
}

func terminator(terminator kernel.Terminator) coq.Term {
	switch t := terminator.(type) {
	case kernel.Goto:
		return coq.App("Goto", coq.Nat(t.Target))
	case kernel.Branch:
		return coq.App("Branch", Term(t.Condition), coq.Nat(t.Yes), coq.Nat(t.No))
	case kernel.Return:
		return coq.Ident("Return")
	case kernel.Abort:
		return coq.App("Abort", Property(t.Fault))
	default:
		panic(fmt.Sprintf("emit: unknown terminator %T", terminator))
	}
}
