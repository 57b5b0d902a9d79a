package primitives

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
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
func (lib *Library) coreCall(name string, c Invocation) (values.Value, bool) {
	if function, ok := strings.CutPrefix(name, "core_arch::nvptx::"); ok && nvptxSymbols[function] != "" {
		return lib.foreignCall(nvptxSymbols[function], c), true
	}
	if name == "arch::nvptx::vprintf" || name == "core_arch::nvptx::vprintf" {
		return lib.print(nil, c), true
	}
	// The backend of cuda-oxide turns std's calls of the C library into calls of libdevice.
	if match := cLibraryCall.FindStringSubmatch(name); match != nil && lib.Crate.Dialect == rustc.CUDAOxide {
		return lib.foreignCall(libdevicePrefix+match[1], c), true
	}
	if messagePart.MatchString(name) {
		return values.Value{Type: c.Result}, true
	}
	name, isIntrinsic := strings.CutPrefix(name, "intrinsics::")
	if name == "mem::size_of" || name == "mem::align_of" {
		name, isIntrinsic = strings.TrimPrefix(name, "mem::"), true
	}
	if !isIntrinsic {
		return values.Unit, false
	}
	for _, family := range []func(string, Invocation) (values.Value, bool){
		lib.atomicIntrinsic, lib.integerIntrinsic, lib.floatIntrinsic, lib.pointerIntrinsic, lib.typeIntrinsic, lib.hintIntrinsic,
	} {
		if result, ok := family(name, c); ok {
			return result, true
		}
	}
	return values.Unit, false
}

func (lib *Library) integerIntrinsic(name string, c Invocation) (values.Value, bool) {
	if op, ok := operatorIntrinsics[name]; ok && len(c.Args) == 2 {
		return lib.operators.Binary(op, c.Args[0], c.Args[1], c.Result), true
	}
	if len(c.Args) == 0 || slices.ContainsFunc(c.Args, func(v values.Value) bool { return v.Type.Kind != mir.TypeInt }) {
		return values.Unit, false
	}
	ty, args := lib.ScalarType(c.Args[0].Type), lib.AllBits(c.Args)
	if name == "carrying_mul_add" && len(args) == 4 {
		exact := term.Add(term.Add(term.Mul(args[0], args[1]), args[2]), args[3])
		return values.Tuple(lib.Scalar(c.Result.Elems[0], exact), lib.Scalar(c.Result.Elems[1], term.Div(exact, term.Const(ty.Count())))), true
	}
	result := lib.operators.BitFunction(name, ty, args[0])
	if len(args) == 2 {
		result = lib.operators.IntegerFunction(name, ty, args[0], args[1])
	}
	if result == nil {
		return values.Unit, false
	}
	return lib.Scalar(c.Result, result), true
}

func (lib *Library) floatIntrinsic(name string, c Invocation) (values.Value, bool) {
	if len(c.Args) == 0 || c.Args[0].Type.Kind != mir.TypeFloat {
		return values.Unit, false
	}
	if types.IsF16(c.Args[0].Type) {
		name = floatWidth.ReplaceAllString(name, "")
		return lib.operators.F16Function(cmp.Or(laterFloatNames[name], name), c.Args, c.Result)
	}
	var result *term.Term
	if match := algebraicIntrinsic.FindStringSubmatch(name); match != nil {
		result = lib.looseOperation(match[1], match[2] == "fast", lib.Format(c.Result), lib.AllBits(c.Args))
	} else if name == "float_to_int_unchecked" {
		f, a := lib.Format(c.Args[0].Type), lib.Bits(c.Args[0])
		result = term.Float(term.FToInteger, f, a)
		lib.Defined(term.And(term.Not(term.IsNaN(f, a)), term.Fits(lib.ScalarType(c.Result), result)), "converts a float that is out of range")
	} else {
		name = floatWidth.ReplaceAllString(name, "")
		result = lib.operators.FloatFunction(cmp.Or(laterFloatNames[name], name), lib.Format(c.Args[0].Type), lib.AllBits(c.Args))
	}
	if result == nil {
		return values.Unit, false
	}
	return lib.Scalar(c.Result, result), true
}

// looseOperation is float arithmetic that the compiler may reorder, so its result is open.
func (lib *Library) looseOperation(name string, needsFinite bool, f term.Format, args []*term.Term) *term.Term {
	if needsFinite {
		lib.Unsupported("the intrinsic `f%s_fast`", name)
	}
	return lib.AnyValue(f.Type(), name, args...)
}

// typeIntrinsic lowers the intrinsics that ask about their first generic argument.
func (lib *Library) typeIntrinsic(name string, c Invocation) (values.Value, bool) {
	generics := c.Path.Last().Args
	if len(generics) == 0 {
		return values.Unit, false
	}
	switch t := generics[0]; name {
	case "size_of", "size_of_val":
		size, _ := lib.SizeOf(t)
		if types.IsUnsized(t) && len(c.Args) == 1 {
			return lib.Scalar(types.Usize, term.Mul(term.Int(size), lib.Part(c.Args[0], values.LengthPath))), true
		}
		return lib.Scalar(types.Usize, term.Int(size)), true
	case "align_of", "align_of_val":
		_, align := lib.SizeOf(t)
		return lib.Scalar(types.Usize, term.Int(align)), true
	case "offset_of":
		return lib.offsetOf(t, lib.AllBits(c.Args))
	case "needs_drop":
		return lib.Scalar(types.Bool, term.Truth(lib.NeedsDrop(t))), true
	case "transmute", "transmute_unchecked":
		return lib.Transmute(c.Args[0], c.Result), true
	case "assert_inhabited":
		// The compiler may panic here, or leave the check out and go on to make the value.
		lib.Defined(term.Truth(lib.IsInhabited(t)), "makes a value of a type that has none")
		return values.Unit, true
	case "assert_zero_valid":
		element := lib.Strip(t).Element
		return values.Unit, element.Kind == mir.TypePtr || lib.StoredValidity(t, 0, func(int, term.Type) *term.Term { return term.Zero }).IsTrue()
	default:
		return values.Unit, false
	}
}

func (lib *Library) offsetOf(t *mir.Type, indices []*term.Term) (values.Value, bool) {
	if lib.IsUnion(t) {
		return values.Unit, false
	}
	fields := lib.Layout(t).Fields
	if field, ok := indices[len(indices)-1].Small(); ok && field < len(fields) {
		return lib.Scalar(types.Usize, term.Int(int(fields[field].Offset))), true
	}
	return values.Unit, false
}

// hintIntrinsic lowers the intrinsics that speak to the compiler.
func (lib *Library) hintIntrinsic(name string, c Invocation) (values.Value, bool) {
	switch name {
	case "cold_path", "forget", "prefetch_read_data", "prefetch_write_data":
		return values.Unit, true
	case "likely", "unlikely", "black_box":
		return c.Args[0], true
	case "is_val_statically_known":
		// Code must mean the same for either answer.
		return lib.Scalar(types.Bool, term.Zero), true
	case "ub_checks":
		return lib.RuntimeCheck("UbChecks"), true
	case "overflow_checks":
		return lib.RuntimeCheck("OverflowChecks"), true
	case "assume":
		lib.Defined(lib.Bits(c.Args[0]), "breaks an assumption that unsafe code makes")
		return values.Unit, true
	case "unreachable":
		return values.Unit, true
	case "caller_location":
		return lib.OpaquePointer("a place in the source").Value(c.Result), true
	case "select_unpredictable":
		return lib.Either(lib.Bits(c.Args[0]), func() values.Value { return c.Args[1] }, func() values.Value { return c.Args[2] }), true
	default:
		return values.Unit, false
	}
}

// pointerIntrinsic lowers the intrinsics whose first argument is a pointer.
func (lib *Library) pointerIntrinsic(name string, c Invocation) (values.Value, bool) {
	if len(c.Args) == 0 || !types.IsPointer(c.Args[0].Type) {
		return values.Unit, false
	}
	first, pointee := c.Args[0], c.Args[0].Type.Elem
	switch name {
	case "arith_offset":
		return lib.WrappingOffset(lib.PointerOf(first), pointee, lib.Bits(c.Args[1])).Value(c.Result), true
	case "ptr_offset_from", "ptr_offset_from_unsigned":
		distance := lib.Distance(lib.PointerOf(first), lib.PointerOf(c.Args[1]), pointee)
		lib.Defined(term.Or(term.Truth(c.Result.Signed), term.AtMost(term.Zero, distance)), "subtracts a pointer from an earlier one")
		return lib.Scalar(c.Result, distance), true
	case "volatile_load", "read_via_copy":
		return lib.Behind(first, lib.LoadPlace), true
	case "volatile_store", "nontemporal_store", "write_via_move":
		return lib.Behind(first, func(p memory.Place) values.Value { return lib.StorePlace(p, c.Args[1]) }), true
	case "discriminant_value":
		return lib.Behind(first, func(p memory.Place) values.Value { return lib.Scalar(c.Result, lib.DiscriminantAt(p)) }), true
	case "copy", "copy_nonoverlapping":
		lib.CopyElements(first, c.Args[1], lib.Bits(c.Args[2]), name == "copy")
	case "write_bytes":
		lib.Fill(first, lib.Bits(c.Args[1]), lib.Bits(c.Args[2]))
	case "typed_swap_nonoverlapping":
		lib.Swap(first, c.Args[1])
	case "compare_bytes":
		return lib.Scalar(c.Result, lib.CompareBytes(first, c.Args[1], lib.Bits(c.Args[2]))), true
	case "raw_eq":
		return lib.Scalar(types.Bool, lib.EqualBytes(lib.Behind(first, lib.LoadPlace), lib.Behind(c.Args[1], lib.LoadPlace))), true
	default:
		return values.Unit, false
	}
	return values.Unit, true
}
