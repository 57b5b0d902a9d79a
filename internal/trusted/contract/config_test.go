package contract_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
)

func TestConfigEntriesFindTheirKernels(t *testing.T) {
	config, err := contract.ParseConfig("cuq.toml", `[kernels.saxpy]
requires = [
  "x.len() >= n",
  "y.len() >= n",
]
allow = ["early_exit"]

[kernels."scale::<f32>"]

[kernels]
"blas::saxpy" = { ensures = "y[0] == 0.0" }
copy.requires = ["n > 0"]
`)
	require.NoError(t, err)
	require.Len(t, config.Entries, 4)
	assert.Equal(t, "cuq.toml:8", config.Entries[1].Span.String())

	contracts, err := config.Match([]string{"blas::saxpy", "fast_saxpy", "scale::<f32>", "copy", "old::copy"})
	require.NoError(t, err)
	require.Len(t, contracts, 3)
	saxpy := contracts["blas::saxpy"]
	assert.Equal(t, []string{"x.len() >= n", "y.len() >= n"}, texts(saxpy.Requires))
	assert.Equal(t, 4, saxpy.Requires[1].Span.Line)
	assert.Equal(t, 11, saxpy.Ensures[0].Span.Line)
	assert.True(t, saxpy.EarlyExit)
	assert.Equal(t, &contract.Contract{}, contracts["scale::<f32>"])
	assert.Equal(t, 12, contracts["copy"].Requires[0].Span.Line)

	_, err = config.Match([]string{"fast_saxpy"})
	require.ErrorContains(t, err, "cuq.toml:1: no kernel is named `saxpy`")
	_, err = config.Match([]string{"b::saxpy", "a::saxpy"})
	require.ErrorContains(t, err, "could be any of a::saxpy, b::saxpy")
}

func TestConfigSpellingsOfMayAlias(t *testing.T) {
	for _, value := range []string{`["p, q"]`, `[["p", "q"]]`, `["p", "q"]`, `"p, q"`} {
		config, err := contract.ParseConfig("cuq.toml", "[kernels.k]\nmay_alias = "+value)
		require.NoError(t, err, value)
		aliases := config.Entries[0].Contract.MayAlias
		require.Len(t, aliases, 1, value)
		assert.Equal(t, "p q cuq.toml:2", aliases[0].First+" "+aliases[0].Second+" "+aliases[0].Span.String())
	}
}

func TestConfigMistakesNameTheirLine(t *testing.T) {
	for text, message := range map[string]string{
		"[kernels.k]\nrequire = []":                    "cuq.toml:2: unknown key `kernels.k.require`",
		"[kernels.k]\nrequires = []\nRequires = []":    "cuq.toml:3: unknown key `kernels.k.Requires`",
		"[kernels.k]\ninvariant = []":                  "cuq.toml:2: unknown key",
		"\n[kernel.k]":                                 "cuq.toml:2: unknown key `kernel.k`",
		"[kernels.k]\nrequires = [1]":                  "cuq.toml:2: `requires` takes a list of strings",
		"[kernels.k]\nrequires = [\n'a',\n'n >']":      "cuq.toml:4: `n >` ends too early",
		"[kernels.k]\nallow = ['anything']":            "cuq.toml:2: cannot allow",
		"[kernels.k]\nrequires = ['a' 'b']":            "cuq.toml:2: ",
		"[kernels.k]\nrequires = []\nrequires = ['a']": "cuq.toml:3: ",
	} {
		_, err := contract.ParseConfig("cuq.toml", text)
		assert.ErrorContains(t, err, message, text)
	}
}
