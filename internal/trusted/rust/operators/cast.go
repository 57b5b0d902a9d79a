package operators

import (
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

func (ops *Operators) Cast(kind string, v values.Value, t *mir.Type) values.Value {
	if strings.Contains(kind, "Float") && (types.IsF16(v.Type) || types.IsF16(t)) {
		return ops.f16Cast(kind, v, t)
	}
	switch kind {
	case "IntToInt":
		ops.checkBackwardCount(v, t)
		return ops.Scalar(t, ops.Bits(v))
	case "IntToFloat":
		return ops.Scalar(t, term.Float(term.FFromInteger, ops.Format(t), ops.Bits(v)))
	case "FloatToInt":
		return ops.castToInteger(v, t)
	case "FloatToFloat":
		if ops.Format(v.Type) == ops.Format(t) {
			return v
		}
		return ops.Scalar(t, term.Float(term.FConvert, ops.Format(t), ops.Bits(v)))
	case "PtrToPtr", "FnPtrToPtr", "MutToConstPointer", "ArrayToPointer", "UnsafeFnPointer":
		if ops.NoteCast(v, v.Type, t); !types.IsUnsized(t.Elem) {
			v = v.Without(values.LengthPath)
		}
		return values.Value{Type: t, Columns: v.Columns}
	case "Subtype":
		return values.Value{Type: t, Columns: v.Columns}
	case "Unsize":
		return ops.unsize(v, t)
	case "ReifyFnPointer", "ClosureFnPointer":
		if v.Type.Path != nil {
			return values.Pointer{Allocation: ops.TargetNumber(values.Target{Function: v.Type.Path, Stripped: types.Stripped{Element: t}}), Offset: term.Zero, Access: values.ReadOnly}.Value(t)
		}
	case "PointerExposeProvenance":
		return ops.Scalar(t, ops.Expose(ops.PointerOf(v)))
	case "PointerWithExposedProvenance":
		return ops.FromExposed(ops.Wrap(term.U64, ops.Bits(v))).Value(t)
	case "Transmute":
		return ops.Transmute(v, t)
	}
	ops.Unsupported("the cast of `%s` to `%s`", v.Type, t)
	return values.Unit
}

func (ops *Operators) unsize(v values.Value, t *mir.Type) values.Value {
	from, to := ops.Strip(v.Type).Element, ops.Strip(t).Element
	if !types.IsPointer(from) || !types.IsPointer(to) {
		ops.Unsupported("the conversion of `%s` to `%s`", v.Type, t)
	}
	if to.Elem.Kind == mir.TypeDyn {
		return ops.OpaquePointer("a trait object").Value(t)
	}
	sized := from.Elem
	for types.IsUnsized(to.Elem) && len(sized.Args()) > 0 {
		sized = sized.Args()[0]
	}
	if sized.Kind != mir.TypeArray {
		ops.Unsupported("the conversion of `%s` to `%s`", v.Type, t)
	}
	p := ops.PointerOf(v)
	p.Length = term.Int(ops.Length(sized))
	return p.Value(t)
}

var subtraction = regexp.MustCompile(`^(byte_)?sub$`)

// checkBackwardCount requires that the count of a pointer's `sub` fits an isize, to which core
// casts it unchecked. One that has wrapped below zero would move the pointer forwards.
func (ops *Operators) checkBackwardCount(count values.Value, t *mir.Type) {
	if count.Type.String() != "usize" || t.String() != "isize" {
		return
	}
	if calls := ops.CoreCalls(subtraction); calls != nil && strings.HasPrefix(calls[0].Name(), "core::ptr::") {
		ops.Defined(term.Fits(term.I64, ops.Bits(count)), "moves a pointer back by more than isize::MAX bytes")
	}
}
