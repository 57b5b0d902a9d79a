package rustc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

const ManifestName = "Cargo.toml"

// byContents has cargo compare sources with those of its last build. It would otherwise compare their
// times, and miss a file that `mv`, `cp -p` or an archive replaces with an older one.
const byContents = "-Zchecksum-freshness"

// cargoBuild is one `cargo check`, in a folder of the cache.
type cargoBuild struct {
	*Toolchain
	cargo     *invocation
	manifest  string
	workspace *Workspace
	project   *Project
	packages  []Package
	dialect   Dialect
	config    wrapperConfig
	dir       string
	crates    map[string]*Crate       // by metadata file
	artifacts map[string]cargoMessage // likewise
}

func buildCargo(ctx context.Context, manifest string, opts Options) ([]*Crate, error) {
	b, err := planCargo(ctx, manifest, opts)
	if err != nil {
		return nil, err
	}
	if b.packages, err = b.workspace.selectPackages(b.project.Dir, opts); err != nil {
		return nil, err
	}
	crates, err := b.buildGroups(ctx)
	if err == nil && len(crates) == 0 && len(b.project.HostPrograms) > 0 {
		return nil, fmt.Errorf("%s does not compile for %s, which has no `std`; a crate of kernels starts with `#![no_std]`", b.project.HostPrograms[0], Target)
	}
	return crates, err
}

// buildGroups builds together the selected packages that have one dialect and one cargo configuration.
func (b *cargoBuild) buildGroups(ctx context.Context) ([]*Crate, error) {
	b.project.Selected = b.packages
	left := slices.SortedStableFunc(slices.Values(b.packages), func(p, q Package) int { return cmp.Compare(p.dialect(), q.dialect()) })
	var all []*Crate
	for len(left) > 0 {
		group, cargo := *b, *b.cargo
		group.dialect, group.cargo = left[0].dialect(), &cargo
		cargo.Dir, cargo.Env = left[0].configuredFrom(b.project.Dir), slices.Clone(cargo.Env)
		belongs := func(p Package) bool {
			return p.dialect() == group.dialect && p.configuredFrom(b.project.Dir) == cargo.Dir
		}
		group.packages = slices.DeleteFunc(slices.Clone(left), func(p Package) bool { return !belongs(p) })
		left = slices.DeleteFunc(left, belongs)
		crates, err := group.build(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, crates...)
	}
	return all, nil
}

func (b *cargoBuild) build(ctx context.Context) ([]*Crate, error) {
	if err := b.configure(ctx); err != nil {
		return nil, err
	}
	return b.runAlone(ctx)
}

func (b *cargoBuild) runAlone(ctx context.Context) ([]*Crate, error) {
	unlock, err := cache.Lock(ctx, b.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	crates, err := b.run(ctx)
	if errors.Is(err, fs.ErrNotExist) { // cargo does not notice that a file of ours is gone
		if err := os.RemoveAll(b.dir); err != nil {
			return nil, err
		}
		return b.run(ctx)
	}
	return crates, err
}

func planCargo(ctx context.Context, manifest string, opts Options) (*cargoBuild, error) {
	manifest, err := inRealFolder(manifest)
	if err != nil {
		return nil, err
	}
	t, err := readyToolchain(ctx, filepath.Dir(manifest), opts)
	if err != nil {
		return nil, err
	}
	b := &cargoBuild{Toolchain: t, manifest: manifest, cargo: t.command(filepath.Dir(manifest))}
	if b.cargo.Program, err = t.Cargo(); err != nil {
		return nil, err
	}
	b.cargo.Env = append(b.cargo.Env, "RUSTC="+t.rustc)
	if b.workspace, err = readWorkspace(ctx, b.cargo, manifest); err != nil {
		return nil, err
	}
	b.project = &Project{Dir: filepath.Dir(manifest), Narrowed: len(opts.Packages) > 0, Workspace: b.workspace}
	return b, nil
}

func (b *cargoBuild) configure(ctx context.Context) (err error) {
	if b.config, err = b.wrapperConfig(ctx, b.dialect); err != nil {
		return err
	}
	owner := b.workspace.Root
	if b.cargo.Dir != b.project.Dir {
		owner = b.cargo.Dir // so that one group's build replaces no dependency of another
	}
	if b.dialect == CUDAOxide {
		owner = "" // its host libraries take minutes to check, so workspaces share them
	}
	// Cargo does not track what a wrapper adds, so that is part of the folder's name.
	key := cache.Key(slices.Concat([]string{owner, byContents, unitFormat, b.version, b.config.Sysroot}, b.config.Before, b.config.After, b.config.Uninlined)...)
	b.dir = filepath.Join(b.opts.CacheDir, "cargo", key)
	if b.dialect == RustCUDA { // cargo builds again what has read another value than its own
		b.cargo.Env = append(b.cargo.Env, archVariable+"="+archNumber(cmp.Or(b.opts.Arch, defaultArch)))
	}
	return b.addWrapper()
}

func (b *cargoBuild) addWrapper() error {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		b.config.Inherited = append(b.config.Inherited, name)
	}
	config, err := json.Marshal(b.config)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	b.cargo.Env = append(b.cargo.Env, wrapperVariable+"="+string(config), "RUSTC_WRAPPER="+self,
		"RUSTC_WORKSPACE_WRAPPER=", "CARGO_INCREMENTAL=0", "CARGO_BUILD_BUILD_DIR="+b.dir)
	return err
}

func (b *cargoBuild) lockFile() string { return filepath.Join(b.dir, "Cargo.lock") }

// copyLockFile lets cargo create or update a lock file that is not the user's.
func (b *cargoBuild) copyLockFile() error {
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	if b.opts.IgnoreLockfile && exists(b.lockFile()) {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(b.workspace.Root, "Cargo.lock"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(b.lockFile(), text, 0o644)
}

func (b *cargoBuild) commonArguments() []string {
	return append([]string{
		"--release", "--quiet", "--target", b.config.Target, "--manifest-path", b.manifest, "--target-dir", b.dir,
	}, b.lockfileFlags(b.lockFile())...)
}

func (b *cargoBuild) arguments() []string {
	args := append([]string{"check", "--message-format=json", byContents}, b.commonArguments()...)
	for _, p := range b.packages {
		args = append(args, "--package", p.ID)
	}
	for _, feature := range b.opts.Features {
		args = append(args, "--features", feature)
	}
	if b.opts.AllFeatures {
		args = append(args, "--all-features")
	}
	if b.opts.NoDefaultFeatures {
		args = append(args, "--no-default-features")
	}
	return args
}

// cargoMessage is a line of --message-format=json.
type cargoMessage struct {
	Reason    string      `json:"reason"`
	PackageID string      `json:"package_id"`
	Target    CargoTarget `json:"target"`
	Filenames []string    `json:"filenames"`
	OutDir    string      `json:"out_dir"` // of a build script that has run, now or earlier
	Message   struct {
		Level    string `json:"level"`
		Rendered string `json:"rendered"`
	} `json:"message"`
}

func (b *cargoBuild) run(ctx context.Context) ([]*Crate, error) {
	if err := b.copyLockFile(); err != nil {
		return nil, err
	}
	if err := b.claim(ctx); err != nil {
		return nil, err
	}
	messages, err := b.checkAfresh(ctx)
	if err != nil {
		return nil, err
	}
	return b.selectedCrates(ctx, messages)
}

func (m cargoMessage) isLocal() bool { return strings.HasPrefix(m.PackageID, "path+") }

// check runs cargo once, and returns its messages also if it fails.
func (b *cargoBuild) check(ctx context.Context) ([]cargoMessage, error) {
	if err := b.checkToolkit(ctx); err != nil {
		return nil, err
	}
	output, err := b.cargo.run(ctx, b.arguments()...)
	var messages []cargoMessage
	for line := range bytes.Lines(output) {
		var m cargoMessage
		if json.Unmarshal(line, &m) != nil {
			continue // a procedural macro can print anything
		}
		messages = append(messages, m)
	}
	if err != nil {
		err = b.failure(messages, err)
	}
	b.project.noteReach(messages, err)
	return messages, err
}

func (b *cargoBuild) selectedCrates(ctx context.Context, messages []cargoMessage) ([]*Crate, error) {
	b.crates, b.artifacts = map[string]*Crate{}, map[string]cargoMessage{}
	for _, m := range messages {
		for _, file := range m.Filenames {
			b.artifacts[file] = m
		}
	}
	var crates []*Crate
	for _, p := range b.packages {
		for _, target := range slices.DeleteFunc(slices.Clone(p.Targets), func(t CargoTarget) bool { return !t.Ships() }) {
			for _, m := range messages {
				if m.Reason != "compiler-artifact" || m.PackageID != p.ID || m.Target.Name != target.Name || !slices.Equal(m.Target.Kind, target.Kind) {
					continue
				}
				if len(m.Filenames) == 0 {
					b.project.HostPrograms = append(b.project.HostPrograms, target.Source)
				}
				if file := slices.IndexFunc(m.Filenames, b.isMetadata); file >= 0 {
					crate, err := b.open(ctx, m.Filenames[file])
					if err != nil {
						return nil, err
					}
					crates = append(crates, crate)
				}
			}
		}
	}
	return crates, nil
}

// isMetadata is false for a crate that a build script or a procedural macro uses.
func (b *cargoBuild) isMetadata(file string) bool {
	return filepath.Ext(file) == ".rmeta" && Within(filepath.Join(b.dir, b.config.Target), file)
}

// open loads a crate with its dump.
func (b *cargoBuild) open(ctx context.Context, metadata string) (*Crate, error) {
	u, err := readUnit(stemOf(metadata))
	if err == nil && u.UsesProcMacro { // which may read what it does not tell cargo of
		err = forgetPrinted(stemOf(metadata))
	}
	if err != nil {
		return nil, err
	}
	crate, err := b.load(metadata)
	if err != nil {
		return nil, err
	}
	return crate, crate.Open(ctx)
}

// stemOf turns DIR/libNAME-HASH.rmeta into DIR/NAME-HASH.
func stemOf(metadata string) string {
	dir, file := filepath.Split(strings.TrimSuffix(metadata, ".rmeta"))
	return filepath.Join(dir, strings.TrimPrefix(file, "lib"))
}

// load reads a crate and its dependencies.
func (b *cargoBuild) load(metadata string) (*Crate, error) {
	if crate := b.crates[metadata]; crate != nil {
		return crate, nil
	}
	stem, artifact := stemOf(metadata), b.artifacts[metadata]
	u, err := readUnit(stem)
	if err != nil {
		return nil, err
	}
	u.Invocation.Program = b.rustc // the same version, which may have moved since
	crate := compiledCrate(&Crate{
		Name: u.Name, Kind: CargoPackage, Dir: u.Dir, SourceRoot: u.Invocation.Dir,
		OverflowChecks: u.OverflowChecks,
		Dialect:        b.dialect, toolchain: b.Toolchain, invocation: &u.Invocation, stem: stem,
		Project: b.project, Local: artifact.isLocal(), rootFile: artifact.Target.Source, usesProcMacro: u.UsesProcMacro,
	})
	if relative, err := filepath.Rel(b.workspace.Root, crate.rootFile); err == nil && slices.Contains(u.Invocation.Args, relative) {
		crate.rootFile = relative
	}
	for _, extern := range u.Externs {
		direct, err := b.load(extern)
		if err != nil {
			return nil, err
		}
		for _, dep := range direct.withDeps() {
			if !slices.Contains(crate.Deps, dep) {
				crate.Deps = append(crate.Deps, dep)
			}
		}
	}
	b.crates[metadata] = crate
	return crate, nil
}
