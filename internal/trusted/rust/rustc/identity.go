package rustc

import (
	"context"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// A printed name is no identity. Twins are items that print alike: those of one name in two blocks
// of a function, in two versions of a crate, or in a module and a crate of one name. A fact about a
// path is given only if the path names one declaration.

func ambiguous(name string) error {
	return unknown("several items print as %s in MIR; give each a name of its own", name)
}

// distinguish asks rustc for the numbers of the crate's twin functions, constants, statics and
// modules. Twin types stay alike, since debug information has no such numbers.
func (o *itemIndex) distinguish(ctx context.Context) error {
	var twins []string
	for _, d := range o.decls {
		names := printedNames(d.path)
		if len(names) > 1 && disambiguator.MatchString(d.path) && d.name() != "_" && (d.isValue() || d.kind == "Mod") {
			twins = append(twins, strings.Join(names[len(names)-2:], "::"))
		}
	}
	if len(twins) == 0 {
		return nil
	}
	verbose, err := o.crate.recompile(ctx, "the identities of its items", "-Zunpretty=mir", "-Zverbose-internals")
	if err != nil {
		return err
	}
	slices.Sort(twins)
	dump, err := o.dump.Distinguish(slices.Compact(twins), verbose)
	if err == nil {
		o.setDump(dump)
	}
	return err
}

// printsAs reports whether one of rustc's own paths is printed with these names. A name without a
// number stands for all of its twins.
func printsAs(path string, names []string) bool {
	return slices.EqualFunc(ownNames(path), names, func(own, name string) bool {
		name = strings.TrimPrefix(name, "r#")
		own = strings.TrimPrefix(own, "r#")
		return name == own || name == own+"#0" || name == mir.Unnumbered(own)
	})
}

// unnumbered names all the twins of what a path names.
func unnumbered(p *mir.Path) *mir.Path {
	plain := *p
	plain.Segments = slices.Clone(p.Segments)
	for i, s := range plain.Segments {
		plain.Segments[i].Name = mir.Unnumbered(s.Name)
	}
	return &plain
}

// candidates returns the declarations that a path may name, or that hold the closure or constant that it names.
func (v *view) candidates(p *mir.Path) ([]target, error) {
	outer, err := v.targets(p)
	var all []target
	for _, t := range outer {
		all = append(all, v.innermost(t)...)
	}
	return all, err
}

// typesNamed returns the types and traits that a path may name, or the items that may hold its closure.
func (v *view) typesNamed(p *mir.Path) []target {
	if isLibraryPath(p) {
		return nil
	}
	all, _ := v.candidates(unnumbered(p)) // a type in an impl that cannot be chosen has no declaration
	return slices.DeleteFunc(all, func(t target) bool { return len(t.rest) == 1 && !t.decl.isADT() && t.decl.kind != "Trait" })
}

// spellings counts the types that are written like t, where no numbers tell them apart.
func (v *view) spellings(t *mir.Type) int {
	if known, ok := v.counts.Load(t.String()); ok {
		return known.(int)
	}
	count := 1
	visit := mir.Rewriter{Rename: func(p *mir.Path) *mir.Path {
		count *= max(1, len(v.typesNamed(p)))
		return p
	}}
	visit.Type(t)
	v.counts.Store(t.String(), count)
	return count
}

// hasTwins reports whether a part of a type, or of a trait that may be nil, shares its name with another.
func (v *view) hasTwins(self *mir.Type, trait *mir.Path) bool {
	return v.spellings(self) > 1 || trait != nil && v.spellings(mir.Named(trait)) > 1
}

func (c compiled) SameType(ctx context.Context, a, b *mir.Type) bool {
	if a.String() != b.String() {
		return false
	}
	v, err := c.crate.namespace(ctx)
	return err == nil && !v.hasTwins(a, nil)
}

// mayBeOne reports whether two paths may name one type or trait, as they can through a re-export.
func (v *view) mayBeOne(a, b *mir.Path) bool {
	if a, b = unnumbered(a), unnumbered(b); a.Name() == b.Name() {
		return true
	}
	ours := v.lookup(a)
	return slices.ContainsFunc(v.lookup(b), func(d *decl) bool { return slices.Contains(ours, d) })
}

func (c compiled) StaticPath(ctx context.Context, dump *mir.Dump, alloc *mir.Alloc) (*mir.Path, error) {
	path, err := staticPath(alloc)
	owner := c.crate.Owner(dump)
	if err != nil || owner == nil {
		return path, err
	}
	v, err := c.crate.namespace(ctx)
	if err != nil {
		return nil, err
	}
	o, err := owner.declarations(ctx)
	if err != nil {
		return nil, err
	}
	return v.rewriter(o, nil, nil).Path(path), nil
}

func staticPath(alloc *mir.Alloc) (*mir.Path, error) {
	path, err := mir.ParsePath(alloc.Static)
	if err != nil {
		return nil, unknown("cannot read the path of the static %s", alloc.Static)
	}
	return path, nil
}

func (c compiled) StaticIdentity(ctx context.Context, name string) (any, error) {
	path, err := mir.ParsePath(name)
	if err != nil {
		return nil, err
	}
	instance, err := c.crate.Resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	return instance.Body.Item, nil
}
