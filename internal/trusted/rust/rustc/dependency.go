package rustc

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/cuq-verifier/cuq/mir"
)

// A dialect brings dozens of crates, of which a kernel uses few. So a dependency's dump and
// declarations are printed when a path first leads there, and are kept beside its metadata.

// The suffixes of what is kept of a crate until cargo compiles it again.
const (
	dumpSuffix         = ".mir"
	declarationsSuffix = ".cuq.outline"
	attributesSuffix   = ".cuq.attributes"
	ptxSuffix          = ".cuq.ptx"
	releaseSuffix      = ".cuq.release"
)

func forgetPrinted(stem string) error {
	return errors.Join(os.RemoveAll(stem+dumpSuffix), os.RemoveAll(stem+declarationsSuffix), os.RemoveAll(stem+attributesSuffix),
		os.RemoveAll(stem+ptxSuffix), os.RemoveAll(stem+releaseSuffix), os.RemoveAll(stem+hostSuffix))
}

// printed returns what print yields, which is kept in a file if the crate has a place for one.
func (c *Crate) printed(suffix string, print func() ([]byte, error)) ([]byte, error) {
	if c.stem == "" {
		return print()
	}
	if text, err := os.ReadFile(c.stem + suffix); err == nil {
		return text, nil
	}
	text, err := print()
	if err != nil {
		return nil, err
	}
	// The scratch file lies elsewhere, since one that vanishes from cargo's folder would count as damage.
	return text, renameio.WriteFile(c.stem+suffix, text, 0o600, renameio.WithTempDir(c.toolchain.opts.CacheDir))
}

// MIR returns the dump of a crate, also where that is a dependency whose Dump is not set.
func (c *Crate) MIR(ctx context.Context) (*mir.Dump, error) {
	if c.Dump != nil {
		return c.Dump, nil
	}
	return c.dump.get(ctx, func(ctx context.Context) (*mir.Dump, error) {
		text, err := c.printed(dumpSuffix, func() ([]byte, error) { return c.recompile(ctx, "its MIR", "-Zunpretty=mir") })
		if err != nil {
			return nil, err
		}
		return mir.Parse(c.stem+dumpSuffix, text)
	})
}

// Open sets the Dump of a dependency, so that its own kernels can be lowered. Call it before the crate is shared.
func (c *Crate) Open(ctx context.Context) (err error) {
	c.Dump, err = c.MIR(ctx)
	return err
}

// Owner returns the dependency whose dump this is, or nil.
func (c *Crate) Owner(dump *mir.Dump) *Crate {
	if index := slices.IndexFunc(c.Deps, func(dep *Crate) bool { return dep.stem+dumpSuffix == dump.File }); index >= 0 {
		return c.Deps[index]
	}
	return nil
}

// Near returns the crate and the dependencies that are worth searching for a name without its crate.
// In a dialect those are the user's own libraries.
func (c *Crate) Near() []*Crate {
	return slices.DeleteFunc(c.withDeps(), func(other *Crate) bool {
		return c.Dialect != Stock && other != c && !other.usesDialect()
	})
}

func (c *Crate) usesDialect() bool {
	return slices.ContainsFunc(c.Deps, func(dep *Crate) bool { return dialectOf(dep.Name) != Stock })
}

// indexesOf returns the declarations of the dependencies with this name. One that cannot be read
// has none, so whatever needs it is unknown.
func (v *view) indexesOf(name string) []*itemIndex {
	var all []*itemIndex
	for _, dep := range v.root.crate.Deps {
		if dep.Name == name {
			if o, err := dep.declarations(v.ctx); err == nil {
				all = append(all, o)
			}
		}
	}
	return all
}

// around returns the indexes that can hold an impl for a type and a trait, which may be nil. By the
// orphan rule, those are the crates that define a part of either.
func (v *view) around(self *mir.Type, trait *mir.Path) []*itemIndex {
	all := slices.Clone(v.near)
	visit := mir.Rewriter{Rename: func(p *mir.Path) *mir.Path {
		for _, o := range v.indexesOf(p.Segments[0].Name) {
			if !slices.Contains(all, o) {
				all = append(all, o)
			}
		}
		return p
	}}
	visit.Type(self)
	visit.Path(trait)
	return all
}
