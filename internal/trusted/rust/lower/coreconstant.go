package lower

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// isCoreConstant tells the constants of core from its unit structs and variants, which have small letters.
func isCoreConstant(path *mir.Path) bool {
	name := path.Last().Name
	return strings.HasPrefix(cmp.Or(path.Trait, path).Name(), "core::") && name == strings.ToUpper(name)
}

// coreConstant knows those constants of core, whose bodies no dump holds, that are common or private. t may be nil.
func (l *lowering) coreConstant(path *mir.Path, t *mir.Type) (values.Value, bool) {
	name, segments := path.Last().Name, path.Segments
	switch {
	case !l.CoreIsReal:
		return values.Unit, false
	case path.Trait != nil && path.Trait.Name() == "core::mem::SizedTypeProperties":
		return l.sizeConstant(path.Self, name)
	case path.Trait != nil && path.Trait.Name() == "core::iter::TrustedRandomAccessNoCoerce" && name == "MAY_HAVE_SIDE_EFFECT":
		return l.Scalar(types.Bool, term.Truth(l.mayHaveSideEffect(path.Self))), true
	case strings.HasPrefix(name, "promoted[") && t != nil && t.Kind == mir.TypeRef && l.isCorePromoted(path):
		return l.corePromoted(path, t), true
	case path.Self != nil || segments[0].Name != "core" || len(segments) < 3:
		return values.Unit, false
	case path.Name() == "core::mem::needs_drop::{constant#0}" && len(types.ParentOf(path).Last().Args) > 0:
		return l.Scalar(types.Bool, term.Truth(l.NeedsDrop(types.ParentOf(path).Last().Args[0]))), true
	case name == "{constant#0}" && len(segments) == 5 && segments[1].Name == "slice" && segments[3].Name == "align_to_offsets":
		from, _ := l.SizeOf(segments[2].ImplSelf)
		to, _ := l.SizeOf(segments[3].Args[0])
		return l.Scalar(types.Usize, term.Const(new(big.Int).GCD(nil, nil, big.NewInt(int64(from)), big.NewInt(int64(to))))), true
	case strings.HasPrefix(name, "{constant#") && t != nil && t.IsUnit():
		return values.Unit, true
	case strings.HasPrefix(name, "{constant#") && t != nil && l.CoreName(t) == "mem::MaybeUninit" && segments[1].Name == "array":
		return l.Uninitialised(t), true
	}
	owner := segments[len(segments)-2].ImplSelf
	if owner == nil {
		owner = mir.Primitive(segments[1].Name)
	}
	switch {
	case owner == nil:
		return values.Unit, false
	case owner.Kind == mir.TypeInt:
		return l.operators.IntegerLimit(owner, name)
	case types.IsF16(owner):
		return l.operators.F16Limit(owner, name)
	case owner.Kind == mir.TypeFloat:
		return l.operators.FloatLimit(owner, name)
	default:
		return values.Unit, false
	}
}

// mayHaveSideEffect says whether Zip must take the items of an iterator that it skips.
func (l *lowering) mayHaveSideEffect(iterator *mir.Type) bool {
	switch name := l.CoreName(iterator); name {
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
	_, err := l.Crate.Resolve(l.Ctx, path)
	return err != nil && l.Crate.InSysroot(l.Site.Span)
}

// searchOutcomes are what Iterator's `any` and `all` compare the result of their fold with.
var searchOutcomes = map[string]string{"any": "Break", "all": "Continue"}

// corePromoted is a reference to a constant of core. Only those above, and an empty array, are known.
func (l *lowering) corePromoted(path *mir.Path, t *mir.Type) values.Value {
	if outcome := searchOutcomes[path.Segments[0].Name]; outcome != "" && len(path.Segments) == 2 &&
		path.Trait != nil && path.Trait.Name() == "core::iter::Iterator" && l.CoreName(t.Elem) == "ops::ControlFlow" {
		return l.remember(path.String(), func() values.Value {
			return l.pointerToConstant(path.String(), l.Variant(t.Elem, outcome, values.Unit))
		})
	}
	if t.Elem.Kind == mir.TypeArray && l.Length(t.Elem) == 0 {
		_, align := l.SizeOf(t.Elem)
		return values.WithoutProvenance(term.Int(align)).Value(t)
	}
	return l.OpaquePointer("a constant of core, whose value rustc does not print,").Value(t)
}

func (l *lowering) sizeConstant(t *mir.Type, name string) (values.Value, bool) {
	if name == "IS_ZST" {
		return l.Scalar(types.Bool, term.Truth(l.IsZeroSized(t))), true
	}
	size, align := l.SizeOf(t)
	switch {
	case name == "SIZE":
		return l.Scalar(types.Usize, term.Int(size)), true
	case name == "ALIGN":
		return l.Scalar(types.Usize, term.Int(align)), true
	case name == "MAX_SLICE_LEN" && size == 0:
		return l.Scalar(types.Usize, term.Greatest(term.U64)), true
	case name == "MAX_SLICE_LEN":
		return l.Scalar(types.Usize, term.Div(term.Greatest(term.I64), term.Int(size))), true
	default:
		return values.Unit, false
	}
}
