package lower

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// coreName returns the path of a type of core without "core::", and "" for any other type.
func (l *lowering) coreName(t *mir.Type) string {
	name, ok := strings.CutPrefix(t.Name(), "core::")
	if !ok {
		return ""
	}
	if !l.coreIsReal {
		l.Unsupported("the type `%s`, in a crate that has its own `core`,", t)
	}
	if name == "collections::Bound" { // as rustc prints it in a crate that links std
		return "ops::Bound"
	}
	return name
}

// unwrap returns what a transparent wrapper holds, and nil for any other type.
func (l *lowering) unwrap(t *mir.Type) *mir.Type {
	if t.Kind == mir.TypePattern {
		return t.Elem
	}
	switch name := l.coreName(t); name {
	case "":
		return l.oxideWrapped(t)
	case "mem::MaybeUninit", "mem::ManuallyDrop", "mem::MaybeDangling", "cell::UnsafeCell", "cell::SyncUnsafeCell",
		"cell::Cell", "num::NonZero", "sync::atomic::Atomic":
		return t.Args()[0]
	case "ptr::NonNull", "sync::atomic::AtomicPtr":
		return mir.PtrTo(t.Args()[0], false)
	case "ffi::CStr":
		return mir.SliceOf(u8Type)
	case "sync::atomic::AtomicBool":
		return u8Type
	case "num::niche_types::UsizeNoHighBit":
		return usizeType
	default:
		inner := strings.TrimPrefix(name, "sync::atomic::Atomic")
		inner = strings.TrimSuffix(strings.TrimPrefix(inner, "num::niche_types::NonZero"), "Inner")
		return mir.Primitive(strings.ToLower(inner))
	}
}

// isCell reports whether a type is an UnsafeCell, or a wrapper or an array of them.
func (l *lowering) isCell(t *mir.Type) bool {
	for t != nil {
		name := l.coreName(t)
		if l.isSharedArray(t) || name == "cell::UnsafeCell" || name == "cell::SyncUnsafeCell" || name == "cell::Cell" || strings.HasPrefix(name, "sync::atomic::Atomic") {
			return true
		}
		if t.Kind == mir.TypeArray || t.Kind == mir.TypeSlice {
			t = t.Elem
		} else {
			t = l.unwrap(t)
		}
	}
	return false
}

// stripped is a type without its arrays and transparent wrappers: count times element.
type stripped struct {
	element     *mir.Type
	count       int
	maybeUninit bool
	// leaf is the element, or the outermost wrapper that rules out some of its values, such as a NonZero.
	leaf *mir.Type
}

// strip takes a type apart. A slice counts as one of its elements.
func (l *lowering) strip(t *mir.Type) stripped {
	result := stripped{count: 1}
	for t != nil {
		result.element = t
		name := l.coreName(t)
		result.maybeUninit = result.maybeUninit || name == "mem::MaybeUninit"
		if result.leaf == nil && (t.Kind == mir.TypePattern || name == "ptr::NonNull" || name == "num::NonZero" || strings.HasPrefix(name, "num::niche_types::")) {
			result.leaf = t
		}
		switch t.Kind {
		case mir.TypeArray:
			result.count, t = l.product(result.count, l.length(t)), t.Elem
		case mir.TypeSlice:
			t = t.Elem
		default:
			t = l.unwrap(t)
		}
	}
	result.leaf = cmp.Or(result.leaf, result.element)
	return result
}

// maxSize bounds the sizes and lengths of types, far below where an int overflows.
const maxSize = 1 << 48

func (l *lowering) product(a, b int) int {
	if b != 0 && a > maxSize/b {
		l.Unsupported("an array of more than 2^48 bytes")
	}
	return a * b
}

func (l *lowering) length(t *mir.Type) int {
	length, ok := t.Length()
	if !ok || length > maxSize {
		l.Unsupported("the array type `%s`", t)
	}
	return int(length)
}

func isScalar(t *mir.Type) bool {
	return t.Kind == mir.TypeInt || t.Kind == mir.TypeFloat || t.Kind == mir.TypeBool || t.Kind == mir.TypeChar
}

func isPointer(t *mir.Type) bool {
	return t.Kind == mir.TypeRef || t.Kind == mir.TypePtr || t.Kind == mir.TypeFnPtr
}

// polymorphicIter is the one struct of core whose last field can be a slice. It is never in memory.
const polymorphicIter = "core::array::iter::iter_inner::PolymorphicIter"

const cString = "core::ffi::CStr"

// isUnsized reports whether a pointer to the type carries a length.
func isUnsized(t *mir.Type) bool {
	switch t.Name() {
	case polymorphicIter, "core::cell::UnsafeCell", "core::cell::SyncUnsafeCell", "core::cell::Cell",
		"core::mem::ManuallyDrop", "core::mem::MaybeDangling":
		return isUnsized(t.Args()[0])
	}
	return t.Kind == mir.TypeSlice || t.Kind == mir.TypeStr || t.Name() == cString
}

// sliceElement is what the length of a pointer to an unsized type counts.
func sliceElement(t *mir.Type) *mir.Type {
	switch {
	case t.Kind == mir.TypeStr || t.Name() == cString:
		return u8Type
	case t.Kind == mir.TypeSlice:
		return t.Elem
	default:
		return sliceElement(t.Args()[0])
	}
}

func unsignedType(bits int) *mir.Type { return mir.Primitive(fmt.Sprint("u", bits)) }

// scalarType is the type of the local that holds a number, or a wrapper of one.
func (l *lowering) scalarType(t *mir.Type) term.Type {
	element := l.strip(t).element
	switch {
	case element.Kind == mir.TypeBool:
		return term.Bool
	case !isScalar(element):
		l.Unsupported("arithmetic on `%s`", t)
	}
	return term.IntegerType(element.Bits, element.Signed)
}

// hasFormat reports whether the model computes with a float type. Reports show any other as a bit pattern.
func hasFormat(t *mir.Type) bool { return t.Kind == mir.TypeFloat && (t.Bits == 32 || t.Bits == 64) }

func (l *lowering) format(t *mir.Type) term.Format {
	if !hasFormat(t) {
		l.Unsupported("floating-point arithmetic on `%s`", t)
	}
	return term.FormatOf(t.Bits)
}

// sizeOf returns the size and the alignment of a type, or of a slice's element.
func (l *lowering) sizeOf(t *mir.Type) (size, align int) {
	parts := l.strip(t)
	switch element := parts.element; {
	case isScalar(element):
		size, align = element.Bits/8, element.Bits/8
	case element.Kind == mir.TypeStr:
		size, align = 1, 1
	case isPointer(element) && element.Kind != mir.TypeFnPtr && (isUnsized(element.Elem) || element.Elem.Kind == mir.TypeDyn):
		size, align = 16, 8
	case isPointer(element):
		size, align = 8, 8
	default:
		if l.crate.EndsUnsized(l.ctx, element) {
			l.Unsupported("the struct `%s`, whose last field has no fixed size,", element)
		}
		layout := l.layout(element)
		size, align = int(layout.Size), int(layout.Align)
	}
	return l.product(size, parts.count), align
}

// layout describes a struct, a tuple or an enum in memory.
func (l *lowering) layout(t *mir.Type) *rustc.Layout {
	switch name := l.coreName(t); {
	case t.IsUnit() || t.Kind == mir.TypeNever || t.Kind == mir.TypeFnDef || name == "marker::PhantomData" || name == "convert::Infallible" || l.isSharedArray(t):
		return &rustc.Layout{Align: 1}
	case name == "ffi::c_void":
		return &rustc.Layout{Size: 1, Align: 1}
	}
	layout, err := l.crate.Layout(l.ctx, t)
	l.check(err)
	if layout.Kind == rustc.Union {
		return l.unionLayout(t, layout)
	}
	return layout
}

func (l *lowering) fieldType(of *mir.Type, field rustc.Field) *mir.Type {
	if field.Type == nil {
		l.Unsupported("the type of field `%s` of `%s`", field.Name, of)
	}
	return field.Type
}

// coreEnums lists the variants of core's enums whose discriminants count from zero. They need no
// layout, which a saved dump lacks.
var coreEnums = map[string][]string{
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

// variants lists the names and the discriminants of an enum's variants.
func (l *lowering) variants(t *mir.Type) []rustc.Variant {
	name := l.coreName(t)
	if coreEnums[name] == nil {
		return l.declaredVariants(t)
	}
	var all []rustc.Variant
	for i, variant := range coreEnums[name] {
		if name == "cmp::Ordering" {
			i--
		}
		all = append(all, rustc.Variant{Name: variant, Discriminant: big.NewInt(int64(i))})
	}
	return all
}

// declaredVariants falls back on the declaration, for an enum that no compiled function holds in a variable.
func (l *lowering) declaredVariants(t *mir.Type) []rustc.Variant {
	if _, err := l.crate.Layout(l.ctx, t); err != nil {
		if variants, err := l.crate.PlainVariants(l.ctx, t); err == nil {
			return variants
		}
	}
	return l.layout(t).Variants
}

func (l *lowering) variantNamed(t *mir.Type, variants []rustc.Variant, name string) rustc.Variant {
	index := slices.IndexFunc(variants, func(v rustc.Variant) bool { return paths.Plain(v.Name) == paths.Plain(name) })
	if index < 0 {
		l.Unsupported("the variant `%s` of `%s`", name, t)
	}
	return variants[index]
}

func (l *lowering) discriminant(variant rustc.Variant) *term.Term {
	if variant.Discriminant == nil || !variant.Discriminant.IsInt64() {
		l.Unsupported("the discriminant of `%s`", variant.Name)
	}
	return term.Const(variant.Discriminant)
}

// variant makes a value of an enum.
func (l *lowering) variant(t *mir.Type, name string, fields ...value) value {
	return record(t, paths.Plain(name), fields...).tagged(l.discriminant(l.variantNamed(t, l.variants(t), name)))
}

// validity says which numbers a scalar type, or a wrapper of one, may hold.
func (l *lowering) validity(t *mir.Type, bits *term.Term) *term.Term {
	switch name := l.coreName(t); {
	case name == "mem::MaybeUninit":
		return term.One
	case name == "num::NonZero" || strings.HasPrefix(name, "num::niche_types::NonZero"):
		return term.And(term.NotEqual(bits, term.Zero), l.validity(l.unwrap(t), bits))
	case name == "num::niche_types::UsizeNoHighBit":
		return term.AtMost(bits, term.Greatest(term.I64))
	case t.Kind == mir.TypePattern:
		return l.patternValidity(t, bits)
	case l.unwrap(t) != nil:
		return l.validity(l.unwrap(t), bits)
	case t.Kind == mir.TypeBool:
		return term.Less(bits, term.Int(2))
	case t.Kind == mir.TypeChar:
		return term.And(term.Less(bits, term.Int(0x110000)), term.Not(term.Within(term.Int(0xd800), bits, term.Int(0xe000))))
	default:
		return term.One
	}
}

func (l *lowering) patternValidity(t *mir.Type, bits *term.Term) *term.Term {
	from, to, _ := strings.Cut(t.Pattern, "..")
	low, ok := new(big.Int).SetString(from, 10)
	if ok && to == "" {
		return term.AtMost(term.Const(low), bits)
	}
	high, bounded := new(big.Int).SetString(strings.TrimPrefix(to, "="), 10)
	if !ok || !bounded || !strings.HasPrefix(to, "=") {
		l.Unsupported("the pattern type `%s`", t)
	}
	return term.And(term.AtMost(term.Const(low), bits), term.AtMost(bits, term.Const(high)))
}

// isInhabited reports whether a type has a value.
func (l *lowering) isInhabited(t *mir.Type) bool {
	l.takeApart(1)
	parts := l.strip(t)
	switch element := parts.element; {
	case parts.count == 0 || parts.maybeUninit || isScalar(element) || isPointer(element) || l.coreName(element) == "option::Option":
		return true
	case element.Kind == mir.TypeTuple:
		return !slices.ContainsFunc(element.Elems, func(t *mir.Type) bool { return !l.isInhabited(t) })
	case element.Kind == mir.TypeNever || slices.Contains(emptyCoreEnums, l.coreName(element)):
		return false
	case coreEnums[l.coreName(element)] != nil || l.layout(element).Kind == rustc.Enum:
		return len(l.inhabitedVariants(element)) > 0
	default:
		return l.allInhabited(element, l.layout(element).Fields)
	}
}

var emptyCoreEnums = []string{"convert::Infallible", "ops::try_trait::NeverShortCircuitResidual"}

func (l *lowering) allInhabited(of *mir.Type, fields []rustc.Field) bool {
	return !slices.ContainsFunc(fields, func(f rustc.Field) bool { return !l.isInhabited(l.fieldType(of, f)) })
}

// payloadArguments says which type argument a variant of core's enums holds.
var payloadArguments = map[string]int{"Some": 0, "Ok": 0, "Err": 1, "Break": 0, "Continue": 1}

func (l *lowering) inhabitedVariants(t *mir.Type) []rustc.Variant {
	return slices.DeleteFunc(slices.Clone(l.variants(t)), func(v rustc.Variant) bool {
		if index, ok := payloadArguments[v.Name]; ok && coreEnums[l.coreName(t)] != nil {
			return index < len(t.Args()) && !l.isInhabited(t.Args()[index])
		}
		return !l.allInhabited(t, v.Fields)
	})
}
