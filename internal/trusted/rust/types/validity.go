package types

import (
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Validity says which numbers a scalar type, or a wrapper of one, may hold.
func (tc *Context) Validity(t *mir.Type, bits *term.Term) *term.Term {
	switch name := tc.CoreName(t); {
	case name == "mem::MaybeUninit":
		return term.One
	case name == "num::NonZero" || strings.HasPrefix(name, "num::niche_types::NonZero"):
		return term.And(term.NotEqual(bits, term.Zero), tc.Validity(tc.Unwrap(t), bits))
	case name == "num::niche_types::UsizeNoHighBit":
		return term.AtMost(bits, term.Greatest(term.I64))
	case t.Kind == mir.TypePattern:
		return tc.patternValidity(t, bits)
	case tc.Unwrap(t) != nil:
		return tc.Validity(tc.Unwrap(t), bits)
	case t.Kind == mir.TypeBool:
		return term.Less(bits, term.Int(2))
	case t.Kind == mir.TypeChar:
		return term.And(term.Less(bits, term.Int(0x110000)), term.Not(term.Within(term.Int(0xd800), bits, term.Int(0xe000))))
	default:
		return term.One
	}
}

func (tc *Context) patternValidity(t *mir.Type, bits *term.Term) *term.Term {
	from, to, _ := strings.Cut(t.Pattern, "..")
	low, ok := new(big.Int).SetString(from, 10)
	if ok && to == "" {
		return term.AtMost(term.Const(low), bits)
	}
	high, bounded := new(big.Int).SetString(strings.TrimPrefix(to, "="), 10)
	if !ok || !bounded || !strings.HasPrefix(to, "=") {
		tc.Unsupported("the pattern type `%s`", t)
	}
	return term.And(term.AtMost(term.Const(low), bits), term.AtMost(bits, term.Const(high)))
}

type Reader func(offset int, ty term.Type) *term.Term

// StoredValidity says that the bytes at an offset hold a value of a type.
func (tc *Context) StoredValidity(t *mir.Type, offset int, read Reader) *term.Term {
	tc.TakeApart(1)
	var parts []*term.Term
	add := func(condition *term.Term) {
		if !condition.IsTrue() {
			parts = append(parts, condition)
		}
	}
	addFields := func(guard *term.Term, fields []rustc.Field) {
		for _, field := range fields {
			if valid := tc.StoredValidity(tc.FieldType(t, field), offset+int(field.Offset), read); guard.IsTrue() {
				add(valid)
			} else if !valid.IsTrue() {
				add(term.Implies(guard, valid))
			}
		}
	}
	switch stripped := tc.Strip(t); {
	case stripped.MaybeUninit || stripped.Element.Kind == mir.TypePtr && tc.Unwrap(t) == nil:
	case IsPointer(stripped.Element):
		add(term.NotEqual(read(offset, term.U64), term.Zero))
	case t.Kind == mir.TypeArray:
		stride, _ := tc.SizeOf(t.Elem)
		for i := 0; i < tc.Length(t) && (i == 0 || len(parts) > 0); i++ {
			add(tc.StoredValidity(t.Elem, offset+i*stride, read))
		}
	case IsScalar(stripped.Element) && !tc.WrapsArray(t):
		add(tc.Validity(t, read(offset, term.IntegerType(stripped.Element.Bits, stripped.Element.Signed))))
	case tc.Unwrap(t) != nil:
		add(tc.StoredValidity(tc.Unwrap(t), offset, read))
	default:
		layout := tc.Layout(t)
		addFields(term.One, layout.Fields)
		if layout.Tag == nil {
			for _, variant := range layout.Variants {
				addFields(term.One, variant.Fields)
			}
			break
		}
		tag := read(offset+int(layout.Tag.Offset), TagType(layout))
		add(TagValidity(layout, tag))
		for _, variant := range layout.Variants {
			addFields(selects(layout, variant, tag), variant.Fields)
		}
	}
	return term.All(parts...)
}

// selects says that a stored tag means a variant.
func selects(layout *rustc.Layout, variant rustc.Variant, tag *term.Term) *term.Term {
	if variant.TagBits != nil {
		return term.Equal(tag, term.Const(variant.TagBits))
	}
	var others []*term.Term
	for _, other := range layout.Variants {
		if other.TagBits != nil {
			others = append(others, term.NotEqual(tag, term.Const(other.TagBits)))
		}
	}
	return term.All(others...)
}

func TagValidity(layout *rustc.Layout, tag *term.Term) *term.Term {
	var valid []*term.Term
	for _, variant := range layout.Variants {
		if variant.TagBits == nil {
			return term.One
		}
		valid = append(valid, term.Equal(tag, term.Const(variant.TagBits)))
	}
	return term.Any(valid...)
}

// IsInhabited reports whether a type has a value.
func (tc *Context) IsInhabited(t *mir.Type) bool {
	tc.TakeApart(1)
	parts := tc.Strip(t)
	switch element := parts.Element; {
	case parts.Count == 0 || parts.MaybeUninit || IsScalar(element) || IsPointer(element) || tc.CoreName(element) == "option::Option":
		return true
	case element.Kind == mir.TypeTuple:
		return !slices.ContainsFunc(element.Elems, func(t *mir.Type) bool { return !tc.IsInhabited(t) })
	case element.Kind == mir.TypeNever || slices.Contains(emptyCoreEnums, tc.CoreName(element)):
		return false
	case CoreEnums[tc.CoreName(element)] != nil || tc.Layout(element).Kind == rustc.Enum:
		return len(tc.InhabitedVariants(element)) > 0
	default:
		return tc.allInhabited(element, tc.Layout(element).Fields)
	}
}

var emptyCoreEnums = []string{"convert::Infallible", "ops::try_trait::NeverShortCircuitResidual"}

func (tc *Context) allInhabited(of *mir.Type, fields []rustc.Field) bool {
	return !slices.ContainsFunc(fields, func(f rustc.Field) bool { return !tc.IsInhabited(tc.FieldType(of, f)) })
}

// payloadArguments says which type argument a variant of core's enums holds.
var payloadArguments = map[string]int{"Some": 0, "Ok": 0, "Err": 1, "Break": 0, "Continue": 1}

func (tc *Context) InhabitedVariants(t *mir.Type) []rustc.Variant {
	return slices.DeleteFunc(slices.Clone(tc.Variants(t)), func(v rustc.Variant) bool {
		if index, ok := payloadArguments[v.Name]; ok && CoreEnums[tc.CoreName(t)] != nil {
			return index < len(t.Args()) && !tc.IsInhabited(t.Args()[index])
		}
		return !tc.allInhabited(t, v.Fields)
	})
}
