package rustc

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/mir"
)

// instantiate returns the target's body with its generic arguments filled in,
// or nil if it has no body.
func (v *view) instantiate(t target) (*Instance, error) {
	d := t.decl
	if !d.hasBody() && len(t.rest) == 1 {
		return v.constructor(t)
	}
	item := d.item(namesOf(t.rest[1:])...)
	if item == nil {
		if len(d.index.twins[d.itemName()]) > 1 {
			return nil, ambiguous(d.displayName())
		}
		return nil, nil
	}
	if primitive := d.index.primitive; primitive != nil {
		return nil, ambiguous(primitive.name())
	}
	body, err := item.Body()
	if err != nil {
		return nil, err
	}
	args := maps.Clone(t.args)
	if err := args.bind(d.params(), t.rest[0].Args); err != nil {
		return nil, unknown("cannot instantiate %s: %v", d.displayName(), err)
	}
	if err := checkParams(d, args); err != nil {
		return nil, err
	}
	if len(args) > 0 || d.index != v.root {
		body = v.rewriter(d.index, args, v.constTypes(d)).Body(body)
	}
	return &Instance{Body: body, Crate: d.index.crate}, nil
}

// constructor returns the function that a tuple struct's name stands for.
func (v *view) constructor(t target) (*Instance, error) {
	d, args := t.decl, bindings{}
	items := d.index.items[d.itemName()]
	fits := args.bind(d.params(), t.rest[0].Args) == nil
	if d.kind != "Struct" || len(items) != 1 || len(d.index.twins[d.itemName()]) > 0 || !fits {
		return nil, nil
	}
	body, err := items[0].Body()
	if err != nil {
		return nil, err
	}
	return &Instance{Body: v.rewriter(d.index, args, nil).Body(body), Crate: d.index.crate}, nil
}

// checkParams makes sure that each parameter is bound, and that its name means nothing else.
func checkParams(d *decl, args bindings) error {
	for _, p := range d.allParams() {
		if args[p.name] == nil {
			return unknown("cannot tell what %s is in this use of %s", p.name, d.displayName())
		}
		if mir.Primitive(p.name) != nil || slices.ContainsFunc(d.index.topLevel(p.name), func(other *decl) bool {
			return other.isADT() || other.kind == "Const" && p.isConst
		}) {
			return unknown("the parameter %s of %s prints like the item %s in MIR; rename one", p.name, d.displayName(), p.name)
		}
	}
	return nil
}

func (v *view) constTypes(d *decl) bindings {
	types := bindings{}
	for _, p := range d.allParams() {
		if p.isConst {
			types[p.name] = v.hirType(d, p.declared)
		}
	}
	return types
}

// rewriter fills in generic arguments, and respells the paths of o's dump for the root.
func (v *view) rewriter(o *itemIndex, args, constTypes bindings) *mir.Rewriter {
	r := &mir.Rewriter{Replace: args.replace, Finish: v.normalize}
	r.Value = func(c *mir.NamedConst) mir.Constant {
		t, arg := constTypes[c.Path.String()], args[c.Path.String()]
		switch {
		case t == nil:
			return nil
		case t.Kind == mir.TypeNamed && arg.Kind == mir.TypeNamed: // a variant without fields
			return &mir.NamedConst{Path: arg.Path, Type: t}
		case arg.Value == nil || t.Bits == 0:
			return &mir.Unsupported{Text: "const " + arg.String()}
		}
		return &mir.IntConst{Type: t, Value: arg.Value}
	}
	if o != v.root {
		r.Rename = func(p *mir.Path) *mir.Path { return v.spellFrom(o, p) }
	}
	return r
}

// normalize replaces <T as Trait>::Name by its definition, if that is known.
func (v *view) normalize(t *mir.Type) *mir.Type {
	if t.Kind != mir.TypeNamed || t.Path.Trait == nil || len(t.Path.Segments) != 1 {
		return t
	}
	targets, err := v.members(t.Path.Self, t.Path.Trait, t.Path.Segments)
	if err != nil || len(targets) != 1 || targets[0].decl.kind != "Type" || len(targets[0].decl.params()) > 0 {
		return t
	}
	alias := targets[0].decl
	defined := targets[0].args.apply(v.hirType(alias, alias.body().get("Ty")))
	if mentions(defined, unreadable) {
		return t
	}
	return defined
}

func mentions(t, part *mir.Type) bool {
	found := false
	visit := mir.Rewriter{Finish: func(t *mir.Type) *mir.Type {
		found = found || t.String() == part.String()
		return t
	}}
	visit.Type(t)
	return found
}

// StaticByID returns the body of the static that a dump names by a [mir.StaticConst].
func (c *Crate) StaticByID(ctx context.Context, dump *mir.Dump, id string) (*Instance, error) {
	v, err := c.namespace(ctx)
	if err != nil {
		return nil, err
	}
	parts, missing := defID.FindStringSubmatch(id), unknown("cannot tell which static %s is", id)
	if parts == nil {
		return nil, missing
	}
	owners := v.indexesOf(parts[2])
	if parts[1] == "0" && dump == v.root.dump {
		owners = []*itemIndex{v.root}
	} else if parts[1] == "0" && c.Owner(dump) == nil {
		return nil, missing
	}
	if len(owners) != 1 || owners[0].byPath[parts[3]] == nil || owners[0].byPath[parts[3]].kind != "Static" {
		return nil, missing
	}
	d := owners[0].byPath[parts[3]]
	instance, err := v.instantiate(target{d, bindings{}, pathOf(d.name()).Segments})
	if instance == nil {
		return nil, cmp.Or(err, missing)
	}
	return instance, nil
}
