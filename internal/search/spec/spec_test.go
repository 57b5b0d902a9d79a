package spec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/spec"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func header() *coq.File { return emit.Claims{Ensures: emit.EnsuresProof}.NewFile() }

// checking is a module in which Coq's checker gives this answer on the plans.
func checking(name string, k *kernel.Kernel, plans []*spec.Plan, answer bool) string {
	file := &coq.File{Predefined: header().Predefined}
	emit.DefineKernel(file, k, nil)
	emit.DefinePostconditions(file, k.Contract.Ensures)
	file.Define(emit.PlansName, coq.App("list", coq.Ident("Plan.plan")), evidence.Plans(plans))
	check := coq.App("Plan.check_plans", emit.KernelName, emit.ContractName, emit.PostconditionsName, emit.PlansName)
	file.Theorem("checked", coq.App("eq", coq.App("Bool.eqb", check, coq.Bool(answer)), coq.Bool(true)), emit.ByComputation)
	return fmt.Sprintf("Module %s.\n%s\nEnd %[1]s.\n", emit.ModuleName(name), file)
}

// changing changes each instruction of one kind in a kernel.
func changing[I kernel.Instruction](change func(I) kernel.Instruction) func(*kernel.Kernel) {
	return func(k *kernel.Kernel) {
		k.Blocks = slices.Clone(k.Blocks)
		for b := range k.Blocks {
			k.Blocks[b].Statements = slices.Clone(k.Blocks[b].Statements)
			for i, s := range k.Blocks[b].Statements {
				if in, ok := s.Instruction.(I); ok {
					k.Blocks[b].Statements[i].Instruction = change(in)
				}
			}
		}
	}
}

func storing(value func(in kernel.Update) *term.Term) func(*kernel.Kernel) {
	return changing(func(in kernel.Update) kernel.Instruction {
		in.Value = value(in)
		return in
	})
}

func withoutBarriers(k *kernel.Kernel) {
	changing(func(in kernel.Meet) kernel.Instruction {
		if in.Kind != kernel.Sync {
			return in
		}
		return kernel.Assign{Target: in.Target, Value: term.Zero}
	})(k)
}

// withFewerThreads lets the launch be smaller than the input, and keeps the clauses' numbers.
func withFewerThreads(k *kernel.Kernel) {
	k.Contract.Requires = slices.Clone(k.Contract.Requires)
	for i, clause := range k.Contract.Requires {
		if strings.Contains(clause.Text, ">= x.len()") && slices.Contains(clause.Body.Args[:], term.Input(kernel.FirstInput)) {
			k.Contract.Requires[i].Body = term.One
		}
	}
}

func TestNeitherTheSearchNorCoqAcceptsAMutant(t *testing.T) {
	t.Parallel()
	for file, mutants := range map[string]map[string]func(*kernel.Kernel){
		"spec/atomic_total": {
			"dropped tail": withFewerThreads,
			"added twice": storing(func(in kernel.Update) *term.Term {
				return term.Add(in.Value, term.Sub(in.Value, term.Var(in.Target)))
			}),
			"store": changing(func(in kernel.Update) kernel.Instruction {
				return kernel.Store{Type: term.U32, Address: in.Address, Mode: kernel.Mode{Atomic: true, Scope: kernel.Sys}, Value: in.Value}
			}),
		},
		"spec/max_partial": {
			"minimum": storing(func(in kernel.Update) *term.Term {
				return term.If(in.Value.Args[0], in.Value.Args[2], in.Value.Args[1])
			}),
			"exchange": storing(func(in kernel.Update) *term.Term { return in.Value.Args[2] }),
		},
		"more_block/sum_through_shuffles": {
			"own lane": changing(func(in kernel.Meet) kernel.Instruction {
				if in.Kind == kernel.Shuffle {
					in.Source = term.Mod(term.Var(kernel.ThreadX), term.Int(32))
				}
				return in
			}),
			"no barrier": withoutBarriers,
		},
		"more_block/digits_of_each_block": {
			"counted twice": storing(func(in kernel.Update) *term.Term { return term.Add(in.Value, term.One) }),
			"no barrier":    withoutBarriers,
		},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			k := lowertest.File(t, "../../../testdata/kernels/"+file+".rs")[0]
			k.Contract.Ensures = k.Contract.Ensures[:1]
			plans, open := spec.Prove(t.Context(), k)
			require.Nil(t, open)
			text := header().String() + checking(k.Name, k, plans, true)
			for name, mutate := range mutants {
				mutant := *k
				mutate(&mutant)
				_, open := spec.Prove(t.Context(), &mutant)
				assert.NotNil(t, open, name)
				text += checking(strings.ReplaceAll(name, " ", "_"), &mutant, plans, false)
			}
			coqtest.Accepts(t, text)
		})
	}
}

func TestCoqAcceptsThePlansForEachKindOfResult(t *testing.T) {
	t.Parallel()
	text := header().String()
	for _, k := range lowertest.File(t, "testdata/results.rs") {
		if plans, open := spec.Prove(t.Context(), k); assert.Nil(t, open, k.Name) {
			text += checking(k.Name, k, plans, true)
		}
	}
	coqtest.Accepts(t, text)
}
