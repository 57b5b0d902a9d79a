package rustc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

// Every crate links compiler_builtins, but no MIR calls it, so an empty one will do.
const emptyBuiltins = "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n"

func targetLibraries(sysroot string) string {
	return filepath.Join(sysroot, "lib", "rustlib", Target, "lib")
}

func (t *Toolchain) HasTarget() bool {
	found, _ := filepath.Glob(filepath.Join(targetLibraries(t.Home), "libcore-*"))
	return len(found) > 0
}

func (t *Toolchain) coreSource() string { return filepath.Join(t.Library, "core", "src", "lib.rs") }

func (t *Toolchain) HasSource() bool { return exists(t.coreSource()) }

// libraryKey names the cache entries that are built from core's source.
func (t *Toolchain) libraryKey() string {
	return cache.Key(append([]string{t.version, t.Library}, t.libraryFlags()...)...)
}

// prepare sets t.sysroot.
func (t *Toolchain) prepare(ctx context.Context) (err error) {
	if t.HasTarget() {
		t.sysroot = t.Home
		return nil
	}
	if !t.HasSource() {
		return fmt.Errorf("%s has no core library for %s, and no source to build one from: run `%s`",
			t.Release(), Target, InstallSource)
	}
	t.sysroot, err = cache.Entry(ctx, t.opts.CacheDir, "sysroot-"+t.libraryKey(), func(dir string) error {
		t.opts.progress("building core for %s (once)", Target)
		return t.buildSysroot(ctx, dir)
	})
	return err
}

func (t *Toolchain) buildSysroot(ctx context.Context, dir string) error {
	builtins := filepath.Join(dir, "compiler_builtins.rs")
	if err := os.WriteFile(builtins, []byte(emptyBuiltins), 0o644); err != nil {
		return err
	}
	for _, crate := range []struct{ name, source string }{{"core", t.coreSource()}, {"compiler_builtins", builtins}} {
		build := t.command(dir, t.libraryFlags()...)
		_, err := build.run(ctx, crate.source, "--crate-name", crate.name, "--sysroot", dir,
			"--emit=metadata", "--out-dir", targetLibraries(dir))
		if err != nil {
			return fmt.Errorf("cannot build %s from %s; is that the source of %s?\n%w", crate.name, t.Library, t.Release(), err)
		}
	}
	return nil
}

// sysrootWithAlloc returns a sysroot that also has alloc, which cuda_std links.
func (t *Toolchain) sysrootWithAlloc(ctx context.Context) (string, error) {
	if t.HasTarget() {
		return t.Home, nil
	}
	return cache.Entry(ctx, t.opts.CacheDir, "sysroot-alloc-"+t.libraryKey(), func(dir string) error {
		t.opts.progress("building alloc for %s (once)", Target)
		if err := os.CopyFS(targetLibraries(dir), os.DirFS(targetLibraries(t.sysroot))); err != nil {
			return err
		}
		_, err := t.command(dir, t.libraryFlags()...).run(ctx, filepath.Join(t.Library, "alloc", "src", "lib.rs"),
			"--crate-name=alloc", "--sysroot", dir, "-Zforce-unstable-if-unmarked", "--emit=metadata", "--out-dir", targetLibraries(dir))
		if err != nil {
			return fmt.Errorf("cannot build alloc from %s:\n%w", t.Library, err)
		}
		return nil
	})
}
