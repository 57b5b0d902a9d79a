package types

import (
	"cmp"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// CoreName returns the path of a type of core without "core::", and "" for any other type.
func (tc *Context) CoreName(t *mir.Type) string {
	name, ok := strings.CutPrefix(t.Name(), "core::")
	if !ok {
		return ""
	}
	if !tc.CoreIsReal {
		tc.Unsupported("the type `%s`, in a crate that has its own `core`,", t)
	}
	if name == "collections::Bound" { // as rustc prints it in a crate that links std
		return "ops::Bound"
	}
	return name
}

// Unwrap returns what a transparent wrapper holds, and nil for any other type.
func (tc *Context) Unwrap(t *mir.Type) *mir.Type {
	if t.Kind == mir.TypePattern {
		return t.Elem
	}
	switch name := tc.CoreName(t); name {
	case "":
		return tc.oxideWrapped(t)
	case "mem::MaybeUninit", "mem::ManuallyDrop", "mem::MaybeDangling", "cell::UnsafeCell", "cell::SyncUnsafeCell",
		"cell::Cell", "num::NonZero", "sync::atomic::Atomic":
		return t.Args()[0]
	case "ptr::NonNull", "sync::atomic::AtomicPtr":
		return mir.PtrTo(t.Args()[0], false)
	case "ffi::CStr":
		return mir.SliceOf(U8)
	case "sync::atomic::AtomicBool":
		return U8
	case "num::niche_types::UsizeNoHighBit":
		return Usize
	default:
		inner := strings.TrimPrefix(name, "sync::atomic::Atomic")
		inner = strings.TrimSuffix(strings.TrimPrefix(inner, "num::niche_types::NonZero"), "Inner")
		return mir.Primitive(strings.ToLower(inner))
	}
}

// IsCell reports whether a type is an UnsafeCell, or a wrapper or an array of them.
func (tc *Context) IsCell(t *mir.Type) bool {
	for t != nil {
		name := tc.CoreName(t)
		if tc.IsSharedArray(t) || name == "cell::UnsafeCell" || name == "cell::SyncUnsafeCell" || name == "cell::Cell" || strings.HasPrefix(name, "sync::atomic::Atomic") {
			return true
		}
		if t.Kind == mir.TypeArray || t.Kind == mir.TypeSlice {
			t = t.Elem
		} else {
			t = tc.Unwrap(t)
		}
	}
	return false
}

// Stripped is a type without its arrays and transparent wrappers: count times element.
type Stripped struct {
	Element     *mir.Type
	Count       int
	MaybeUninit bool
	// Leaf is the element, or the outermost wrapper that rules out some of its values, such as a NonZero.
	Leaf *mir.Type
}

// Strip takes a type apart. A slice counts as one of its elements.
func (tc *Context) Strip(t *mir.Type) Stripped {
	result := Stripped{Count: 1}
	for t != nil {
		result.Element = t
		name := tc.CoreName(t)
		result.MaybeUninit = result.MaybeUninit || name == "mem::MaybeUninit"
		if result.Leaf == nil && (t.Kind == mir.TypePattern || name == "ptr::NonNull" || name == "num::NonZero" || strings.HasPrefix(name, "num::niche_types::")) {
			result.Leaf = t
		}
		switch t.Kind {
		case mir.TypeArray:
			result.Count, t = tc.Product(result.Count, tc.Length(t)), t.Elem
		case mir.TypeSlice:
			t = t.Elem
		default:
			t = tc.Unwrap(t)
		}
	}
	result.Leaf = cmp.Or(result.Leaf, result.Element)
	return result
}

// PolymorphicIter is the one struct of core whose last field can be a slice. It is never in memory.
const PolymorphicIter = "core::array::iter::iter_inner::PolymorphicIter"

const cString = "core::ffi::CStr"

// IsUnsized reports whether a pointer to the type carries a length.
func IsUnsized(t *mir.Type) bool {
	switch t.Name() {
	case PolymorphicIter, "core::cell::UnsafeCell", "core::cell::SyncUnsafeCell", "core::cell::Cell",
		"core::mem::ManuallyDrop", "core::mem::MaybeDangling":
		return IsUnsized(t.Args()[0])
	}
	return t.Kind == mir.TypeSlice || t.Kind == mir.TypeStr || t.Name() == cString
}

// SliceElement is what the length of a pointer to an unsized type counts.
func SliceElement(t *mir.Type) *mir.Type {
	switch {
	case t.Kind == mir.TypeStr || t.Name() == cString:
		return U8
	case t.Kind == mir.TypeSlice:
		return t.Elem
	default:
		return SliceElement(t.Args()[0])
	}
}

func (tc *Context) WrapsArray(t *mir.Type) bool {
	for ; t != nil; t = tc.Unwrap(t) {
		if t.Kind == mir.TypeArray {
			return true
		}
	}
	return false
}
