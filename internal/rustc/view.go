package rustc

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/mir"
)

const (
	coreName = "core"
	stdName  = "std" // which package mir reads as core
)

// view is a crate and its dependencies, named as the crate's dump names them.
// An item has the path of its definition, but other crates print the shortest
// public path to it: core::iter::Map for core::iter::adapters::map::Map.
type view struct {
	root    *outline
	near    []*outline          // those of [Crate.Near]
	ctx     context.Context     // for reading the other dependencies, which outlives the kernel that first needs one
	printed map[string][]string // by last name, the paths of other crates in root's dump

	instances sync.Map // by path

	dropsOnce sync.Once
	drops     bool // see nothingDrops
}

func (c *Crate) namespace(ctx context.Context) (*view, error) {
	return c.view.get(ctx, func(ctx context.Context) (*view, error) {
		v := &view{ctx: context.WithoutCancel(ctx), printed: map[string][]string{}}
		for _, crate := range c.Near() {
			o, err := crate.declarations(ctx)
			if err != nil {
				return nil, err
			}
			v.near = append(v.near, o)
		}
		v.root = v.near[0]
		crates := []string{coreName}
		for _, dep := range c.Deps {
			crates = append(crates, dep.Name)
		}
		for _, path := range v.root.dump.Mentions(crates...) {
			last := path[strings.LastIndexByte(path, ':')+1:]
			v.printed[last] = append(v.printed[last], path)
		}
		return v, nil
	})
}

func pathOf(names ...string) *mir.Path {
	p := &mir.Path{}
	for _, name := range names {
		p.Segments = append(p.Segments, mir.Segment{Name: name})
	}
	return p
}

func namesOf(segments []mir.Segment) []string {
	names := make([]string, len(segments))
	for i, s := range segments {
		names[i] = s.Name
	}
	return names
}

func isLibraryPath(p *mir.Path) bool {
	first := p.Segments[0].Name
	return p.Self == nil && len(p.Segments) > 1 && first == coreName
}

func ambiguous(name string) error {
	return unknown("several items print as %s in MIR; give each a name of its own", name)
}

// definedAt returns the path of d's definition, as seen from the root.
func (v *view) definedAt(d *decl) []string {
	if d.outline == v.root {
		return printedNames(d.path)
	}
	return append([]string{d.outline.crate.Name}, printedNames(d.path)...)
}

// lookup returns the declarations that a path without impls may name.
func (v *view) lookup(p *mir.Path) []*decl {
	if p.Self != nil {
		return nil
	}
	names := namesOf(p.Segments)
	var defined, reexported []*decl
	candidates := slices.Clone(v.root.byName[p.Last().Name])
	if len(names) > 1 {
		for _, o := range v.outlinesOf(names[0]) {
			candidates = append(candidates, o.byName[p.Last().Name]...)
		}
	}
	for _, d := range candidates {
		switch {
		case slices.Equal(v.definedAt(d), names):
			defined = append(defined, d)
		case d.outline != v.root && d.outline.crate.Name == names[0] && d.inModule() && v.areModules(d.outline, names[1:len(names)-1]):
			reexported = append(reexported, d)
		}
	}
	if len(defined) > 0 || len(names) < 2 {
		return defined
	}
	// What a module defines hides whatever it imports.
	module := names[len(names)-2]
	own := slices.DeleteFunc(slices.Clone(reexported), func(d *decl) bool {
		return d.parent == nil || d.parent.name() != module || len(d.outline.byName[module]) > 1
	})
	if len(names) > 2 && len(own) > 0 && !slices.ContainsFunc(reexported, func(d *decl) bool { return d.isValue() != own[0].isValue() }) {
		return own
	}
	return reexported
}

// inModule reports whether d can be re-exported.
func (d *decl) inModule() bool {
	return d.parent == nil || (d.parent.kind == "Mod" || d.parent.kind == "ForeignMod") && d.parent.inModule()
}

func (v *view) areModules(o *outline, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(o.byName[name], func(d *decl) bool { return d.kind == "Mod" })
	})
}

// lookupType returns the one type or trait that a path names, or nil.
func (v *view) lookupType(p *mir.Path) *decl {
	found := slices.DeleteFunc(v.lookup(p), func(d *decl) bool { return d.isValue() || d.kind == "Mod" })
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// spellQualified rewrites a path that starts with the name of its crate.
func (v *view) spellQualified(p *mir.Path) *mir.Path {
	if p.Self == nil && len(p.Segments) > 1 && p.Segments[0].Name == v.root.crate.Name {
		return &mir.Path{Segments: p.Segments[1:]}
	}
	return v.spell(p)
}

// spell rewrites the path of another crate's item as the root's dump prints it.
func (v *view) spell(p *mir.Path) *mir.Path {
	for end := 2; p.Self == nil && end <= len(p.Segments); end++ {
		item := &mir.Path{Segments: p.Segments[:end]}
		if printed := v.printedAs(item); printed != nil {
			printed.Segments[len(printed.Segments)-1] = item.Last()
			return &mir.Path{Segments: append(printed.Segments, p.Segments[end:]...)}
		}
	}
	return p
}

// printedAs returns the root's path for the item at p, or nil if p is a module.
func (v *view) printedAs(p *mir.Path) *mir.Path {
	if p.Segments[0].Name == coreName {
		return v.printedInCore(namesOf(p.Segments))
	}
	found := v.lookup(p)
	if len(found) != 1 || found[0].kind == "Mod" || found[0].outline == v.root {
		return nil
	}
	for _, text := range v.printed[p.Last().Name] {
		if printed := pathOf(strings.Split(text, "::")...); slices.Equal(v.lookup(printed), found) {
			return printed
		}
	}
	return pathOf(v.definedAt(found[0])...)
}

// printedInCore relies on how core is organised: types and traits have capitals,
// and are re-exported only by a module that encloses them.
func (v *view) printedInCore(names []string) *mir.Path {
	last := names[len(names)-1]
	if last[0] < 'A' || last[0] > 'Z' {
		return nil
	}
	for modules := len(names) - 1; modules >= 2; modules-- {
		printed := append(slices.Clone(names[:modules]), last)
		if slices.Contains(v.printed[last], strings.Join(printed, "::")) {
			return pathOf(printed...)
		}
	}
	// The root never names it, so any spelling will do that is always the same.
	if len(names) > 3 && names[1] != "sync" && names[2] != "niche_types" {
		return pathOf(names[0], names[1], last)
	}
	return pathOf(names...)
}

// withDefaults adds the generic arguments that rustc omits because they equal
// their default. Self is set for a trait; those of core all default to Self.
func (v *view) withDefaults(p *mir.Path, self *mir.Type) *mir.Path {
	args := slices.Clone(p.Last().Args)
	if p.Name() == "core::ops::ControlFlow" && len(args) == 1 {
		args = append(args, mir.TupleOf())
	}
	if d := v.lookupType(p); d != nil {
		known := bindings{"Self": self}
		for i, param := range d.params() {
			if i == len(args) && param.fallback != nil {
				args = append(args, known.apply(v.hirType(d, param.fallback)))
			}
			if i < len(args) {
				known[param.name] = args[i]
			}
		}
	}
	return withArgs(p, args)
}

func withArgs(p *mir.Path, args []*mir.Type) *mir.Path {
	out := *p
	out.Segments = slices.Clone(p.Segments)
	out.Segments[len(out.Segments)-1].Args = args
	return &out
}
