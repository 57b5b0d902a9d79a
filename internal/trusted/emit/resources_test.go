package emit_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func resourcesModule(t *testing.T, claim emit.Resources, f kernel.Footprint, dynamic int) string {
	claims, launch := emit.Claims{Resources: claim}, slices.Repeat([]*big.Int{big.NewInt(1)}, kernel.DynamicShared-1)
	file := claims.NewFile()
	emit.DefineKernel(file, &kernel.Kernel{}, nil)
	file.Define(emit.LaunchName, coq.Ident("sparse_launch"), evidence.Launch(kernel.Launch{Inputs: append(launch, big.NewInt(int64(dynamic)))}))
	if emit.DefineFootprint(file, f); claim == emit.ResourcesRefutation {
		file.Define(emit.ExcessName, coq.Ident("Fitting.excess"), evidence.Excess(arith.Prove(t.Context(), nil, term.One, arith.Quick)))
	}
	claims.State(file)
	return file.String()
}

func TestCoqJudgesResourcesAtTheirLimits(t *testing.T) {
	t.Parallel()
	padded := func(bytes int) []kernel.Piece {
		return []kernel.Piece{{Size: 1, Align: 1}, {Size: bytes - 16, Align: 16}}
	}
	full := kernel.Footprint{Arch: "sm_86", StaticShared: padded(48 << 10), Parameters: padded(4096)}
	coqtest.Accepts(t, resourcesModule(t, emit.ResourcesProof, full, 51<<10))
	for name, module := range map[string]string{
		"dynamic":    resourcesModule(t, emit.ResourcesProof, full, 51<<10+1),
		"static":     resourcesModule(t, emit.ResourcesProof, kernel.Footprint{Arch: "sm_86", StaticShared: padded(48<<10 + 1)}, 0),
		"parameters": resourcesModule(t, emit.ResourcesProof, kernel.Footprint{Arch: "sm_86", Parameters: padded(4097)}, 0),
		"refutation": resourcesModule(t, emit.ResourcesRefutation, full, 0),
	} {
		assert.Contains(t, coqtest.Rejects(t, module), "Fitting.check_", name)
	}
}

func TestCoqAndGoKnowTheSameArchitectures(t *testing.T) {
	t.Parallel()
	file := emit.NewFile("Resources")
	var limits, expected []coq.Term
	for capability := 50; capability <= 130; capability++ {
		limit, _ := kernel.Footprint{Arch: fmt.Sprint("sm_", capability)}.SharedLimit()
		limits = append(limits, coq.App("shared_limit", coq.App("Footprint", coq.Int(capability), coq.Bool(false), coq.List(), coq.List())))
		expected = append(expected, coq.Int(limit))
	}
	file.Theorem("same", coq.App("eq", coq.List(limits...), coq.List(expected...)), "reflexivity")
	coqtest.Accepts(t, file.String())
}
