package rustc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// itemIndex holds a crate's declarations, which MIR omits. It comes from
// -Zunpretty=hir-tree, where macros are expanded and names are resolved.
type itemIndex struct {
	crate  *Crate
	dump   *mir.Dump
	byName map[string][]*decl // by last name
	decls  []*decl            // each kind in the order of the dump
	byPath map[string]*decl   // by rustc's own path, such as a::{impl#0}::f#1
	twins  map[string][]*decl
	items  map[string][]*mir.Item // by name, with the spans of impls cut to their start

	reexports map[string][]reexport // by the path of their module
	primitive *decl                 // a type that prints like a built-in one, or nil
}

// decl is an item, or a member of a trait, an impl or an extern block.
type decl struct {
	index   *itemIndex
	path    string
	parent  *decl // the nearest enclosing declaration, or nil
	node    *node
	kind    string // rustc's word: Fn, Const, Static, Struct, Impl, Trait, Type, ...
	foreign bool
}

var (
	defID         = regexp.MustCompile(`^DefId\((\d+):\d+ ~ (\w+)\[[0-9a-f]+\](?:::(.*))?\)$`)
	disambiguator = regexp.MustCompile(`#\d+$`)
	implSpanEnd   = regexp.MustCompile(`(:\d+:\d+): \d+:\d+>`)
)

func (c *Crate) declarationsText(ctx context.Context) ([]byte, error) {
	return c.hirTree.get(ctx, func(ctx context.Context) ([]byte, error) {
		return c.printed(declarationsSuffix, func() ([]byte, error) { return c.printDeclarations(ctx) })
	})
}

func (c *Crate) declarations(ctx context.Context) (*itemIndex, error) {
	return c.index.get(ctx, func(ctx context.Context) (*itemIndex, error) {
		dump, err := c.MIR(ctx)
		if err != nil {
			return nil, err
		}
		text, err := c.declarationsText(ctx)
		if err != nil {
			return nil, err
		}
		if dump, err = c.withCaptures(ctx, dump); err != nil {
			return nil, err
		}
		o, err := newItemIndex(c, dump, text)
		if err != nil || c.Dump == nil {
			return o, err
		}
		return o, o.distinguish(ctx)
	})
}

// printDeclarations leaves out the functions' bodies, which can take gigabytes.
func (c *Crate) printDeclarations(ctx context.Context) ([]byte, error) {
	if text := c.printShallowDeclarations(ctx); text != nil {
		return text, nil
	}
	filter := declarationsFilter()
	if err := c.recompileTo(ctx, filter, "its declarations", printHIR); err != nil {
		return nil, err
	}
	return filter.kept, nil
}

const printHIR = "-Zunpretty=hir-tree"

func declarationsFilter() *fieldFilter {
	return &fieldFilter{dropped: []string{"bodies", "attrs", "parenting", "trait_map", "tokens", "hir_id", "infer_args", "opt_hash_including_bodies", "parents"}}
}

// recompile runs rustc on the crate again, for the facts that wanted describes.
func (c *Crate) recompile(ctx context.Context, wanted string, flags ...string) ([]byte, error) {
	var text bytes.Buffer
	err := c.recompileTo(ctx, &text, wanted, flags...)
	return text.Bytes(), err
}

func (c compiled) recompileTo(ctx context.Context, output io.Writer, wanted string, flags ...string) error {
	err := c.crate.timed(ctx, c.crate.invocation, output, flags...)
	if _, late := errors.AsType[*TimeoutError](err); err != nil && !late && ctx.Err() == nil {
		return unknown("rustc failed on %s when asked for %s:\n%v", c.crate.Name, wanted, err)
	}
	return err
}

func newItemIndex(c *Crate, dump *mir.Dump, text []byte) (*itemIndex, error) {
	o := &itemIndex{
		crate: c, byName: map[string][]*decl{},
		byPath: map[string]*decl{}, twins: map[string][]*decl{}, reexports: map[string][]reexport{},
	}
	owners := ownersIn(parseDebugTree(text))
	if len(owners) == 0 || owners[0].get("node", "node").text() != "Crate" {
		return nil, fmt.Errorf("cannot read the declarations that %s prints; %s", c.toolchain.Release(), chooseTested())
	}
	for _, owner := range owners {
		item := owner.get("node", "node")
		id := defID.FindStringSubmatch(item.at(0).get("owner_id").text())
		kind := item.at(0).get("kind").text()
		if visibility := mir.ParseSpan(item.at(0).get("vis_span").text()); id != nil && kind == "Use" && visibility.Col != visibility.EndCol {
			o.reexports[parentPath(id[3])] = append(o.reexports[parentPath(id[3])], reexportsIn(item.at(0), item.at(0).get("kind"))...)
		}
		if id == nil || kind == "Use" || kind == "ExternCrate" || kind == "Macro" {
			continue
		}
		d := &decl{index: o, path: id[3], node: item.at(0), kind: kind, foreign: item.text() == "ForeignItem"}
		o.decls, o.byName[plainName(d.name())] = append(o.decls, d), append(o.named(d.name()), d)
		// A type and a value can share a path. Only the type can have members.
		if other := o.byPath[d.path]; other == nil || other.isValue() {
			o.byPath[d.path] = d
		}
	}
	for _, d := range o.decls {
		for outer := parentPath(d.path); outer != "" && d.parent == nil; outer = parentPath(outer) {
			d.parent = o.byPath[outer]
		}
		if d.hasBody() {
			o.twins[d.itemName()] = append(o.twins[d.itemName()], d)
		}
		if d.isADT() && mir.Primitive(strings.Join(printedNames(d.path), "::")) != nil {
			o.primitive = d
		}
	}
	o.setDump(dump)
	return o, nil
}

func (o *itemIndex) setDump(dump *mir.Dump) {
	o.dump, o.items = dump, map[string][]*mir.Item{}
	for _, item := range dump.Items {
		name := strings.Join(printedNames(implSpanEnd.ReplaceAllString(item.Name, "$1>")), "::")
		o.items[name] = append(o.items[name], item)
	}
}

// named returns the declarations whose last name prints so.
func (o *itemIndex) named(name string) []*decl { return o.byName[plainName(name)] }

func plainName(name string) string { return strings.TrimPrefix(mir.Unnumbered(name), "r#") }

// ownersIn lists the items of HIR in the order of the source. Older releases print one value for the
// whole crate, whose items are in the order in which macros were expanded.
func ownersIn(values []*node) []*node {
	if len(values) != 1 || values[0].get("owners") == nil {
		return values
	}
	var printed, ordered []*node
	byID, seen := map[string]*node{}, map[*node]bool{}
	for _, owner := range values[0].get("owners").list() {
		if nodes := owner.get("OwnerInfo", "nodes"); nodes != nil {
			printed, byID[nodes.get("node", "node").at(0).get("owner_id").text()] = append(printed, nodes), nodes
		}
	}
	var visit func(n *node)
	visit = func(n *node) {
		if n.key == "nodes" {
			if seen[n] {
				return
			}
			seen[n], ordered = true, append(ordered, n)
		}
		if member := byID[n.head]; n.key == "owner_id" && member != nil {
			visit(member)
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	for _, nodes := range printed { // the root comes first, and leads to all but the items in bodies
		visit(nodes)
	}
	return ordered
}

func parentPath(path string) string { return path[:max(strings.LastIndex(path, "::"), 0)] }

// ownNames splits one of rustc's own paths into the segments that MIR prints.
func ownNames(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "::"), func(name string) bool { return strings.HasPrefix(name, "{extern#") })
}

// printedNames is [ownNames] without the numbers of twins, and without `r#`.
func printedNames(path string) []string {
	names := ownNames(path)
	for i, name := range names {
		names[i] = plainName(name)
	}
	return names
}

func (d *decl) name() string {
	return disambiguator.ReplaceAllString(strings.TrimPrefix(d.path[len(parentPath(d.path)):], "::"), "")
}

func (d *decl) body() *node { return d.node.get("kind") }

func (d *decl) span() mir.Span { return mir.ParseSpan(d.node.get("span").text()) }

func (d *decl) isValue() bool { return d.kind == "Fn" || d.kind == "Const" || d.kind == "Static" }

func (d *decl) isADT() bool { return d.kind == "Struct" || d.kind == "Enum" || d.kind == "Union" }

func (d *decl) hasBody() bool {
	return d.isValue() && !d.foreign && d.node.get("defaultness", "has_value").text() != "false"
}

// container returns the impl or trait that d is a member of, or nil.
func (d *decl) container() *decl {
	if d.parent != nil && (d.parent.kind == "Impl" || d.parent.kind == "Trait") && parentPath(d.path) == d.parent.path {
		return d.parent
	}
	return nil
}

// itemName returns the key of d in itemIndex.items.
func (d *decl) itemName() string {
	names := strings.Split(d.path, "::")
	for i := len(names) - 1; i >= 0; i-- {
		if impl := d.index.byPath[strings.Join(names[:i+1], "::")]; impl != nil && impl.kind == "Impl" {
			names[i] = "<impl at " + impl.span().String() + ">"
		}
	}
	return strings.Join(printedNames(strings.Join(names, "::")), "::")
}

// item returns the body of d, or with a suffix that of a closure or constant in
// it. Declarations that print alike, such as the impls that one macro makes,
// come in the same order in the index and the dump.
func (d *decl) item(suffix ...string) *mir.Item {
	twins := d.index.twins[d.itemName()]
	items := d.index.items[strings.Join(append([]string{d.itemName()}, suffix...), "::")]
	switch index := slices.Index(twins, d); {
	case slices.ContainsFunc(twins, func(twin *decl) bool { return (twin.container() == nil) != (d.container() == nil) }):
		// The index lists the members of traits after all items.
	case index >= 0 && len(items) == len(twins):
		return items[index]
	case len(twins) == 0 && len(suffix) > 0 && len(items) == 1:
		return items[0]
	}
	return nil
}

func (d *decl) generics() *node {
	for _, path := range [][]string{{"generics"}, {"kind", "generics"}, {"kind", "Generics"}, {"kind", "Impl", "generics"}} {
		if generics := d.node.get(path...); generics != nil {
			return generics
		}
	}
	return nil
}

// param is a type or const parameter.
type param struct {
	name     string
	isConst  bool
	declared *node // the type of a const parameter
	fallback *node // its default, or nil
}

func paramName(path string) string {
	name := disambiguator.ReplaceAllString(path, "")
	if t, err := mir.ParseType(name); err == nil {
		return t.String() // impl Trait, without lifetimes
	}
	return name
}

// params returns the parameters of d itself.
func (d *decl) params() []param {
	var params []param
	for _, p := range d.generics().get("params").list() {
		if kind := p.get("kind"); kind.text() != "Lifetime" {
			params = append(params, param{
				name: paramName(p.get("name").at(0).text()), isConst: kind.text() == "Const",
				declared: kind.get("ty"), fallback: kind.get("default").at(0),
			})
		}
	}
	return params
}

// allParams returns the parameters in scope: those of the container, then d's.
func (d *decl) allParams() []param {
	switch container := d.container(); {
	case container == nil:
		return d.params()
	case container.kind == "Trait":
		return slices.Concat([]param{{name: "Self"}}, container.params(), d.params())
	default:
		return append(container.params(), d.params()...)
	}
}

// topLevel returns the declarations in the crate's root that have the given name.
func (o *itemIndex) topLevel(name string) []*decl {
	var found []*decl
	for _, d := range o.named(name) {
		if d.parent == nil || d.parent.kind == "ForeignMod" && d.parent.parent == nil {
			found = append(found, d)
		}
	}
	return found
}
