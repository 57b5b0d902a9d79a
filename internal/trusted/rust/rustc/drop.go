package rustc

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// IsDropGlue reports whether a path within core names the function that rustc generates for each
// type. It is drop_in_place up to 1.96, and drop_glue after.
func IsDropGlue(name string) bool { return name == "ptr::drop_in_place" || name == "ptr::drop_glue" }

func (c compiled) DropGlue(ctx context.Context, t *mir.Type) (*Instance, error) {
	v, err := c.crate.namespace(ctx)
	if err != nil {
		return nil, err
	}
	if v.hasTwins(t, nil) && !v.nothingDrops() {
		return nil, ambiguous(t.String())
	}
	if (&dropCheck{view: v}).isInert(ctx, t) {
		return nil, nil
	}
	for _, o := range v.near {
		for _, generate := range o.crate.generations() {
			g, err := generate(ctx)
			if err != nil {
				return nil, err
			}
			if glue, err := v.findGlue(o, g, t); glue != nil || err != nil {
				return glue, err
			}
		}
	}
	return nil, unknown("rustc does not print what dropping a %s does", t)
}

func (v *view) findGlue(o *itemIndex, g *generated, t *mir.Type) (*Instance, error) {
	respell := v.rewriter(o, nil, nil)
	for _, item := range g.shims.Items {
		body, err := item.Body()
		if err != nil {
			return nil, err
		}
		if body.ArgCount == 1 && body.Locals[1].Type.Elem != nil && respell.Type(body.Locals[1].Type.Elem).String() == t.String() {
			return &Instance{Body: respell.Body(body), Crate: o.crate}, nil
		}
	}
	return nil, nil
}

// dropCheck finds the types whose drop has no effect.
type dropCheck struct{ view *view } // nil for a saved dump

// These types of core own nothing but their type arguments, and their own Drop
// impls, if any, only drop those.
var (
	neverDropping = []string{"core::mem::ManuallyDrop", "core::mem::MaybeUninit", "core::marker::PhantomData", "core::ptr::NonNull"}
	passive       = []string{
		"core::option::", "core::result::", "core::ops::", "core::cmp::", "core::num::", "core::convert::",
		"core::range::", "core::sync::atomic::", "core::cell::Cell<", "core::cell::UnsafeCell<",
		"core::array::IntoIter<", "core::array::iter::", "core::array::drain::Drain<", "core::array::Guard<",
	}
)

func (k *dropCheck) isInert(ctx context.Context, t *mir.Type) bool {
	switch t.Kind {
	case mir.TypeOther, mir.TypeDyn:
		return false
	case mir.TypeArray, mir.TypeSlice, mir.TypePattern:
		return k.isInert(ctx, t.Elem)
	case mir.TypeTuple:
		return k.allInert(ctx, t.Elems)
	case mir.TypeClosure:
		return k.view != nil && (k.view.nothingDrops() || k.capturesAreInert(ctx, t))
	case mir.TypeNamed:
		if isLibraryPath(t.Path) {
			return k.isInertInCore(ctx, t)
		}
		return k.view != nil && k.fieldsAreInert(ctx, t)
	case mir.TypeBool, mir.TypeChar, mir.TypeInt, mir.TypeFloat, mir.TypeStr, mir.TypeNever, mir.TypeRef, mir.TypePtr, mir.TypeFnDef, mir.TypeFnPtr, mir.TypeConst:
	}
	return true
}

func (k *dropCheck) allInert(ctx context.Context, types []*mir.Type) bool {
	return !slices.ContainsFunc(types, func(t *mir.Type) bool { return t == nil || !k.isInert(ctx, t) })
}

func (k *dropCheck) isInertInCore(ctx context.Context, t *mir.Type) bool {
	if k.view != nil {
		if genuine, err := k.view.root.crate.IsCore(ctx); err != nil || !genuine {
			return false
		}
	}
	within := func(prefix string) bool { return strings.HasPrefix(t.String(), prefix) }
	switch {
	case slices.Contains(neverDropping, t.Name()):
		return true
	case slices.ContainsFunc(passive, within), within("core::slice::") && len(t.Path.Segments) == 3:
		return k.allInert(ctx, t.Args())
	}
	// An adaptor can also hold items of the iterator that it wraps.
	return within("core::iter::") && k.view != nil && (k.view.nothingDrops() || k.fieldsOfLayoutAreInert(ctx, t))
}

func (k *dropCheck) capturesAreInert(ctx context.Context, t *mir.Type) bool {
	return t.Path != nil && k.fieldsOfLayoutAreInert(ctx, t)
}

func (k *dropCheck) fieldsOfLayoutAreInert(ctx context.Context, t *mir.Type) bool {
	layout, err := k.view.root.crate.Layout(ctx, t)
	if err != nil || layout.Kind != Struct || strings.Contains(t.Name(), "map_windows") {
		return false
	}
	return !slices.ContainsFunc(layout.Fields, func(f Field) bool { return !k.allInert(ctx, []*mir.Type{f.Type}) })
}

func (k *dropCheck) fieldsAreInert(ctx context.Context, t *mir.Type) bool {
	v := k.view
	if strings.HasPrefix(t.Path.Last().Name, "{closure_env#") { // a closure, as a layout names it
		return k.fieldsOfLayoutAreInert(ctx, t)
	}
	d, args := v.lookupType(t.Path), bindings{}
	if d == nil || !d.isADT() || args.bind(d.params(), v.withDefaults(t.Path, nil).Last().Args) != nil || v.implementsDrop(t) {
		return false
	}
	fields := v.fieldTypes(d, d.body())
	for i, field := range fields {
		fields[i] = args.apply(field)
	}
	return d.kind == "Union" || k.allInert(ctx, fields)
}

// activeInCore matches the public types of core whose drop does more than drop their contents.
var activeInCore = regexp.MustCompile(`::(RefCell|Ref|RefMut|DropGuard|Waker|LocalWaker|VaList\w*)$`)

// nothingDrops reports whether the crates have no value whose drop has an effect. Then it does not
// matter what a closure or an adaptor holds, which rustc often does not print.
func (v *view) nothingDrops() bool {
	v.dropsOnce.Do(func() {
		v.drops = v.root.crate.Dialect != Stock // not all of its crates are read
		for _, o := range v.near {
			isDropImpl := func(d *decl) bool { return d.kind == "Impl" && d.member("drop") != nil }
			v.drops = v.drops || slices.ContainsFunc(o.decls, isDropImpl) || slices.ContainsFunc(o.dump.Mentions(coreName), activeInCore.MatchString)
		}
	})
	return !v.drops
}

func (v *view) implementsDrop(t *mir.Type) bool {
	for _, o := range v.around(t, nil) {
		for _, impl := range o.decls {
			if impl.kind == "Impl" && impl.member("drop") != nil && v.implTrait(impl) != nil &&
				v.unifySelf(unbound(impl.params()), impl, t) != mismatch {
				return true
			}
		}
	}
	return false
}

// nameable replaces the Drop::drop of an array's iterator, which no source may call, by its drop
// glue. That does the same, since the iterator's fields drop nothing.
func nameable(path *mir.Path) *mir.Path {
	if path.Trait == nil || path.Trait.Name() != "core::ops::Drop" || path.Self.Name() != "core::array::IntoIter" {
		return path
	}
	return withArgs(pathOf(coreName, "ptr", "drop_in_place"), []*mir.Type{path.Self})
}
