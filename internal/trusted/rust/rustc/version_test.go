package rustc

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/mir"
)

func TestDeclarationsOfOtherReleases(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"1.85", "1.90", "1.102-nightly"} {
		t.Run(release, func(t *testing.T) {
			crate := compiledCrate(&Crate{Name: "shapes", Kind: CargoPackage, stem: filepath.Join("testdata", "releases", release)})
			symbol, err := crate.LinkName(t.Context(), "foreign")
			require.NoError(t, err)
			assert.Equal(t, "symbol", symbol)

			for text, result := range map[string]int64{"Holder::pick": 1, "<Holder as Pick>::pick": 2, "<*mut u8 as Pick>::pick": 3} {
				path, err := mir.ParsePath(text)
				require.NoError(t, err)
				instance, err := crate.Resolve(t.Context(), path)
				require.NoError(t, err, text)
				assert.Equal(t, result, literalValue(instance.Body.Item).Int64(), text)
			}

			functions, err := crate.Functions(t.Context())
			require.NoError(t, err)
			last := functions[len(functions)-1]
			assert.Equal(t, []any{"exported", "C", true}, []any{last.Name, last.ABI, last.Public})
		})
	}
}

func TestFlagsFollowTheRelease(t *testing.T) {
	t.Parallel()
	old, recent := &Toolchain{version: "rustc 1.85.0 (4d91de4e4 2025-02-17)"}, &Toolchain{version: "rustc 1.102.0-nightly"}
	assert.Contains(t, old.recipe(), "-Zmir-keep-place-mention")
	assert.Contains(t, old.libraryFlags(), "--edition=2021")
	assert.Contains(t, old.lockfileFlags("Cargo.lock"), "--lockfile-path")
	assert.Contains(t, recent.recipe(), "-Zmir-preserve-ub")
	assert.Contains(t, recent.libraryFlags(), "--edition=2024")
	assert.NotContains(t, recent.lockfileFlags("Cargo.lock"), "--lockfile-path")
}

func TestAnUntestedReleaseWarns(t *testing.T) {
	t.Parallel()
	for version, warns := range map[string]bool{"rustc 1.95.0": false, "rustc 1.102.0-nightly": false, "rustc 1.84.1": true, "rustc 1.950.0": true, "other": true} {
		var told []string
		(&Toolchain{version: version, opts: Options{Progress: func(line string) { told = append(told, line) }}}).warnIfUntested()
		assert.Equal(t, warns, len(told) == 1, "%s: %q", version, told)
	}
}

func TestModuleAssemblyInBothForms(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"module asm \"a;\"\nmodule asm \"b;\"\n\n\"c\"\n",
		"module asm(target_cpu: \"sm_70\")\n    \"a;\"\n    \"b;\"\n\n\"c\"\n",
	} {
		assert.Equal(t, "a;\nb;\n", parseModule(text).asm)
	}
}
