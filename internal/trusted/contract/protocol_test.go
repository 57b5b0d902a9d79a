package contract_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func TestAProtocolReadsAlikeInACommentAndInTheConfig(t *testing.T) {
	inComment, err := translate(newLaunch(), "protocol flag(src, raised = value == 7,", "block.y = cell + 1,)")
	require.NoError(t, err)
	config, err := contract.ParseConfig("cuq.toml", "[kernels.k]\nprotocol = 'flag(src, raised = value == 7, block.y = cell + 1)'")
	require.NoError(t, err)
	inConfig, err := contract.Merge(config.Entries[0].Contract).Translate(newLaunch())
	require.NoError(t, err)
	for _, translation := range []*contract.Translation{inComment, inConfig} {
		require.Len(t, translation.Protocols, 1)
		stated := translation.Protocols[0]
		assert.Empty(t, translation.Requires, "a hint assumes nothing")
		assert.Equal(t, kernel.Flag, stated.Rule)
		assert.Equal(t, []int{4, 4}, []int{stated.Allocation, stated.Stride})
		assert.Same(t, term.Equal(kernel.CellValue, term.Int(7)), stated.Test)
		assert.Equal(t, [6]*term.Term{4: term.Add(kernel.CellIndex, term.One)}, stated.Thread)
	}
}

func TestMistakesInAProtocol(t *testing.T) {
	for text, message := range map[string]string{
		"src":                                     "takes a kind and its cells",
		"mutex(src)":                              "`mutex` is no protocol; write one of claim, counter, flag",
		"flag(src, free = value == 0)":            "`flag` has no setting `free`; its settings are start, raised, thread.x",
		"flag(src, start = 0, start = 1)":         "`start` is set twice",
		"flag(src, raised = 1)":                   "a bool is needed here",
		"flag(src, raised = 0 < 1 < 2)":           "cannot be chained",
		"flag(src, start = value)":                "`value` is no parameter",
		"flag(src, start = mode)":                 "an enum, which a contract cannot use",
		"flag(src, start 0)":                      "from `0)` on",
		"flag(n)":                                 "a pointer is needed here",
		"counter(src, step = n)":                  "write a positive constant",
		"counter(src, draws = sum(i in 0..n: i))": "`sum` is not supported",
		"counter(src, draws = 1, draws_each = 1)": "keep one",
	} {
		_, err := translate(newLaunch(), "protocol "+text)
		var mistake *contract.Error
		require.ErrorAs(t, err, &mistake, text)
		assert.Equal(t, 1, mistake.Span.Line, text)
		assert.Contains(t, mistake.Message, message, text)
	}
}
