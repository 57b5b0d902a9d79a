//go:build core

package mir

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// All of core is the widest sample of MIR at hand. `make test-core` runs this, which takes minutes.
func TestAllOfCoreParses(t *testing.T) {
	sysroot, err := exec.CommandContext(t.Context(), "rustc", "--print=sysroot").Output()
	require.NoError(t, err)
	source := filepath.Join(strings.TrimSpace(string(sysroot)), "lib/rustlib/src/rust/library/core/src/lib.rs")
	rustc := exec.CommandContext(t.Context(), "rustc", source, "--crate-name=core", "--crate-type=rlib", "--edition=2024",
		"--target=nvptx64-nvidia-cuda", "-O", "--cap-lints=allow",
		"-Ztrim-diagnostic-paths=no", "-Zmir-include-spans=yes", "-Zspan-free-formats", "-Zunpretty=mir")
	rustc.Env, rustc.Stderr = append(os.Environ(), "RUSTC_BOOTSTRAP=1"), os.Stderr
	text, err := rustc.Output()
	require.NoError(t, err)

	dump, err := Parse("core.mir", text)
	require.NoError(t, err)
	require.Greater(t, len(dump.Items), 10_000)
	for _, item := range dump.Items {
		_, err := item.Body()
		assert.NoError(t, err)
	}
	t.Logf("%d bodies in %d MB", len(dump.Items), len(text)>>20)
}
