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
	root    *itemIndex
	near    []*itemIndex        // those of [Crate.Near]
	ctx     context.Context     // for reading the other dependencies, which outlives the kernel that first needs one
	printed map[string][]string // by last name, the paths of other crates in root's dump

	// What [view.resolve], [view.lookup] and [view.spellings] have found, by path or type.
	instances, lookups, counts sync.Map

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

// definedAt returns the path of d's definition, as seen from the root.
func (v *view) definedAt(d *decl) []string {
	if d.index == v.root {
		return printedNames(d.path)
	}
	return append([]string{d.index.crate.Name}, printedNames(d.path)...)
}

// inModule reports whether d can be re-exported.
func (d *decl) inModule() bool {
	return d.parent == nil || (d.parent.kind == "Mod" || d.parent.kind == "ForeignMod") && d.parent.inModule()
}

// spellQualified rewrites a path of debug information, which starts with the name of its crate. A
// binary can have the name of its library.
func (v *view) spellQualified(p *mir.Path) *mir.Path {
	if p.Self != nil || len(p.Segments) < 2 || p.Segments[0].Name != v.root.crate.Name {
		return v.spell(p)
	}
	own := &mir.Path{Segments: p.Segments[1:]}
	switch {
	case len(v.indexesOf(v.root.crate.Name)) == 0 || len(v.typesNamed(p)) == 0:
		return own
	case len(v.typesNamed(own)) == 0:
		return v.spell(p)
	}
	return unreadable.Path
}

// spellDefinition rewrites a path of HIR in d, which is the DefId of an item of d's crate or of another.
func (v *view) spellDefinition(d *decl, id []string, args []*mir.Type) *mir.Path {
	if d.index == v.root && id[1] == "0" {
		return withArgs(pathOf(printedNames(id[3])...), args)
	}
	return v.spell(withArgs(pathOf(append([]string{id[2]}, printedNames(id[3])...)...), args))
}

// spellFrom rewrites a path of o's dump, where o's own items lack the name of their crate.
func (v *view) spellFrom(o *itemIndex, p *mir.Path) *mir.Path {
	first := p.Segments[0]
	isOwn := p.Self == nil && (first.ImplSelf != nil || len(o.topLevel(first.Name)) > 0)
	own := &mir.Path{Segments: append(pathOf(o.crate.Name).Segments, p.Segments...)}
	// One of its items can have the name of a crate that it uses.
	if isOwn && len(p.Segments) > 1 && (first.Name == coreName || slices.ContainsFunc(o.crate.Deps, func(dep *Crate) bool { return dep.Name == first.Name })) {
		ours, _ := v.candidates(own)
		theirs, _ := v.candidates(p)
		if isOwn = len(ours) > 0; isOwn && len(theirs) > 0 {
			return pathOf(p.Name(), "{ambiguous}")
		}
	}
	switch {
	case isOwn:
		return v.spell(own)
	case isLibraryPath(p):
		return p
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
	if len(found) != 1 || found[0].kind == "Mod" || found[0].index == v.root {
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
		args = v.defaultsOf(d, args, self)
	}
	return withArgs(p, args)
}

func (v *view) defaultsOf(d *decl, args []*mir.Type, self *mir.Type) []*mir.Type {
	args = slices.Clone(args)
	known := bindings{"Self": self}
	for i, param := range d.params() {
		if i == len(args) && param.fallback != nil {
			args = append(args, known.apply(v.hirType(d, param.fallback)))
		}
		if i < len(args) {
			known[param.name] = args[i]
		}
	}
	return args
}

func withArgs(p *mir.Path, args []*mir.Type) *mir.Path {
	out := *p
	out.Segments = slices.Clone(p.Segments)
	out.Segments[len(out.Segments)-1].Args = args
	return &out
}
