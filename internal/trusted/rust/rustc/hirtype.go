package rustc

import (
	"cmp"
	"math/big"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// unreadable stands for a declared type that this package cannot spell.
var unreadable = mir.Named(pathOf("{unreadable}"))

// hirType reads a type or const argument that is written in declaration d.
func (v *view) hirType(d *decl, n *node) *mir.Type {
	kind := n.get("kind")
	// Newer releases print the two parts of a MutTy without it.
	pointee, mutable := cmp.Or(kind.get("MutTy", "ty"), kind.get("Ty")), cmp.Or(kind.get("MutTy", "mutbl"), kind.get("Mut")).text() == "Mut"
	switch kind.text() {
	case "Ref":
		return mir.RefTo(v.hirType(d, pointee), mutable)
	case "Ptr":
		return mir.PtrTo(v.hirType(d, pointee), mutable)
	case "Slice":
		return mir.SliceOf(v.hirType(d, kind.at(0)))
	case "Array":
		return mir.ArrayOf(v.hirType(d, kind.at(0)), v.hirType(d, kind.at(1)))
	case "Never":
		return mir.Primitive("!")
	case "Tup":
		var elems []*mir.Type
		for _, elem := range kind.at(0).list() {
			elems = append(elems, v.hirType(d, elem))
		}
		return mir.TupleOf(elems...)
	case "Anon":
		return v.anonymousConst(d, kind.at(0).get("def_id").text())
	case "Path":
		if resolved := kind.get("Resolved"); resolved.at(0).text() == "None" {
			return v.hirPath(d, resolved.at(1))
		}
	}
	return unreadable
}

// anonymousConst reads a literal, such as the length of an array, from the dump.
func (v *view) anonymousConst(d *decl, id string) *mir.Type {
	m := defID.FindStringSubmatch(id)
	if m == nil {
		return unreadable
	}
	if items := d.index.items[(&decl{index: d.index, path: m[3]}).itemName()]; len(items) == 1 {
		if value := literalValue(items[0]); value != nil {
			return mir.ConstArg(value)
		}
	}
	return unreadable
}

func literalValue(item *mir.Item) *big.Int {
	body, err := item.Body()
	if err != nil || len(body.Blocks) != 1 || len(body.Blocks[0].Statements) != 1 {
		return nil
	}
	if assign, ok := body.Blocks[0].Statements[0].Kind.(*mir.Assign); ok {
		if use, ok := assign.Value.(*mir.Use); ok {
			if value, ok := use.Operand.(*mir.IntConst); ok {
				return value.Value
			}
		}
	}
	return nil
}

// hirPath reads a resolved path to a type or trait.
func (v *view) hirPath(d *decl, n *node) *mir.Type {
	res, segments := n.get("res"), n.get("segments")
	last := segments.at(len(segments.list()) - 1)
	switch res.text() {
	case "PrimTy":
		name := res.at(0)
		if name.at(0) != nil {
			name = name.at(0)
		}
		return mir.Named(pathOf(strings.ToLower(name.text())))
	case "SelfTyParam":
		return mir.Named(pathOf("Self"))
	case "SelfTyAlias":
		if id := defID.FindStringSubmatch(res.get("alias_to").text()); id != nil && d.index.byPath[id[3]].kind == "Impl" {
			return v.implSelf(d.index.byPath[id[3]])
		}
	}
	id := defID.FindStringSubmatch(res.at(1).text())
	if id == nil {
		return unreadable
	}
	args := v.hirArguments(d, n)
	switch res.at(0).text() {
	case "TyParam", "ConstParam":
		return mir.Named(pathOf(paramName(last.get("ident").text())))
	case "Struct", "Enum", "Union", "Trait":
		if !strings.Contains(id[3], "{impl#") {
			return mir.Named(v.spellDefinition(d, id, args))
		}
	case "TyAlias":
		return v.expandAlias(v.spellDefinition(d, id, args))
	}
	return unreadable
}

// hirArguments reads the generic arguments at the end of a path.
func (v *view) hirArguments(d *decl, path *node) []*mir.Type {
	var args []*mir.Type
	segments := path.get("segments")
	for _, arg := range segments.at(len(segments.list())-1).get("args", "GenericArgs", "args").list() {
		if arg.text() != "Lifetime" {
			args = append(args, v.hirType(d, arg.at(0)))
		}
	}
	return args
}

func (v *view) expandAlias(p *mir.Path) *mir.Type {
	alias := v.lookupType(p)
	if alias == nil {
		return unreadable
	}
	known := bindings{}
	if known.bind(alias.params(), v.withDefaults(p, nil).Last().Args) != nil {
		return unreadable
	}
	return known.apply(v.hirType(alias, alias.body().get("Ty")))
}

func (v *view) implSelf(impl *decl) *mir.Type {
	return v.hirType(impl, impl.body().get("Impl", "self_ty"))
}

// implTrait returns the trait that an impl is for, or nil for an inherent impl.
func (v *view) implTrait(impl *decl) *mir.Path {
	trait := impl.body().get("Impl", "of_trait")
	if trait.text() == "None" {
		return nil
	}
	return v.hirPath(impl, cmp.Or(trait.get("TraitImplHeader", "trait_ref"), trait.get("TraitRef")).get("path")).Path
}

// fieldTypes returns the types of all fields of a struct, or of an enum's variants.
func (v *view) fieldTypes(d *decl, n *node) []*mir.Type {
	var types []*mir.Type
	for _, field := range fieldNodes(n) {
		types = append(types, v.hirType(d, field.get("ty")))
	}
	return types
}
