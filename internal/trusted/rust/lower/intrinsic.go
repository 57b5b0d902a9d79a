package lower

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

var (
	// floatWidth ends the name of an intrinsic that is not generic, as fewer are with each release of Rust.
	floatWidth      = regexp.MustCompile(`_?f(16|32|64)$`)
	laterFloatNames = map[string]string{"minimum_number_nsz": "minnum", "maximum_number_nsz": "maxnum"}
	// messagePart matches the functions that only pack up the message of a panic.
	messagePart        = regexp.MustCompile(`^fmt::(Arguments|rt::Argument)::(new|from_str)\w*$`)
	algebraicIntrinsic = regexp.MustCompile(`^f(add|sub|mul|div|rem)_(algebraic|fast)$`)

	// operatorIntrinsics are MIR's operators under the names that they have before rustc lowers them.
	operatorIntrinsics = map[string]string{
		"wrapping_add": "Add", "wrapping_sub": "Sub", "wrapping_mul": "Mul", "three_way_compare": "Cmp", "offset": "Offset",
		"unchecked_add": "AddUnchecked", "unchecked_sub": "SubUnchecked", "unchecked_mul": "MulUnchecked",
		"unchecked_div": "Div", "unchecked_rem": "Rem", "unchecked_shl": "ShlUnchecked", "unchecked_shr": "ShrUnchecked",
		"add_with_overflow": "AddWithOverflow", "sub_with_overflow": "SubWithOverflow", "mul_with_overflow": "MulWithOverflow",
	}
)

// coreCall lowers a function of core that has no body, and reports whether it knows the name.
func (l *lowering) coreCall(name string, c invocation) (value, bool) {
	if function, ok := strings.CutPrefix(name, "core_arch::nvptx::"); ok && nvptxSymbols[function] != "" {
		return l.foreignCall(nvptxSymbols[function], c), true
	}
	if name == "arch::nvptx::vprintf" || name == "core_arch::nvptx::vprintf" {
		return l.print(nil, c), true
	}
	// The backend of cuda-oxide turns std's calls of the C library into calls of libdevice.
	if match := cLibraryCall.FindStringSubmatch(name); match != nil && l.crate.Dialect == rustc.CUDAOxide {
		return l.foreignCall(libdevicePrefix+match[1], c), true
	}
	if messagePart.MatchString(name) {
		return value{typ: c.result}, true
	}
	name, isIntrinsic := strings.CutPrefix(name, "intrinsics::")
	if name == "mem::size_of" || name == "mem::align_of" {
		name, isIntrinsic = strings.TrimPrefix(name, "mem::"), true
	}
	if !isIntrinsic {
		return unit, false
	}
	for _, family := range []func(string, invocation) (value, bool){
		l.atomicIntrinsic, l.integerIntrinsic, l.floatIntrinsic, l.pointerIntrinsic, l.typeIntrinsic, l.hintIntrinsic,
	} {
		if result, ok := family(name, c); ok {
			return result, true
		}
	}
	return unit, false
}

func (l *lowering) allBits(values []value) []*term.Term {
	all := make([]*term.Term, len(values))
	for i, v := range values {
		all[i] = l.bits(v)
	}
	return all
}

func (l *lowering) integerIntrinsic(name string, c invocation) (value, bool) {
	if op, ok := operatorIntrinsics[name]; ok && len(c.args) == 2 {
		return l.binary(op, c.args[0], c.args[1], c.result), true
	}
	if len(c.args) == 0 || slices.ContainsFunc(c.args, func(v value) bool { return v.typ.Kind != mir.TypeInt }) {
		return unit, false
	}
	ty, args := l.scalarType(c.args[0].typ), l.allBits(c.args)
	if name == "carrying_mul_add" && len(args) == 4 {
		exact := term.Add(term.Add(term.Mul(args[0], args[1]), args[2]), args[3])
		return tuple(l.scalar(c.result.Elems[0], exact), l.scalar(c.result.Elems[1], term.Div(exact, term.Const(ty.Count())))), true
	}
	result := l.bitFunction(name, ty, args[0])
	if len(args) == 2 {
		result = l.integerFunction(name, ty, args[0], args[1])
	}
	if result == nil {
		return unit, false
	}
	return l.scalar(c.result, result), true
}

// bitFunction applies an intrinsic to one integer. It returns nil for a name that it does not know.
func (l *lowering) bitFunction(name string, ty term.Type, a *term.Term) *term.Term {
	name, nonzero := strings.CutSuffix(name, "_nonzero")
	if nonzero {
		l.Defined(term.NotEqual(a, term.Zero), "counts the zeroes of a number that must not be zero")
	}
	switch a = l.unsigned(ty, a); name {
	case "ctpop":
		return term.CountOnes(a)
	case "ctlz":
		return term.LeadingZeros(ty.Bits(), a)
	case "cttz":
		return trailingZeros(ty.Bits(), a)
	case "bswap":
		return term.Reversed(ty.Bits(), 8, a)
	case "bitreverse":
		return term.Reversed(ty.Bits(), 1, a)
	default:
		return nil
	}
}

// integerFunction applies an intrinsic to two integers. It returns nil for a name that it does not know.
func (l *lowering) integerFunction(name string, ty term.Type, a, b *term.Term) *term.Term {
	switch name {
	case "integer_min":
		return term.Min(a, b)
	case "integer_max":
		return term.Max(a, b)
	case "saturating_add":
		return l.saturating("Add", ty, a, b)
	case "saturating_sub":
		return l.saturating("Sub", ty, a, b)
	case "rotate_left":
		return rotatedLeft(ty.Bits(), l.unsigned(ty, a), b)
	case "rotate_right":
		return rotatedLeft(ty.Bits(), l.unsigned(ty, a), term.Sub(term.Zero, b))
	case "exact_div":
		l.requireDivisible(ty, a, b)
		l.Defined(term.Equal(term.Rem(a, b), term.Zero), "leaves a remainder in an exact division")
		return term.Quot(a, b)
	case "disjoint_bitor":
		l.Defined(term.Equal(term.BitAnd(a, b), term.Zero), "joins bits that must not overlap")
		return term.BitOr(a, b)
	default:
		return nil
	}
}

func (l *lowering) floatIntrinsic(name string, c invocation) (value, bool) {
	if len(c.args) == 0 || c.args[0].typ.Kind != mir.TypeFloat {
		return unit, false
	}
	if isF16(c.args[0].typ) {
		name = floatWidth.ReplaceAllString(name, "")
		return l.f16Function(cmp.Or(laterFloatNames[name], name), c)
	}
	var result *term.Term
	if match := algebraicIntrinsic.FindStringSubmatch(name); match != nil {
		result = l.looseOperation(match[1], match[2] == "fast", l.format(c.result), l.allBits(c.args))
	} else if name == "float_to_int_unchecked" {
		f, a := l.format(c.args[0].typ), l.bits(c.args[0])
		result = term.Float(term.FToInteger, f, a)
		l.Defined(term.And(term.Not(term.IsNaN(f, a)), term.Fits(l.scalarType(c.result), result)), "converts a float that is out of range")
	} else {
		name = floatWidth.ReplaceAllString(name, "")
		result = l.floatFunction(cmp.Or(laterFloatNames[name], name), l.format(c.args[0].typ), l.allBits(c.args))
	}
	if result == nil {
		return unit, false
	}
	return l.scalar(c.result, result), true
}

// looseOperation is float arithmetic that the compiler may reorder, so its result is open.
func (l *lowering) looseOperation(name string, needsFinite bool, f term.Format, args []*term.Term) *term.Term {
	if needsFinite {
		l.Unsupported("the intrinsic `f%s_fast`", name)
	}
	return l.AnyValue(f.Type(), name, args...)
}

// typeIntrinsic lowers the intrinsics that ask about their first generic argument.
func (l *lowering) typeIntrinsic(name string, c invocation) (value, bool) {
	types := c.path.Last().Args
	if len(types) == 0 {
		return unit, false
	}
	switch t := types[0]; name {
	case "size_of", "size_of_val":
		size, _ := l.sizeOf(t)
		if isUnsized(t) && len(c.args) == 1 {
			return l.scalar(usizeType, term.Mul(term.Int(size), l.part(c.args[0], lengthPath))), true
		}
		return l.scalar(usizeType, term.Int(size)), true
	case "align_of", "align_of_val":
		_, align := l.sizeOf(t)
		return l.scalar(usizeType, term.Int(align)), true
	case "offset_of":
		return l.offsetOf(t, l.allBits(c.args))
	case "needs_drop":
		glue, err := l.crate.DropGlue(l.ctx, t)
		l.check(err)
		return l.scalar(boolType, term.Truth(glue != nil)), true
	case "transmute", "transmute_unchecked":
		return l.transmute(c.args[0], c.result), true
	case "assert_inhabited":
		// An uninhabited type would panic here, in code that is undefined to go on with.
		return unit, l.isInhabited(t)
	case "assert_zero_valid":
		element := l.strip(t).element
		return unit, element.Kind == mir.TypePtr || l.storedValidity(t, 0, func(int, term.Type) *term.Term { return term.Zero }).IsTrue()
	default:
		return unit, false
	}
}

func (l *lowering) offsetOf(t *mir.Type, indices []*term.Term) (value, bool) {
	if l.isUnion(t) {
		return unit, false
	}
	fields := l.layout(t).Fields
	if field, ok := indices[len(indices)-1].Small(); ok && field < len(fields) {
		return l.scalar(usizeType, term.Int(int(fields[field].Offset))), true
	}
	return unit, false
}

// hintIntrinsic lowers the intrinsics that speak to the compiler.
func (l *lowering) hintIntrinsic(name string, c invocation) (value, bool) {
	switch name {
	case "cold_path", "forget", "prefetch_read_data", "prefetch_write_data":
		return unit, true
	case "likely", "unlikely", "black_box":
		return c.args[0], true
	case "is_val_statically_known":
		// Code must mean the same for either answer.
		return l.scalar(boolType, term.Zero), true
	case "ub_checks":
		return l.runtimeCheck("UbChecks"), true
	case "overflow_checks":
		return l.runtimeCheck("OverflowChecks"), true
	case "assume":
		l.Defined(l.bits(c.args[0]), "breaks an assumption that unsafe code makes")
		return unit, true
	case "unreachable":
		return unit, true
	case "caller_location":
		return l.opaquePointer("a place in the source").value(c.result), true
	case "select_unpredictable":
		return l.either(l.bits(c.args[0]), func() value { return c.args[1] }, func() value { return c.args[2] }), true
	default:
		return unit, false
	}
}
