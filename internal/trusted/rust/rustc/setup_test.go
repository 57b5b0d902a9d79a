package rustc

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALibraryThatCannotWorkGetsAFewLines(t *testing.T) {
	failure := func(source string) string {
		m := cargoMessage{PackageID: source + "#cuda_std@0.2.2", Target: CargoTarget{Name: RustCUDALibrary}}
		m.Message.Level, m.Message.Rendered = "error", "error: feature has been removed\n"+strings.Repeat("  |\n", 50)
		b := &cargoBuild{dialect: RustCUDA, manifest: ManifestName}
		return b.failure([]cargoMessage{m, m}, errors.New("could not compile")).Error()
	}
	published := failure("registry+index")
	assert.Contains(t, published, "cuda_std@0.2.2\nerror: feature has been removed\nhelp: ")
	assert.Less(t, strings.Count(published, "\n"), 8)
	assert.Greater(t, strings.Count(failure("path+file:///own"), "\n"), 100, "its user can mend a local copy")
}
