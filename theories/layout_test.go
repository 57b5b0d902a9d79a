package theories

import (
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers lists the folders, each after all that it may require.
var layers = []string{
	"Trusted", "Lib", "Checker", "Proofs/Arithmetic", "Proofs/Histories", "Proofs/Simulation", "Proofs/Protocols", "Proofs/Reduction",
	"Proofs", "Replay", "Spec", "PTX", "Progress", "Termination", "Waits", "Hangs",
}

func TestFoldersFormNoCycle(t *testing.T) {
	layer := map[string]int{}
	for _, file := range Files() {
		require.Contains(t, layers, path.Dir(file))
		layer[strings.TrimSuffix(path.Base(file), ".v")] = slices.Index(layers, path.Dir(file))
	}
	require.Len(t, layer, len(Files()), "two modules have one name")
	for _, file := range Files() {
		for _, match := range requirement.FindAllStringSubmatch(Source(file), -1) {
			for module := range strings.FieldsSeq(match[1]) {
				require.Contains(t, layer, module)
				assert.LessOrEqual(t, layer[module], slices.Index(layers, path.Dir(file)), "%s requires %s", file, module)
			}
		}
	}
}

func TestLinesFitInTheirColumns(t *testing.T) {
	for _, file := range Files() {
		for i, line := range strings.Split(Source(file), "\n") {
			assert.LessOrEqual(t, utf8.RuneCountInString(line), 120, "%s:%d", file, i+1)
		}
	}
}
