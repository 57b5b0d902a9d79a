package rustc

import (
	"context"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// A dump prints another crate's item under its shortest public path, which is followed here through
// the re-exports that rustc has resolved.

// reexport is what a public `use` brings into its module: one item, or with glob all of a module's.
type reexport struct {
	glob bool
	// name is the one in the `use`. A renamed type prints under it, and a renamed value under its own.
	name, printed string
	crate         string // "" for the crate itself
	target        []string
}

// reexportsIn reads a `use` item, which newer releases print as a tree.
func reexportsIn(item, n *node) []reexport {
	var all []reexport
	for _, child := range n.list() {
		all = append(all, reexportsIn(item, child)...)
	}
	if len(n.list()) != 2 || n.at(0).text() != "Path" || n.at(1).text() != "Single" && n.at(1).text() != "Glob" {
		return all
	}
	name := n.at(1).at(0).text()
	if name == "" {
		name = item.get("ident").text()
	}
	for _, def := range n.at(0).get("res").all("Def") {
		id := defID.FindStringSubmatch(def.at(1).text())
		if id == nil {
			continue
		}
		r := reexport{glob: n.at(1).text() == "Glob", name: mir.Unnumbered(name), printed: mir.Unnumbered(name)}
		if id[1] != "0" {
			r.crate = id[2]
		}
		if id[3] != "" {
			r.target = printedNames(id[3])
		}
		if kind := def.at(0).text(); len(r.target) > 0 && (kind == "Fn" || kind == "Const" || kind == "Static") {
			r.printed = r.target[len(r.target)-1]
		}
		all = append(all, r)
	}
	return all
}

// lookup returns the declarations that a path without impls may name.
func (v *view) lookup(p *mir.Path) []*decl {
	if p.Self != nil {
		return nil
	}
	if known, ok := v.lookups.Load(p.Name()); ok {
		return slices.Clone(known.([]*decl))
	}
	names := namesOf(p.Segments)
	found := v.root.defined(names)
	if len(names) > 1 {
		for _, o := range v.indexesOf(names[0]) {
			for _, e := range v.exported(o, nil, names[1:], nil) {
				if !slices.Contains(found, e.decl) {
					found = append(found, e.decl)
				}
			}
		}
	}
	v.lookups.Store(p.Name(), found)
	return slices.Clone(found)
}

// defined returns the declarations whose own path prints with these names.
func (o *itemIndex) defined(names []string) []*decl {
	if len(names) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.named(names[len(names)-1])), func(d *decl) bool { return !printsAs(d.path, names) })
}

// export is a declaration that a path leads to. One that is renamed on the way neither hides nor is hidden.
type export struct {
	*decl
	renamed bool
}

// exported follows the rest of a path from a module of o. Globs holds those that lead here, as they can form a cycle.
func (v *view) exported(o *itemIndex, module, rest []string, globs []*reexport) []export {
	var found, hidden []export
	if len(rest) == 0 {
		for _, d := range o.defined(module) {
			found = append(found, export{decl: d})
		}
		return found
	}
	found = v.exported(o, append(slices.Clip(module), rest[0]), rest[1:], nil)
	reexports := o.reexports[strings.Join(module, "::")]
	for i := range reexports {
		r := &reexports[i]
		if r.glob && slices.Contains(globs, r) || !r.glob && r.printed != strings.TrimPrefix(rest[0], "r#") {
			continue
		}
		owners := []*itemIndex{o}
		if r.crate != "" {
			owners = v.indexesOf(r.crate)
		}
		for _, owner := range owners {
			if r.glob {
				hidden = append(hidden, v.exported(owner, r.target, rest, append(slices.Clip(globs), r))...)
				continue
			}
			for _, e := range v.exported(owner, r.target, rest[1:], nil) {
				found = append(found, export{e.decl, e.renamed || r.name != r.printed})
			}
		}
	}
	// What a module defines or names hides what its globs bring.
	return append(found, slices.DeleteFunc(hidden, func(e export) bool {
		return !e.renamed && slices.ContainsFunc(found, func(own export) bool { return !own.renamed && own.isValue() == e.isValue() })
	})...)
}

// lookupType returns the one type or trait that a path names, or nil.
func (v *view) lookupType(p *mir.Path) *decl {
	found := slices.DeleteFunc(v.lookup(p), func(d *decl) bool { return d.isValue() || d.kind == "Mod" })
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// OfferedAs is the path, within a library, under which that re-exports one of its functions. MIR
// leaves out a new name. It is empty unless the path names such a function, and it has only one.
func (c *Crate) OfferedAs(ctx context.Context, library string, path *mir.Path) (string, error) {
	v, err := c.namespace(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, d := range v.lookup(path) {
		if d.index == v.root || d.index.crate.Name != library {
			return "", nil
		}
		for module, all := range d.index.reexports {
			for _, r := range all {
				if !r.glob && r.crate == "" && printsAs(d.path, r.target) {
					names = append(names, module+"::"+r.name)
				}
			}
		}
	}
	if len(names) != 1 {
		return "", nil
	}
	return names[0], nil
}
