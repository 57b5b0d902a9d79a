package rustc

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
)

// Reach is all that a build depends on, but for the environment and what cargo has downloaded.
// Some of its paths do not exist.
type Reach struct {
	// Inputs are files, and folders of which anything may be read.
	Inputs []string
	// Packages are folders whose sources and settings may be read.
	Packages []string
	// Tools are the compiler, and the settings that choose and configure it.
	Tools []string
}

// Reach fails if the build may depend on more than can be listed.
func (c *Crate) Reach(ctx context.Context) (Reach, error) {
	if c.invocation == nil || slices.ContainsFunc(c.withDeps(), func(d *Crate) bool { return d.Local && d.usesProcMacro }) {
		return Reach{}, unknown("%s may be made from any file", c.Name)
	}
	inputs, err := c.Inputs(ctx)
	reach := Reach{Inputs: slices.DeleteFunc(inputs, c.isGenerated), Tools: c.toolchain.files()}
	if p := c.Project; p != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		reach.Inputs, reach.Packages = slices.Concat(reach.Inputs, p.scriptInputs), append([]string{p.Root()}, p.local...)
		for _, member := range p.Workspace.Packages { // any may come to launch kernels
			if !Within(p.Root(), member.Dir()) {
				reach.Packages = append(reach.Packages, member.Dir())
			}
		}
		return reach, cmp.Or(err, p.failure)
	}
	// A package can come to build a file that lies in it.
	if root, _ := inRealFolder(c.rootFile); PackageOf(root) != "" {
		reach.Packages = []string{PackageOf(root)}
	}
	return reach, err
}

func (c *Crate) isGenerated(file string) bool {
	return Within(filepath.Join(c.toolchain.opts.CacheDir, "cargo"), file)
}

func (t *Toolchain) files() []string {
	home, _ := os.UserHomeDir() // without one, the tools have only their variables too
	cargo := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
	rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup"))
	return []string{
		t.rustc, filepath.Join(t.Home, "lib", "rustlib", "components"),
		filepath.Join(rustup, "settings.toml"),
		filepath.Join(cargo, "config.toml"), filepath.Join(cargo, "config"),
	}
}

// noteReach records what one run of cargo has read, for the GPU or for the host.
func (p *Project) noteReach(messages []cargoMessage, failure error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failure = cmp.Or(p.failure, failure)
	for _, m := range messages {
		if dir := m.localDir(); dir != "" {
			p.local = append(p.local, dir)
		}
		if m.OutDir != "" {
			printed, _, err := scriptOutput(filepath.Dir(m.OutDir))
			p.failure = cmp.Or(p.failure, err)
			p.scriptInputs = append(p.scriptInputs, slices.DeleteFunc(append(declaredInputs(m.localDir(), printed), m.localDir()), isRelative)...)
		}
	}
}

func isRelative(path string) bool { return !filepath.IsAbs(path) }

// localDir is the package's folder, or "" for one that was downloaded.
func (m cargoMessage) localDir() string {
	if id, err := url.Parse(m.PackageID); err == nil && m.isLocal() {
		return filepath.FromSlash(id.Path)
	}
	return ""
}
