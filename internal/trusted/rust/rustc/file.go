package rustc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/internal/trusted/timing"
	"github.com/cuq-verifier/cuq/mir"
)

var notInCrateName = regexp.MustCompile(`\W`)

func crateName(path string) string {
	name := notInCrateName.ReplaceAllString(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "_")
	if name == "core" || name == "compiler_builtins" { // every crate links these
		return name + "_"
	}
	return name
}

// newCrate describes an input that is no cargo package. Its spans start from
// the current folder, so they name files as the user did.
func newCrate(input string, kind InputKind) (*Crate, error) {
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	path, err := filepath.Abs(input)
	return &Crate{Name: crateName(path), Kind: kind, Dir: filepath.Dir(path), SourceRoot: root}, err
}

// buildRust builds a file with its package, whose settings decide what it means, or else alone.
func buildRust(ctx context.Context, file string, opts Options) ([]*Crate, error) {
	path, err := inRealFolder(file)
	if err != nil {
		return nil, err
	}
	if dir := PackageOf(path); dir != "" {
		if crates, err := buildPart(ctx, dir, path, opts); len(crates) > 0 || err != nil {
			return crates, err
		}
	}
	return only(buildFile(ctx, file, opts))
}

// buildPart builds the package in dir if file is a part of its code for the GPU, and else returns no crate.
func buildPart(ctx context.Context, dir, file string, opts Options) ([]*Crate, error) {
	opts.Packages = nil
	b, err := planCargo(ctx, filepath.Join(dir, ManifestName), opts)
	if err != nil && !Within(filepath.Join(dir, "src"), file) {
		return nil, ctx.Err() // nothing says that the file has to do with the manifest
	} else if err != nil {
		return nil, err
	}
	own := b.workspace.PackageIn(dir)
	if !own.mayBuild(file) {
		return nil, nil
	}
	b.packages, b.project.File = []Package{*own}, file
	crates, err := b.buildGroups(ctx)
	if err != nil {
		return nil, err
	}
	for _, crate := range crates {
		files, err := crate.Files(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(files, func(name string) bool { return crate.SourcePath(mir.Span{File: name}) == file }) {
			return crates, nil
		}
	}
	return nil, nil
}

// mayBuild reports whether p is a package for the GPU, and file lies among its sources or is one of its settings.
func (p *Package) mayBuild(file string) bool {
	return p != nil && !p.NeedsStd() && slices.ContainsFunc(p.Targets, func(t CargoTarget) bool {
		return t.Ships() && (Within(filepath.Dir(t.Source), file) || filepath.Ext(file) == ".toml" && filepath.Dir(file) == p.Dir())
	})
}

// BuildsForGPU reports whether a file seems to go into the code for the GPU of the package in dir. It builds nothing.
// Neither path may lead through a symbolic link.
func BuildsForGPU(ctx context.Context, dir, file string, opts Options) (bool, error) {
	b, err := planCargo(ctx, filepath.Join(dir, ManifestName), opts)
	return err == nil && b.workspace.PackageIn(dir).mayBuild(file), err
}

func buildFile(ctx context.Context, file string, opts Options) (*Crate, error) {
	crate, err := newCrate(file, LoneFile)
	if err != nil {
		return nil, err
	}
	t, err := readyToolchain(ctx, crate.Dir, opts)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	crate.Facts, crate.toolchain, crate.rootFile = compiled{crate}, t, file
	crate.invocation = t.command(crate.SourceRoot, t.loneFileArgs(crate.Name, file)...)
	// Every run needs the declarations too, and whoever asks for them gets their error.
	var declarations sync.WaitGroup
	declarations.Go(func() { _, _ = crate.declarationsText(ctx) })
	defer declarations.Wait()
	var text bytes.Buffer
	err = crate.timed(ctx, crate.invocation, &text, "-Zunpretty=mir")
	if _, late := errors.AsType[*TimeoutError](err); late {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s does not compile for %s:\n%w", file, Target, err)
	}
	defer timing.Start("parse")()
	crate.Dump, err = mir.Parse("MIR of "+file, text.Bytes())
	return crate, err
}

func (t *Toolchain) loneFileArgs(name, file string) []string {
	args := []string{
		"--crate-name", name, "--edition=2024", "--crate-type=lib", "-O",
		"--target", Target, t.archFlag(), "--sysroot", t.sysroot,
		"-Zcrate-attr=no_std", // the target has no std, so the file need not say so
	}
	return slices.Concat(args, t.recipe(), []string{file})
}
