package rustc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

const (
	defaultArch   = "sm_70"
	librarySource = "lib/rustlib/src/rust/library"
	InstallRust   = "install Rust from https://rustup.rs"
	InstallSource = "rustup component add rust-src"
)

// Toolchain is an installed Rust compiler.
type Toolchain struct {
	opts    Options
	rustc   string
	version string // all that rustc -vV prints
	Home    string // its own sysroot
	Library string // where the source of the standard library would be
	sysroot string // one that has core for Target; set by prepare
}

// FindToolchain asks rustc in dir, where a rust-toolchain.toml may choose it.
func FindToolchain(ctx context.Context, dir string, opts Options) (*Toolchain, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("RUSTC"), "rustc"))
	if err != nil {
		return nil, fmt.Errorf("rustc is not on PATH: %s", InstallRust)
	}
	t := &Toolchain{opts: opts, rustc: program}
	home, err := t.ask(ctx, dir, "--print=sysroot")
	unpinned := err != nil && opts.Toolchain == "" && strings.Contains(err.Error(), "is not installed")
	if unpinned {
		dir = filepath.VolumeName(dir) + string(filepath.Separator) // where no rust-toolchain.toml applies
		home, err = t.ask(ctx, dir, "--print=sysroot")
	}
	if err != nil {
		return nil, fmt.Errorf("rustc does not run: %w", err)
	}
	t.Home = strings.TrimSpace(string(home))
	if direct := filepath.Join(t.Home, "bin", "rustc"); os.Getenv("RUSTC") == "" && exists(direct) {
		t.rustc = direct // no longer through rustup, so the same in every folder
	}
	version, err := t.ask(ctx, dir, "-vV")
	if err != nil {
		return nil, fmt.Errorf("rustc does not run: %w", err)
	}
	if t.version = string(version); unpinned {
		opts.progress("the toolchain that the crate pins is not installed; using %s", t.Release())
	}
	t.Library = filepath.Clean(cmp.Or(os.Getenv("RUST_SRC_PATH"), filepath.Join(t.Home, librarySource)))
	if t.opts.CacheDir == "" {
		t.opts.CacheDir, err = cache.Dir()
	} else {
		t.opts.CacheDir, err = filepath.Abs(opts.CacheDir)
	}
	return t, err
}

// ask has rustc say something about itself.
func (t *Toolchain) ask(ctx context.Context, dir, flag string) ([]byte, error) {
	known, _ := cmp.Or(t.opts.Answers, &sync.Map{}).LoadOrStore([4]string{t.rustc, t.opts.Toolchain, dir, flag}, &lazy[[]byte]{})
	return known.(*lazy[[]byte]).get(ctx, func(ctx context.Context) ([]byte, error) { return t.command(dir, flag).run(ctx) })
}

func (t *Toolchain) command(dir string, args ...string) *invocation {
	// The first lets a stable compiler take -Z options. The second keeps rustup from downloading a pinned one.
	env := []string{"RUSTC_BOOTSTRAP=1", "RUSTC_ICE=0", "RUSTUP_AUTO_INSTALL=0"}
	if t.opts.Toolchain != "" {
		env = append(env, "RUSTUP_TOOLCHAIN="+strings.TrimPrefix(t.opts.Toolchain, "+"))
	}
	return &invocation{Program: t.rustc, Args: args, Dir: dir, Env: env}
}

func (t *Toolchain) Release() string {
	line, _, _ := strings.Cut(t.version, "\n")
	return line
}

func (t *Toolchain) Cargo() (string, error) {
	if beside := filepath.Join(t.Home, "bin", "cargo"); exists(beside) {
		return beside, nil
	}
	program, err := exec.LookPath("cargo")
	if err != nil {
		return "", fmt.Errorf("cargo is not on PATH: %s", InstallRust)
	}
	return program, nil
}

func (t *Toolchain) archFlag() string { return "-Ctarget-cpu=" + cmp.Or(t.opts.Arch, defaultArch) }

// readyToolchain finds the toolchain, and builds core for it if need be.
func readyToolchain(ctx context.Context, dir string, opts Options) (*Toolchain, error) {
	t, err := FindToolchain(ctx, dir, opts)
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
func (t *Toolchain) checkArch(ctx context.Context) error {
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
