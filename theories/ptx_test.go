package theories_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
)

func TestExamplesOfTheMappingTheorem(t *testing.T) {
	examples, err := os.ReadFile("PTX/examples/Examples.v")
	require.NoError(t, err)
	output := coqtest.Accepts(t, string(examples)+`
From Cuq Require Soundness.
Definition instance := Soundness.mapping_sound _ _ (passing_is_safe _) (passing_is_safe _) (passing_is_safe _) (passing_is_safe _)
  _ _ _ two_by_two_allowed hypotheses_met.
Definition all := (instance, relaxed_release_is_unsound, abi_update_is_unsound, fenced_admitted, stronger_is_enough,
  gpu_serves_for_sys, unfenced_shape, image_accesses, @image_keeps_po, Decision.unordered_races_suffice).
Print Assumptions all.`)
	assert.Equal(t, coq.Closed, strings.TrimSpace(output))
}

func TestTheModelOnSizesSpacesAndBarriers(t *testing.T) {
	examples, err := os.ReadFile("PTX/examples/Memory.v")
	require.NoError(t, err)
	coqtest.Accepts(t, string(examples))
}
