package rustc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

const (
	defaultArch   = "sm_70"
	librarySource = "lib/rustlib/src/rust/library"
	installRust   = "install Rust from https://rustup.rs"
	installSource = "rustup component add rust-src"
)

// toolchain is an installed Rust compiler.
type toolchain struct {
	opts    Options
	rustc   string
	version string // all that rustc -vV prints
	home    string // its own sysroot
	library string // where the source of the standard library would be
	sysroot string // one that has core for Target; set by prepare
}

// findToolchain asks rustc in dir, where a rust-toolchain.toml may choose it.
func findToolchain(ctx context.Context, dir string, opts Options) (*toolchain, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("RUSTC"), "rustc"))
	if err != nil {
		return nil, fmt.Errorf("rustc is not on PATH: %s", installRust)
	}
	t := &toolchain{opts: opts, rustc: program}
	home, err := t.command(dir, "--print=sysroot").run(ctx)
	unpinned := err != nil && opts.Toolchain == "" && strings.Contains(err.Error(), "is not installed")
	if unpinned {
		dir = filepath.VolumeName(dir) + string(filepath.Separator) // where no rust-toolchain.toml applies
		home, err = t.command(dir, "--print=sysroot").run(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("rustc does not run: %w", err)
	}
	t.home = strings.TrimSpace(string(home))
	if direct := filepath.Join(t.home, "bin", "rustc"); os.Getenv("RUSTC") == "" && exists(direct) {
		t.rustc = direct // no longer through rustup, so the same in every folder
	}
	version, err := t.command(dir, "-vV").run(ctx)
	if err != nil {
		return nil, fmt.Errorf("rustc does not run: %w", err)
	}
	if t.version = string(version); unpinned {
		opts.progress("the toolchain that the crate pins is not installed; using %s", t.release())
	}
	t.library = filepath.Clean(cmp.Or(os.Getenv("RUST_SRC_PATH"), filepath.Join(t.home, librarySource)))
	if t.opts.CacheDir == "" {
		t.opts.CacheDir, err = cache.Dir()
	} else {
		t.opts.CacheDir, err = filepath.Abs(opts.CacheDir)
	}
	return t, err
}

func (t *toolchain) command(dir string, args ...string) *invocation {
	// The first lets a stable compiler take -Z options. The second keeps rustup from downloading a pinned one.
	env := []string{"RUSTC_BOOTSTRAP=1", "RUSTC_ICE=0", "RUSTUP_AUTO_INSTALL=0"}
	if t.opts.Toolchain != "" {
		env = append(env, "RUSTUP_TOOLCHAIN="+strings.TrimPrefix(t.opts.Toolchain, "+"))
	}
	return &invocation{Program: t.rustc, Args: args, Dir: dir, Env: env}
}

func (t *toolchain) release() string {
	line, _, _ := strings.Cut(t.version, "\n")
	return line
}

func (t *toolchain) cargo() (string, error) {
	if beside := filepath.Join(t.home, "bin", "cargo"); exists(beside) {
		return beside, nil
	}
	program, err := exec.LookPath("cargo")
	if err != nil {
		return "", fmt.Errorf("cargo is not on PATH: %s", installRust)
	}
	return program, nil
}

func (t *toolchain) archFlag() string { return "-Ctarget-cpu=" + cmp.Or(t.opts.Arch, defaultArch) }

// readyToolchain finds the toolchain, and builds core for it if need be.
func readyToolchain(ctx context.Context, dir string, opts Options) (*toolchain, error) {
	t, err := findToolchain(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	if err := t.checkArch(ctx); err != nil {
		return nil, err
	}
	t.warnIfUntested()
	return t, t.prepare(ctx)
}

// checkArch is needed because rustc only warns of an unknown processor.
func (t *toolchain) checkArch(ctx context.Context) error {
	if t.opts.Arch == "" || t.opts.Arch == defaultArch {
		return nil
	}
	known, err := t.command("", "--target", Target, "--print=target-cpus").run(ctx)
	if err != nil {
		return err
	}
	for _, name := range strings.Fields(string(known)) {
		if name == t.opts.Arch && strings.HasPrefix(name, "sm_") {
			return nil
		}
	}
	return fmt.Errorf("unknown architecture %q; `rustc --target %s --print target-cpus` lists them", t.opts.Arch, Target)
}

// Tool is the state of something that Build needs.
type Tool struct {
	Name    string // "rustc", "cargo" or "core for nvptx64-nvidia-cuda"
	Found   bool
	Detail  string // its version or place, or why it is missing
	Install string // the command that installs it
}

// Doctor reports on the tools that Build needs. It builds nothing.
func Doctor(ctx context.Context, opts Options) []Tool {
	compiler := Tool{Name: "rustc", Install: installRust}
	cargo := Tool{Name: "cargo", Detail: "needs rustc", Install: installRust}
	core := Tool{Name: "core for " + Target, Detail: "needs rustc", Install: installSource}
	t, err := findToolchain(ctx, "", opts)
	if err != nil {
		compiler.Detail = err.Error()
		return []Tool{compiler, cargo, core}
	}
	compiler.Found, compiler.Detail = true, t.release()
	cargo.Detail, err = t.cargo()
	if cargo.Found = err == nil; err != nil {
		cargo.Detail = err.Error()
	}
	switch {
	case t.hasTarget():
		core.Found, core.Detail = true, "installed in "+t.home
	case t.hasSource():
		core.Found, core.Detail = true, "built on first use from "+t.library
	default:
		core.Detail = "neither the target nor rust-src is installed"
	}
	return []Tool{compiler, cargo, core}
}
