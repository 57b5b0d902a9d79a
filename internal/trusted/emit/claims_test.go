package emit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/trusted/emit"
)

func TestModuleName(t *testing.T) {
	for path, want := range map[string]string{
		"saxpy":                  "Saxpy",
		"scan::sum_rows":         "ScanSumRows",
		"scale::<f32, 4>":        "ScaleF324",
		"r#match":                "Match",
		"_2d":                    "Kernel2d",
		"核":                      "Kernel",
		strings.Repeat("a", 300): "A" + strings.Repeat("a", 99),
	} {
		assert.Equal(t, want, emit.ModuleName(path), path)
	}
}
