package rustc

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const toolkitHint = `
help: the kernels share their crate with host code, which needs CUDA's headers and libclang, but no GPU.
      Install the CUDA toolkit, or run ` + "`pip install --target DIR nvidia-cuda-runtime-cu12`" + ` and
      set CUDA_HOME=DIR/nvidia/cuda_runtime. On Debian or Ubuntu, libclang is in libclang-dev.`

var missingToolkit = regexp.MustCompile(`(?i)could not find cuda\.h|unable to find libclang|failed to generate CUDA bindings`)

const versionHint = `help: the versions of cuda_std on crates.io, up to 0.2.2, need a compiler of 2021. Those in
      Rust-CUDA's repository work, such as:
      cuda_std = { git = "https://github.com/Rust-GPU/rust-cuda", rev = "946c91f" }`

// checkToolkit builds cuda-oxide's bindings first, since they are what misses the toolkit, and cargo
// would come to them late. The full build reports any other failure.
func (b *cargoBuild) checkToolkit(ctx context.Context) error {
	built, _ := filepath.Glob(filepath.Join(b.dir, b.config.Target, "release", "deps", "libcuda_bindings-*.rmeta"))
	if b.dialect != CUDAOxide || len(built) > 0 {
		return nil
	}
	_, err := b.cargo.run(ctx, slices.Concat([]string{"check", byContents, "--package", "cuda-bindings"}, b.commonArguments())...)
	if err != nil && missingToolkit.MatchString(err.Error()) {
		return b.failure(nil, err)
	}
	return nil
}

// failure explains why cargo failed. Of a library that the user cannot mend, one error is enough.
func (b *cargoBuild) failure(messages []cargoMessage, err error) error {
	var diagnostics strings.Builder
	for _, m := range messages {
		if !strings.HasPrefix(m.Message.Level, "error") {
			continue
		}
		if b.dialect == RustCUDA && !m.isLocal() && strings.HasPrefix(m.Target.Name, RustCUDALibrary) {
			headline, _, _ := strings.Cut(m.Message.Rendered, "\n")
			return fmt.Errorf("%s depends on a version of %s that does not compile:\n%s\n%s\n%s", b.manifest, RustCUDALibrary, m.PackageID, headline, versionHint)
		}
		diagnostics.WriteString(m.Message.Rendered)
	}
	if missingToolkit.MatchString(err.Error()) {
		err = fmt.Errorf("%w%s", err, toolkitHint)
	}
	return fmt.Errorf("%s does not compile for %s:\n%s%w", b.manifest, b.config.Target, &diagnostics, err)
}
