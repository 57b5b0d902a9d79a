package primitives

import (
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// An unsafe function of core states its precondition as a call of `precondition_check`, under the
// switch UbChecks, and no dump has that body. Most of them go on to an operation that faults by
// itself. For the others the switch is on where the user calls them, and the check is made here.

var (
	// mayNeedCheck matches the names of the functions whose precondition is about more than one pointer's bounds.
	mayNeedCheck = regexp.MustCompile(`unchecked|^swap_nonoverlapping$`)
	// faultsByItself matches those of them whose own operation has the same precondition.
	faultsByItself = regexp.MustCompile(`::(unchecked_(add|sub|mul|neg|sh[lr]|div_exact|exact_div|disjoint_bitor)|(unreachable|assert|from_u32)_unchecked|as_chunks_unchecked(_mut)?)$` +
		`|^core::num::NonZero::|^<usize as .*>::get_unchecked$`)
)

// needsPreconditionCheck gives the value of UbChecks at the statement. Safe functions of core meet
// the preconditions of what they call.
func (lib *Library) needsPreconditionCheck() bool {
	for _, function := range lib.CoreCalls(mayNeedCheck) {
		if name := function.Name(); !strings.HasPrefix(name, "core::ub_checks::") && !strings.HasPrefix(name, "core::intrinsics::") {
			return mayNeedCheck.MatchString(function.Last().Name) && !faultsByItself.MatchString(name)
		}
	}
	return false
}

// checkPrecondition lowers a call of `precondition_check`, and reports whether the call is one.
func (lib *Library) checkPrecondition(c Invocation) bool {
	if c.Path.Last().Name != "precondition_check" || len(c.Path.Segments) < 2 || !lib.Crate.InSysroot(lib.Site.Span) {
		return false
	}
	function := types.ParentOf(c.Path)
	name, count := strings.Replace(function.Last().Name, "_mut", "", 1), len(c.Args)
	number := func(i int) *term.Term { return lib.Bits(c.Args[i]) }
	switch {
	case name == "get_unchecked" && count == 3:
		lib.Defined(term.And(term.AtMost(number(0), number(1)), term.AtMost(number(1), number(2))), "takes a range that leaves its slice, without a check")
	case name == "get_unchecked" && count == 2 && function.Self != nil && function.Self.Kind == mir.TypeInt:
		lib.Defined(term.Less(number(0), number(1)), "indexes past the end of its slice, without a check")
	case name == "split_at_unchecked" && count == 2:
		lib.Defined(term.AtMost(number(0), number(1)), "splits a slice past its end, without a check")
	case name == "swap_unchecked" && count == 3:
		lib.Defined(term.Less(term.Max(number(1), number(2)), number(0)), "indexes past the end of its slice, without a check")
	case function.Name() == "core::ptr::NonNull::new_unchecked" && count == 1:
		lib.Defined(term.Not(lib.IsNull(lib.PointerOf(c.Args[0]))), "makes a null `NonNull`")
	default:
		lib.Unsupported("the precondition of `%s`", function.Name())
	}
	return true
}
