package types

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// CoreEnums lists the variants of core's enums whose discriminants count from zero. They need no
// layout, which a saved dump lacks.
var CoreEnums = map[string][]string{
	"option::Option":         {"None", "Some"},
	"result::Result":         {"Ok", "Err"},
	"ops::ControlFlow":       {"Continue", "Break"},
	"ops::Bound":             {"Included", "Excluded", "Unbounded"},
	"sync::atomic::Ordering": {"Relaxed", "Release", "Acquire", "AcqRel", "SeqCst"},
	"num::FpCategory":        {"Nan", "Infinite", "Zero", "Subnormal", "Normal"},
	"panicking::AssertKind":  {"Eq", "Ne", "Match"},
	"fmt::rt::ArgumentType":  {"Placeholder", "Count"},
	"cmp::Ordering":          {"Less", "Equal", "Greater"}, // from -1
}

// Variants lists the names and the discriminants of an enum's variants.
func (tc *Context) Variants(t *mir.Type) []rustc.Variant {
	name := tc.CoreName(t)
	if CoreEnums[name] == nil {
		return tc.declaredVariants(t)
	}
	var all []rustc.Variant
	for i, variant := range CoreEnums[name] {
		if name == "cmp::Ordering" {
			i--
		}
		all = append(all, rustc.Variant{Name: variant, Discriminant: big.NewInt(int64(i))})
	}
	return all
}

// declaredVariants falls back on the declaration, for an enum that no compiled function holds in a variable.
func (tc *Context) declaredVariants(t *mir.Type) []rustc.Variant {
	if _, err := tc.Crate.Layout(tc.Ctx, t); err != nil {
		if variants, err := tc.Crate.PlainVariants(tc.Ctx, t); err == nil {
			return variants
		}
	}
	return tc.Layout(t).Variants
}

func (tc *Context) VariantNamed(t *mir.Type, variants []rustc.Variant, name string) rustc.Variant {
	index := slices.IndexFunc(variants, func(v rustc.Variant) bool { return paths.Plain(v.Name) == paths.Plain(name) })
	if index < 0 {
		tc.Unsupported("the variant `%s` of `%s`", name, t)
	}
	return variants[index]
}

func (tc *Context) Discriminant(variant rustc.Variant) *term.Term {
	if variant.Discriminant == nil || !variant.Discriminant.IsInt64() {
		tc.Unsupported("the discriminant of `%s`", variant.Name)
	}
	return term.Const(variant.Discriminant)
}

func ParentOf(path *mir.Path) *mir.Path {
	return &mir.Path{Self: path.Self, Trait: path.Trait, Segments: path.Segments[:len(path.Segments)-1]}
}

// TypeBuiltBy returns the type of the struct or the variant that a path names.
func (tc *Context) TypeBuiltBy(path *mir.Path) *mir.Type {
	if len(path.Segments) > 1 && tc.IsVariant(mir.Named(ParentOf(path)), path) {
		return mir.Named(ParentOf(path))
	}
	return mir.Named(path)
}

// IsVariant reports whether a path is known to name a variant of a type.
func (tc *Context) IsVariant(t *mir.Type, path *mir.Path) bool {
	found := false
	if t.Kind == mir.TypeNamed && len(path.Segments) > 1 && ParentOf(path).Name() == t.Name() {
		found = tc.Attempt(func() { tc.VariantNamed(t, tc.Variants(t), path.Last().Name) }) == nil
	}
	return found
}

// NichePayload returns the T of an Option<T> that Rust promises to store as T, with zero for None.
func (tc *Context) NichePayload(t *mir.Type) *mir.Type {
	if tc.CoreName(t) != "option::Option" {
		return nil
	}
	payload := t.Args()[0]
	if name := tc.CoreName(payload); name == "num::NonZero" || name == "ptr::NonNull" || payload.Kind == mir.TypeRef {
		return payload
	}
	return nil
}

// FieldlessEnum returns the layout of an enum that is only a tag, and nil for any other type.
func (tc *Context) FieldlessEnum(t *mir.Type) *rustc.Layout {
	if t.Kind != mir.TypeNamed || tc.Unwrap(t) != nil {
		return nil
	}
	layout := tc.Layout(t)
	if layout.Tag == nil || slices.ContainsFunc(layout.Variants, func(v rustc.Variant) bool { return len(v.Fields) > 0 }) {
		return nil
	}
	return layout
}

func (tc *Context) TagBits(t *mir.Type, variant rustc.Variant) *term.Term {
	if variant.TagBits == nil {
		tc.Unsupported("the layout of `%s`", t)
	}
	return term.Const(variant.TagBits)
}

func TagType(layout *rustc.Layout) term.Type { return term.IntegerType(8*int(layout.Tag.Size), false) }
