package bundle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func restateWith(text string) (string, error) {
	claims := emit.Claims{Refuted: []kernel.Property{kernel.Race}}
	file := claims.NewFile()
	file.Command(text)
	claims.State(file)
	return stater(stateToday).restate("K.v", file.String(), claims)
}

func TestRestateKeepsDataAndDropsComments(t *testing.T) {
	text, err := restateWith("Definition zm300 : Z := (-300)%Z.\n" +
		"Definition bb0 : block := (* Axiom a : (* nested *) False. *) Block (List.concat [[]])\r\n  Return.")
	require.NoError(t, err)
	assert.Contains(t, text, "Definition zm300 : Z := (-300)%Z.\nDefinition bb0 : block := Block (List.concat [[]]) Return.\nTheorem")
}

func TestRestateAllowsNothingButData(t *testing.T) {
	for _, text := range []string{
		"Axiom the_axiom : False.",
		"Unset Guard Checking.",
		"Require Import Classical.",
		"Definition free_of : nat := O.",
		"Definition z300 : Z := 301%Z.",
		"Definition z1 : Z := z2.",
		"Definition the_kernel : kernel := ltac:(admit).",
		"Definition the_kernel : kernel := k.\tAxiom the_axiom : False.",
		"Definition the_kernel : kernel := k.(* *)Axiom the_axiom : False.",
		"Definition the_kernel : kernel.",
		`(* " *) Axiom the_axiom : False. (* " *)`,
		"(* open",
	} {
		_, err := restateWith(text)
		assert.Error(t, err, text)
	}
}
