package lower

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// mathConstants are those of core::f32::consts and core::f64::consts.
var mathConstants = map[string]float64{
	"PI": math.Pi, "TAU": 2 * math.Pi, "E": math.E, "SQRT_2": math.Sqrt2, "FRAC_1_SQRT_2": 1 / math.Sqrt2,
	"FRAC_PI_2": math.Pi / 2, "FRAC_PI_3": math.Pi / 3, "FRAC_PI_4": math.Pi / 4, "FRAC_PI_6": math.Pi / 6, "FRAC_PI_8": math.Pi / 8,
	"FRAC_1_PI": 1 / math.Pi, "FRAC_2_PI": 2 / math.Pi, "FRAC_2_SQRT_PI": 2 / math.SqrtPi,
	"LN_2": math.Ln2, "LN_10": math.Ln10, "LOG2_E": math.Log2E, "LOG10_E": math.Log10E,
	"LOG2_10": math.Ln10 / math.Ln2, "LOG10_2": math.Ln2 / math.Ln10,
}

// isCoreConstant tells the constants of core from its unit structs and variants, which have small letters.
func isCoreConstant(path *mir.Path) bool {
	name := path.Last().Name
	return strings.HasPrefix(cmp.Or(path.Trait, path).Name(), "core::") && name == strings.ToUpper(name)
}

// coreConstant knows those constants of core, whose bodies no dump holds, that are common or private. t may be nil.
func (l *lowering) coreConstant(path *mir.Path, t *mir.Type) (value, bool) {
	name, segments := path.Last().Name, path.Segments
	switch {
	case !l.coreIsReal:
		return unit, false
	case path.Trait != nil && path.Trait.Name() == "core::mem::SizedTypeProperties":
		return l.sizeConstant(path.Self, name)
	case path.Trait != nil && path.Trait.Name() == "core::iter::TrustedRandomAccessNoCoerce" && name == "MAY_HAVE_SIDE_EFFECT":
		return l.scalar(boolType, term.Truth(l.mayHaveSideEffect(path.Self))), true
	case strings.HasPrefix(name, "promoted[") && t != nil && t.Kind == mir.TypeRef && l.isCorePromoted(path):
		return l.corePromoted(path, t), true
	case path.Self != nil || segments[0].Name != "core" || len(segments) < 3:
		return unit, false
	case path.Name() == "core::mem::needs_drop::{constant#0}":
		return l.typeIntrinsic("needs_drop", invocation{path: parentOf(path)})
	case name == "{constant#0}" && len(segments) == 5 && segments[1].Name == "slice" && segments[3].Name == "align_to_offsets":
		from, _ := l.sizeOf(segments[2].ImplSelf)
		to, _ := l.sizeOf(segments[3].Args[0])
		return l.scalar(usizeType, term.Const(new(big.Int).GCD(nil, nil, big.NewInt(int64(from)), big.NewInt(int64(to))))), true
	case strings.HasPrefix(name, "{constant#") && t != nil && t.IsUnit():
		return unit, true
	case strings.HasPrefix(name, "{constant#") && t != nil && l.coreName(t) == "mem::MaybeUninit" && segments[1].Name == "array":
		return l.uninitialised(t), true
	}
	owner := segments[len(segments)-2].ImplSelf
	if owner == nil {
		owner = mir.Primitive(segments[1].Name)
	}
	switch {
	case owner == nil:
		return unit, false
	case owner.Kind == mir.TypeInt:
		return l.integerLimit(owner, name)
	case isF16(owner):
		return l.f16Limit(owner, name)
	case owner.Kind == mir.TypeFloat:
		return l.floatLimit(owner, name)
	default:
		return unit, false
	}
}

// mayHaveSideEffect says whether Zip must take the items of an iterator that it skips.
func (l *lowering) mayHaveSideEffect(iterator *mir.Type) bool {
	switch name := l.coreName(iterator); name {
	case "iter::Map", "iter::Cloned":
		return true
	case "iter::Zip", "iter::Copied", "iter::Enumerate", "iter::Skip", "iter::Fuse":
		return slices.ContainsFunc(iterator.Args(), l.mayHaveSideEffect)
	default:
		if name != "ops::Range" && name != "array::IntoIter" && !strings.HasPrefix(name, "slice::") {
			l.Unsupported("zipping a `%s`", iterator)
		}
		return false
	}
}

func (l *lowering) isCorePromoted(path *mir.Path) bool {
	_, err := l.crate.Resolve(l.ctx, path)
	return err != nil && l.crate.InSysroot(l.site.Span)
}

// searchOutcomes are what Iterator's `any` and `all` compare the result of their fold with.
var searchOutcomes = map[string]string{"any": "Break", "all": "Continue"}

// corePromoted is a reference to a constant of core. Only those above, and an empty array, are known.
func (l *lowering) corePromoted(path *mir.Path, t *mir.Type) value {
	if outcome := searchOutcomes[path.Segments[0].Name]; outcome != "" && len(path.Segments) == 2 &&
		path.Trait != nil && path.Trait.Name() == "core::iter::Iterator" && l.coreName(t.Elem) == "ops::ControlFlow" {
		return l.remember(path.String(), func() value { return l.pointerToConstant(path.String(), l.variant(t.Elem, outcome, unit)) })
	}
	if t.Elem.Kind == mir.TypeArray && l.length(t.Elem) == 0 {
		_, align := l.sizeOf(t.Elem)
		return withoutProvenance(term.Int(align)).value(t)
	}
	return l.opaquePointer("a constant of core, whose value rustc does not print,").value(t)
}

func (l *lowering) sizeConstant(t *mir.Type, name string) (value, bool) {
	if name == "IS_ZST" {
		return l.scalar(boolType, term.Truth(l.isZeroSized(t))), true
	}
	size, align := l.sizeOf(t)
	switch {
	case name == "SIZE":
		return l.scalar(usizeType, term.Int(size)), true
	case name == "ALIGN":
		return l.scalar(usizeType, term.Int(align)), true
	case name == "MAX_SLICE_LEN" && size == 0:
		return l.scalar(usizeType, term.Greatest(term.U64)), true
	case name == "MAX_SLICE_LEN":
		return l.scalar(usizeType, term.Div(term.Greatest(term.I64), term.Int(size))), true
	default:
		return unit, false
	}
}

// isZeroSized needs no layout for a tuple.
func (l *lowering) isZeroSized(t *mir.Type) bool {
	parts := l.strip(t)
	if parts.element.Kind == mir.TypeTuple {
		return parts.count == 0 || !slices.ContainsFunc(parts.element.Elems, func(t *mir.Type) bool { return !l.isZeroSized(t) })
	}
	size, _ := l.sizeOf(t)
	return size == 0
}

func (l *lowering) integerLimit(t *mir.Type, name string) (value, bool) {
	switch ty := l.scalarType(t); name {
	case "MIN":
		return l.scalar(t, term.Const(ty.Min())), true
	case "MAX":
		return l.scalar(t, term.Greatest(ty)), true
	case "BITS":
		return l.scalar(u32Type, term.Int(t.Bits)), true
	default:
		return unit, false
	}
}

func (l *lowering) floatLimit(t *mir.Type, name string) (value, bool) {
	f, fraction := l.format(t), map[int]int{32: 23, 64: 52}[t.Bits]
	encode := func(x float64) *term.Term { return term.Const(f.Encode(x)) }
	infinity, least := encode(math.Inf(1)), term.Const(new(big.Int).Lsh(big.NewInt(1), uint(fraction)))
	if x, ok := mathConstants[name]; ok {
		return l.scalar(t, encode(x)), true
	}
	floats := map[string]*term.Term{
		"INFINITY": infinity, "NEG_INFINITY": term.NegateFloat(f, infinity), "NAN": term.Add(infinity, term.Div(least, term.Int(2))),
		"MAX": term.Sub(infinity, term.One), "MIN": term.NegateFloat(f, term.Sub(infinity, term.One)),
		"MIN_POSITIVE": least, "EPSILON": encode(math.Ldexp(1, -fraction)),
	}
	masks := map[string]*term.Term{
		"SIGN_MASK": term.SignBit(f), "EXP_MASK": infinity, "MAN_MASK": term.Sub(least, term.One),
		"EXPONENT_MASK": infinity, "MANTISSA_MASK": term.Sub(least, term.One),
		"TINY_BITS": term.One, "NEG_TINY_BITS": term.Add(term.SignBit(f), term.One),
	}
	switch {
	case floats[name] != nil:
		return l.scalar(t, floats[name]), true
	case masks[name] != nil:
		return l.scalar(unsignedType(t.Bits), masks[name]), true
	case name == "MANTISSA_DIGITS":
		return l.scalar(u32Type, term.Int(fraction+1)), true
	default:
		return unit, false
	}
}
