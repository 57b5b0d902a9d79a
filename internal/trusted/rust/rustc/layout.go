package rustc

import (
	"cmp"
	"context"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// LayoutKind tells structs, unions and enums apart.
type LayoutKind uint8

// The kinds of layout.
const (
	Struct LayoutKind = iota // also tuples and closures
	Union
	Enum
)

// Layout is the representation of a type in memory.
type Layout struct {
	Kind        LayoutKind
	Size, Align uint64
	Fields      []Field   // of a struct or union, in source order
	Variants    []Variant // of an enum, in source order
	Tag         *Tag      // nil if an enum stores none
}

// Field is a field of a struct, union or variant.
type Field struct {
	Name   string // "0", "1", ... in a tuple
	Offset uint64
	Type   *mir.Type // nil if it has no known spelling
}

// Variant is a variant of an enum.
type Variant struct {
	Name         string
	Discriminant *big.Int // what mir.Discriminant yields; may be negative
	TagBits      *big.Int // what the tag holds, unsigned; nil for the variant that any other value means
	Fields       []Field
}

// Tag is the place in an enum that tells its variants apart. If one variant has
// no TagBits, the tag is a niche in that variant's fields.
type Tag struct{ Offset, Size uint64 }

// Layout returns the layout of a struct, union, enum, tuple or closure. It is
// known for the types that the crate's functions take, return or keep in a
// variable, and for those that they refer to.
func (c *Crate) Layout(ctx context.Context, t *mir.Type) (*Layout, error) {
	known, _ := c.layouts.LoadOrStore(t.String(), &lazy[*Layout]{})
	return known.(*lazy[*Layout]).get(ctx, func(ctx context.Context) (*Layout, error) { return c.searchLayout(ctx, t) })
}

func (c compiled) searchLayout(ctx context.Context, t *mir.Type) (*Layout, error) {
	v, err := c.crate.namespace(ctx)
	if err != nil {
		return nil, err
	}
	for _, crate := range c.crate.Near() {
		for _, generate := range crate.generations() {
			g, err := generate(ctx)
			if err != nil {
				return nil, err
			}
			if layout, err := v.findLayout(g.module, t); layout != nil || err != nil {
				return layout, err
			}
		}
	}
	return nil, unknown("rustc does not report the layout of %s", t)
}

func (v *view) findLayout(module *llvmModule, t *mir.Type) (*Layout, error) {
	var found *Layout
	key, prefix, count := v.debugKey(v.withoutMarkers(t)), v.debugNamePrefix(t), 0
	for _, n := range module.order {
		isVariant := n.kind == "DICompositeType" && n.ref("scope").tag() != ""
		if n.kind != "DICompositeType" || isVariant || !strings.HasPrefix(n.name(), prefix) || v.isOfHostLibrary(n, key) {
			continue
		}
		if described := v.debugType(n); described == nil || v.debugKey(v.withoutMarkers(described)) != key {
			continue
		}
		layout := v.readLayout(n)
		if found != nil && !reflect.DeepEqual(found, layout) {
			return nil, ambiguous(t.String())
		}
		found, count = layout, count+1
	}
	// Only types that some variable has are described, so one description may be that of a twin.
	if found != nil && count < v.spellings(t) {
		return nil, ambiguous(t.String())
	}
	if found != nil && found.Kind == Enum && found.Tag == nil && v.hasExplicitDiscriminant(t, found) {
		if err := v.useDeclaredDiscriminants(t, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

var leadingName = regexp.MustCompile(`(?:^|[^\w:])(\w+)::`)

// isOfHostLibrary reports whether a description names a dependency of cuda-oxide's host libraries that
// key does not. To spell it would print the MIR of that crate, which can take minutes.
func (v *view) isOfHostLibrary(n *metadata, key string) bool {
	for _, library := range v.root.crate.Deps {
		if !slices.Contains(hostRuntime, library.Name) {
			continue
		}
		for _, match := range leadingName.FindAllStringSubmatch(n.qualifiedName(), -1) {
			name := match[1]
			if name != v.root.crate.Name && name != CUDAOxideLibrary && !strings.Contains(key, name+"::") &&
				slices.ContainsFunc(library.Deps, func(dep *Crate) bool { return dep.Name == name }) {
				return true
			}
		}
	}
	return false
}

func (v *view) debugNamePrefix(t *mir.Type) string {
	switch t.Kind {
	case mir.TypeNamed:
		if d := v.lookupType(t.Path); d != nil {
			return plainName(d.name())
		}
		return strings.TrimPrefix(t.Path.Last().Name, "r#")
	case mir.TypeClosure:
		return "{closure_env#"
	default:
	}
	return "("
}

func (v *view) hasExplicitDiscriminant(t *mir.Type, layout *Layout) bool {
	for _, named := range v.typesNamed(t.Path) {
		for _, variant := range layout.Variants {
			if d := named.decl; len(d.index.items[d.itemName()+"::"+variant.Name+"::{constant#0}"]) > 0 {
				return true
			}
		}
	}
	return false
}

// useDeclaredDiscriminants completes the layout of an enum without a tag, whose description has none.
func (v *view) useDeclaredDiscriminants(t *mir.Type, layout *Layout) error {
	declared, err := v.declaredVariants(t)
	if err != nil {
		return err
	}
	for i, variant := range layout.Variants {
		index := slices.IndexFunc(declared, func(other Variant) bool { return plainName(other.Name) == plainName(variant.Name) })
		if index < 0 {
			return unknown("rustc does not report the discriminants of %s", t)
		}
		layout.Variants[i].Discriminant = declared[index].Discriminant
	}
	return nil
}

func (v *view) readLayout(n *metadata) *Layout {
	layout := &Layout{Size: n.bytes("size"), Align: max(n.bytes("align"), 1)}
	elements := n.list("elements")
	switch {
	case n.tag() == "enumeration_type":
		layout.Kind, layout.Tag = Enum, &Tag{Size: layout.Size}
		for _, e := range elements {
			variant := Variant{Name: e.name()}
			variant.TagBits, variant.Discriminant = tagValue(e.field("value"), n.ref("baseType"))
			layout.Variants = append(layout.Variants, variant)
		}
	case len(elements) == 1 && elements[0].tag() == "variant_part":
		layout.Kind = Enum
		v.readVariants(layout, elements[0])
	case n.tag() == "union_type":
		layout.Kind, layout.Fields = Union, v.readFields(n)
	default:
		layout.Fields = v.readFields(n)
	}
	return layout
}

func (v *view) readVariants(layout *Layout, part *metadata) {
	tag, members := part.ref("discriminator"), part.list("elements")
	if tag != nil {
		layout.Tag = &Tag{Offset: tag.bytes("offset"), Size: tag.bytes("size")}
	}
	// A tag of its own holds the discriminant. Otherwise that is the variant's index.
	direct := !slices.ContainsFunc(members, func(m *metadata) bool { return m.field("extraData") == "" })
	for i, member := range members {
		variant := Variant{Name: member.name(), Discriminant: big.NewInt(int64(i)), Fields: v.readFields(member.ref("baseType"))}
		if _, value, ok := strings.Cut(member.field("extraData"), " "); ok && tag != nil {
			bits, number := tagValue(value, tag.ref("baseType"))
			if variant.TagBits = bits; direct {
				variant.Discriminant = number
			}
		}
		layout.Variants = append(layout.Variants, variant)
	}
}

// tagValue reads a number of the given integer type, as bits and with its sign.
func tagValue(text string, integer *metadata) (bits, number *big.Int) {
	width := int(integer.bytes("size")) * 8
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(width))
	bits = new(big.Int)
	bits.SetString(text, 10)
	bits.Mod(bits, modulus)
	if integer.field("encoding") == "DW_ATE_signed" && bits.Bit(width-1) == 1 {
		return bits, new(big.Int).Sub(bits, modulus)
	}
	return bits, bits
}

var tupleField = regexp.MustCompile(`^__(\d+)$`)

func (v *view) readFields(n *metadata) []Field {
	var fields []Field
	for _, member := range n.list("elements") {
		fields = append(fields, Field{
			Name:   tupleField.ReplaceAllString(member.name(), "$1"),
			Offset: member.bytes("offset"),
			Type:   v.debugType(member.ref("baseType")),
		})
	}
	return fields
}

// debugType returns the type that a debug node describes, or nil.
func (v *view) debugType(n *metadata) *mir.Type {
	if n.tag() == "array_type" {
		elem, ranges := v.debugType(n.ref("baseType")), n.list("elements")
		if elem == nil || len(ranges) != 1 {
			return nil
		}
		if count, ok := new(big.Int).SetString(ranges[0].field("count"), 10); ok && count.Sign() >= 0 {
			return mir.ArrayOf(elem, mir.ConstArg(count))
		}
		return nil
	}
	t, err := mir.ParseType(withTupleCommas(hashedConst.ReplaceAllString(n.qualifiedName(), "CONST_$1")))
	if err != nil {
		return nil
	}
	return (&mir.Rewriter{Rename: v.spellQualified}).Type(t)
}

// hashedConst is how debug information writes a const argument that is no number.
var hashedConst = regexp.MustCompile(`\{CONST#([0-9a-f]+)\}`)

// withoutMarkers blanks the const arguments of a type that debug information may hash, where no
// field but a PhantomData mentions them. All such instances have one layout.
func (v *view) withoutMarkers(t *mir.Type) *mir.Type {
	if t.Kind != mir.TypeNamed || v.lookupType(t.Path) == nil {
		return t
	}
	d, args := v.lookupType(t.Path), slices.Clone(v.withDefaults(t.Path, nil).Last().Args)
	for i, p := range d.params() {
		matters := func(field *mir.Type) bool {
			return field.Name() != "core::marker::PhantomData" && (mentions(field, unreadable) || mentions(field, mir.Named(pathOf(p.name))))
		}
		if p.isConst && i < len(args) && args[i].Value == nil && !slices.ContainsFunc(v.fieldTypes(d, d.body()), matters) {
			args[i] = mir.TupleOf()
		}
	}
	return mir.Named(withArgs(t.Path, args))
}

// withTupleCommas turns (T), which is how debug information writes a tuple of one, into (T,).
func withTupleCommas(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, ")", ",)"), "(,)", "()")
}

// debugKey returns text that a type shares with its description in debug
// information, which writes closures and impls otherwise. It names the declaration where the crates
// have one. For the closures of core it leaves out what differs, so two may share it.
func (v *view) debugKey(t *mir.Type) string {
	var keys mir.Rewriter
	keys.Replace = func(t *mir.Type) *mir.Type {
		if t.Path == nil || t.Kind == mir.TypeFnDef {
			return nil
		}
		if named := v.typesNamed(t.Path); len(named) > 0 {
			path := v.debugPath(named[0])
			for i, arg := range path.Last().Args {
				path.Last().Args[i] = keys.Type(arg)
			}
			return mir.Named(path)
		}
		return nil
	}
	keys.Finish = func(t *mir.Type) *mir.Type {
		if t.Kind == mir.TypeClosure && t.Path != nil {
			return mir.Named(t.Path)
		}
		if t.Kind == mir.TypeFnDef || t.Kind == mir.TypeFnPtr {
			return mir.Named(pathOf("fn"))
		}
		return t
	}
	keys.Rename = func(p *mir.Path) *mir.Path {
		p = v.withDefaults(p, nil)
		last := p.Last()
		if number, ok := strings.CutPrefix(strings.Replace(last.Name, "_env", "", 1), "{closure#"); ok {
			return pathOf(enclosingFunction(p), "{closure#"+number)
		}
		if p.Self != nil || slices.ContainsFunc(p.Segments, isImplSegment) {
			return &mir.Path{Segments: []mir.Segment{{Name: enclosingFunction(p)}, last}}
		}
		return p
	}
	return strings.ReplaceAll(keys.Type(t).String(), "r#", "")
}

// debugPath is the path of a type's or closure's definition, with all its arguments at the end.
func (v *view) debugPath(t target) *mir.Path {
	path := pathOf(slices.Concat(v.definedAt(t.decl), namesOf(t.rest[1:]))...)
	last := &path.Segments[len(path.Segments)-1]
	switch {
	case len(t.rest) == 1:
		last.Args = v.defaultsOf(t.decl, t.rest[0].Args, nil)
	case strings.HasPrefix(last.Name, "{closure_env#"):
		last.Name, last.Args = strings.Replace(last.Name, "_env", "", 1), slices.Clone(t.rest[len(t.rest)-1].Args)
	default:
		params := t.decl.allParams()
		for _, p := range params[:len(params)-len(t.decl.params())] {
			last.Args = append(last.Args, cmp.Or(t.args[p.name], unreadable))
		}
		last.Args = append(last.Args, t.rest[0].Args...)
	}
	return path
}

func isImplSegment(s mir.Segment) bool {
	return s.ImplSelf != nil || strings.HasPrefix(s.Name, "{impl#")
}

func enclosingFunction(p *mir.Path) string {
	if len(p.Segments) < 2 {
		return ""
	}
	return p.Segments[len(p.Segments)-2].Name
}

// coreUnions names the unions that core defines.
var coreUnions = []string{"MaybeUninit", "Transmute", "MaybeEscapedCharacter"}

// IsUnion reports whether a named type is a union, which MIR prints like a struct.
func (c *Crate) IsUnion(ctx context.Context, t *mir.Type) (bool, error) {
	if isLibraryPath(t.Path) {
		return slices.Contains(coreUnions, t.Path.Last().Name), nil
	}
	return c.declaresUnion(ctx, t)
}

func (c compiled) declaresUnion(ctx context.Context, t *mir.Type) (bool, error) {
	v, err := c.crate.namespace(ctx)
	if err != nil {
		return false, err
	}
	// Any union of that name counts, since a type inside a function prints under several paths.
	isUnion := func(d *decl) bool { return d.kind == "Union" }
	return slices.ContainsFunc(v.lookup(t.Path), isUnion) || slices.ContainsFunc(v.around(t, nil), func(o *itemIndex) bool {
		return slices.ContainsFunc(o.named(t.Path.Last().Name), isUnion)
	}), nil
}

func (c compiled) EndsUnsized(ctx context.Context, t *mir.Type) bool {
	if t.Kind != mir.TypeNamed {
		return false
	}
	parts := t.Args()
	if isLibraryPath(t.Path) {
		if t.Name() == "core::ffi::CStr" {
			return true
		} else if !strings.HasPrefix(t.Name(), "core::cell::") && !strings.HasPrefix(t.Name(), "core::mem::") {
			return false
		}
	} else if v, err := c.crate.namespace(ctx); err == nil { // otherwise there is no layout either
		d, args := v.lookupType(t.Path), bindings{}
		if d == nil || d.kind != "Struct" || args.bind(d.params(), v.withDefaults(t.Path, nil).Last().Args) != nil {
			return false
		}
		if parts = v.fieldTypes(d, d.body()); len(parts) > 0 {
			parts[len(parts)-1] = args.apply(parts[len(parts)-1])
		}
	}
	if len(parts) == 0 || parts[len(parts)-1] == nil {
		return false
	}
	last := parts[len(parts)-1]
	return last.Kind == mir.TypeSlice || last.Kind == mir.TypeStr || last.Kind == mir.TypeDyn || c.crate.EndsUnsized(ctx, last)
}

func (c compiled) PlainVariants(ctx context.Context, t *mir.Type) ([]Variant, error) {
	if t.Kind != mir.TypeNamed {
		return nil, unknown("the variants of %s are not known", t)
	}
	v, err := c.crate.namespace(ctx)
	if err != nil {
		return nil, err
	}
	return v.declaredVariants(t)
}

func (v *view) declaredVariants(t *mir.Type) ([]Variant, error) {
	named := v.typesNamed(t.Path)
	if len(named) != 1 || len(named[0].rest) != 1 || named[0].decl.kind != "Enum" {
		return nil, unknown("%s is not the name of one enum", t)
	}
	var variants []Variant
	d, next := named[0].decl, new(big.Int)
	for _, n := range d.body().get("EnumDef", "variants").list() {
		name := disambiguator.ReplaceAllString(n.get("ident").text(), "")
		if n.get("disr_expr").text() != "None" {
			items := d.index.items[d.itemName()+"::"+plainName(name)+"::{constant#0}"]
			if len(items) != 1 || literalValue(items[0]) == nil {
				return nil, unknown("rustc does not report the discriminants of %s", t)
			}
			next = literalValue(items[0])
		}
		variants, next = append(variants, Variant{Name: name, Discriminant: next}), new(big.Int).Add(next, big.NewInt(1))
	}
	return variants, nil
}
