package lower

import (
	"regexp"
	"strings"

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

// coreCalls lists the inlined functions of core that lead from the user's code to the statement,
// innermost first, if the name of the outermost matches.
func (l *lowering) coreCalls(outermost *regexp.Regexp) []*mir.Path {
	if !l.coreIsReal || !l.crate.InSysroot(l.site.Span) {
		return nil
	}
	var calls []*mir.Path
	scopes := l.frame.body.Scopes
	for s := l.site.Scope; s > 0 && !strings.HasPrefix(scopes[s].Inlined, "probe::"); s = scopes[s].Parent {
		if scopes[s].Inlined == "" {
			continue
		}
		calls = append(calls, scopes[s].Callee())
		if !l.crate.InSysroot(scopes[s].CallSite) {
			break
		}
	}
	if len(calls) == 0 || !outermost.MatchString(calls[len(calls)-1].Last().Name) {
		return nil
	}
	return calls
}

// needsPreconditionCheck gives the value of UbChecks at the statement. Safe functions of core meet
// the preconditions of what they call.
func (l *lowering) needsPreconditionCheck() bool {
	for _, function := range l.coreCalls(mayNeedCheck) {
		if name := function.Name(); !strings.HasPrefix(name, "core::ub_checks::") && !strings.HasPrefix(name, "core::intrinsics::") {
			return mayNeedCheck.MatchString(function.Last().Name) && !faultsByItself.MatchString(name)
		}
	}
	return false
}

// checkPrecondition lowers a call of `precondition_check`, and reports whether the call is one.
func (l *lowering) checkPrecondition(c invocation) bool {
	if c.path.Last().Name != "precondition_check" || len(c.path.Segments) < 2 || !l.crate.InSysroot(l.site.Span) {
		return false
	}
	function := parentOf(c.path)
	name, count := strings.Replace(function.Last().Name, "_mut", "", 1), len(c.args)
	number := func(i int) *term.Term { return l.bits(c.args[i]) }
	switch {
	case name == "get_unchecked" && count == 3:
		l.Defined(term.And(term.AtMost(number(0), number(1)), term.AtMost(number(1), number(2))), "takes a range that leaves its slice, without a check")
	case name == "get_unchecked" && count == 2 && function.Self != nil && function.Self.Kind == mir.TypeInt:
		l.Defined(term.Less(number(0), number(1)), "indexes past the end of its slice, without a check")
	case name == "split_at_unchecked" && count == 2:
		l.Defined(term.AtMost(number(0), number(1)), "splits a slice past its end, without a check")
	case name == "swap_unchecked" && count == 3:
		l.Defined(term.Less(term.Max(number(1), number(2)), number(0)), "indexes past the end of its slice, without a check")
	case function.Name() == "core::ptr::NonNull::new_unchecked" && count == 1:
		l.Defined(term.Not(l.isNull(l.pointer(c.args[0]))), "makes a null `NonNull`")
	default:
		l.Unsupported("the precondition of `%s`", function.Name())
	}
	return true
}

var subtraction = regexp.MustCompile(`^(byte_)?sub$`)

// checkBackwardCount requires that the count of a pointer's `sub` fits an isize, to which core
// casts it unchecked. One that has wrapped below zero would move the pointer forwards.
func (l *lowering) checkBackwardCount(count value, t *mir.Type) {
	if count.typ.String() != "usize" || t.String() != "isize" {
		return
	}
	if calls := l.coreCalls(subtraction); calls != nil && strings.HasPrefix(calls[0].Name(), "core::ptr::") {
		l.Defined(term.Fits(term.I64, l.bits(count)), "moves a pointer back by more than isize::MAX bytes")
	}
}
