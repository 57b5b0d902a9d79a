package suggest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

func TestInferFindsWhatAKernelNeeds(t *testing.T) {
	needs := map[string][]string{
		"pitched":        {"pitch % 4 == 0", "pitch >= 4 * width"},
		"vectors":        {"rows.is_aligned_to(8)", "cols % 2 == 0"},
		"append":         {"*count == 0", "out.len() >= n"},
		"scatter":        {"forall i in 0..slots.len(): forall j in 0..i: slots[i] >= 0 ==> slots[i] != slots[j]"},
		"listed":         {"data[0].len() >= sizes[0]", "data[1].len() >= sizes[1]"},
		"row_maximum":    {"width >= 1"},
		"shard":          {"table.len() >= end - first"},
		"racy_histogram": {"forall i in 0..bins.len(): counts.len() > bins[i]"},
	}
	for _, entry := range lowertest.Entries(t, "testdata/kernels.rs") {
		t.Run(entry.Name, func(t *testing.T) {
			draft, err := lower.NewDraft(t.Context(), entry, lower.Options{})
			require.NoError(t, err)
			clauses, proved := (&search{ctx: t.Context(), draft: draft}).run()
			assert.Equal(t, entry.Name != "racy_histogram", proved, clauses)
			assert.Subset(t, clauses, needs[entry.Name])
		})
	}
}
