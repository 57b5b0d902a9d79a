package rustc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestEachPackageIsBuiltForTheArchitectureThatItsConfigurationNames(t *testing.T) {
	t.Parallel()
	const source = "#![no_std]\n#[cfg(target_feature = \"sm_80\")] pub fn recent() {}"
	dir := writeFiles(t, map[string]string{
		"Cargo.toml":       "[workspace]\nmembers = [\"plain\", \"tuned\"]\nresolver = \"3\"",
		"plain/Cargo.toml": "[package]\nname = \"plain\"\nedition = \"2024\"", "plain/src/lib.rs": source,
		"tuned/Cargo.toml": "[package]\nname = \"tuned\"\nedition = \"2024\"", "tuned/src/lib.rs": source,
		"tuned/.cargo/config.toml": "[target.nvptx64-nvidia-cuda]\nrustflags = [\"-C\", \"target-cpu=sm_80\"]",
	})
	for arch, expected := range map[string]map[string][]string{
		"":      {"plain": {"sm_70"}, "tuned": {"sm_80", "recent"}},
		"sm_75": {"plain": {"sm_75"}, "tuned": {"sm_75"}},
	} {
		crates, err := rustc.Build(t.Context(), dir, rustc.Options{Arch: arch})
		require.NoError(t, err)
		built := map[string][]string{}
		for _, crate := range crates {
			built[crate.Name] = append([]string{crate.Arch()}, functionNames(t, crate)...)
		}
		assert.Equal(t, expected, built)
	}
}
