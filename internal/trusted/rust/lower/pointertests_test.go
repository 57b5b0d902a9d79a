package lower_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cuq-verifier/cuq/internal/lowertest"
)

const (
	pointerPrelude = `use core::{num::NonZeroUsize, ptr::{self, NonNull}};
pub struct Args { bias: *const u32, rows: [*const u32; 2] }
#[inline(never)] fn absent(address: usize) -> bool { address == 0 }`
	pointerParameters = "a: *mut u32, b: *mut u32, s: &[u32], t: &mut [u32], args: Args, sure: NonNull<u32>, n: usize"

	untested = "a, b, s, t, args.bias, args.rows[0], args.rows[1] and sure each start their own initialised, aligned allocation, so they do not overlap;"
	// asDefault is followed by no exception.
	asDefault = untested + "the launch"
)

func branchingOn(line string, conditions ...string) []assumed {
	var cases []assumed
	for _, condition := range conditions {
		cases = append(cases, assumed{"", "if " + condition + " { *a = 1 }", line})
	}
	return cases
}

func TestAPointerThatIsTestedForNullMayBeNull(t *testing.T) {
	const onlyB = untested + "b may be null instead, and then has length 0;the launch"
	cases := branchingOn(onlyB,
		"b.is_null()", "b == ptr::null_mut()", "ptr::null() != b.cast_const()", "ptr::eq(b, ptr::null())", "b.cast::<u8>().is_null()",
		"b as usize == 0", "b.addr() > 0", "b as i64 != 0", "matches!(b as usize, 0)", "absent(b as usize)", "NonZeroUsize::new(b.addr()).is_some()",
		"let Some(x) = b.as_ref() && *x > 0", "b.as_mut().is_none()", "NonNull::new(b).is_some()", "b.wrapping_add(n).is_null()",
		"core::mem::transmute::<_, Option<&u32>>(b).is_none()", "core::mem::transmute::<_, Option<NonNull<u32>>>(b).is_none()",
		"ptr::slice_from_raw_parts(b, n).is_null()", "[b as usize, 7][n % 2] == 0", "{ *a.cast() = b as u64; *a.cast::<u64>() == 0 }",
		"{ let mut v = core::mem::MaybeUninit::uninit(); if !b.is_null() { v.write(true); } v.assume_init() }",
		"!b.is_null() || *[true; 2].as_ptr().add(5)",
	)
	cases = append(cases, branchingOn(";args.bias may be null", "args.bias.is_null()")...)
	cases = append(cases, branchingOn(";args.rows[1] may be null", "args.rows[n].is_null()")...)
	cases = append(cases, branchingOn(asDefault,
		"s.as_ptr().is_null()", "sure.as_ptr().is_null()", "{ let _dropped = b.is_null(); n > 0 }", "*NonNull::new_unchecked(b).as_ptr() > 0",
		"core::slice::from_raw_parts(b, n).iter().any(|x| *x > 0)", "core::slice::from_raw_parts(b.wrapping_add(1), n)[0] > 0",
		"*b.cast::<u8>().add(n).cast::<[u32; 2]>() == [0; 2]", "(b as usize) % 16 == 0", "(a as usize | b as usize) & 15 == 0",
	)...)
	checkAssumed(t, pointerPrelude, pointerParameters, append(cases, assumed{"b.is_null() || b.len() >= n", "*a = 1", onlyB}))
}

func TestAPointerWhoseAlignmentIsTestedMayBeMisaligned(t *testing.T) {
	cases := branchingOn(";b may be misaligned", "b.is_aligned()", "b as usize % 4 != 0", "b.addr() & 1 == 0", "b as usize == usize::MAX", "b == ptr::without_provenance_mut(2)")
	checkAssumed(t, pointerPrelude, pointerParameters, append(cases, branchingOn(asDefault, "s.as_ptr().is_aligned()", "b.cast::<u64>().is_aligned()", "b == ptr::without_provenance_mut(4)",
		"b.align_offset(16) < n", "*b.add(b.align_offset(16).min(n)) > 0")...))
}

func TestPointersThatAreComparedMayOverlap(t *testing.T) {
	equal, anywhere := "a and b are equal or do not overlap, and are initialised and aligned;"+strings.TrimPrefix(asDefault, "a, b, "), "a and b point anywhere into one"
	cases := branchingOn(equal,
		"a == b", "ptr::eq(a, b)", "ptr::addr_eq(a, b.cast::<u8>())", "a as usize != b as usize", "a.addr() ^ b.addr() == 0",
		"a.add(n) == b.add(n)", "NonNull::new_unchecked(a) == NonNull::new_unchecked(b)", "a == b && { ptr::copy(a, b, n); true }",
		"a != b && { ptr::copy_nonoverlapping(a.sub(1), b, n); true }", "a != b || *[true; 2].as_ptr().add(5)",
		"{ let (mut x, mut y) = (a, b); for _ in 0..n { (x, y) = (y, x) } x == y }",
	)
	cases = append(cases, branchingOn(anywhere,
		"a < b", "a.cmp(&b).is_ge()", "(a as usize) + 4 * n <= b as usize", "a.offset_from(b) > 1", "b.byte_offset_from(a) > 1", "a.add(1) == b",
		"a.addr().abs_diff(b.addr()) < n", "(a as usize).wrapping_sub(b as usize) < n", "a.min(b).read() > 0", "a == b || a.offset_from(b) > 1",
		"{ let (mut x, mut y) = (a, b); for _ in 0..n { (x, y) = (y, x) } x < y }",
	)...)
	cases = append(cases, branchingOn("s and t are equal or", "s.as_ptr() == t.as_ptr()", "ptr::eq(s, t)")...)
	cases = append(cases, branchingOn("s and t point anywhere", "s.as_ptr_range().contains(&t.as_ptr())")...)
	cases = append(cases, branchingOn(asDefault,
		"{ let mut p = a; while p < a.add(n) { *p = 0; p = p.add(1) } p.offset_from(a) > 1 }",
		"(if n > 3 { s } else { t }).iter().any(|x| *x > 0)",
		"{ let (mut x, mut y) = (s, &*t); let mut sum = 0; for _ in 0..n { for v in x { sum += v } (x, y) = (y, x) } sum > 0 }",
		"{ let from = if n > 3 { a } else { b }; let (mut p, end) = (from, from.add(n)); while p != end { *p = 0; p = p.add(1) } true }",
		"{ let from = if n > 3 { a } else { b }; let (mut p, end) = (from, from.add(n)); while p < end { *p = 0; p = p.add(1) } true }",
		"*((a as usize + 4) as *const u32) > *((b as usize + 4) as *const u32)",
	)...)
	checkAssumed(t, pointerPrelude, pointerParameters, append(cases,
		assumed{"(a == b ==> n == 1)", "if a == b { *a = 1 }", equal},
		assumed{"(n == 1 || a != b)", "*a = 1", equal},
		assumed{"(n == 1 || disjoint(a, b))", "*a = 1", anywhere},
		assumed{"disjoint(a, b) && a != b", "*a = 1", asDefault},
	))
}

func TestATestCountsInAHelperThatAlsoCopiesOrCasts(t *testing.T) {
	helpers := lowertest.Write(t, `use core::ptr::copy;
pub(super) unsafe fn optional(a: *mut u32, b: *mut u32) { if b.is_null() { *a = 0 } else { copy(b, a, 2) } }
pub(super) unsafe fn in_place(a: *mut u32, b: *mut u32) { if a == b { *a = 0 } else { copy(b, a, 2) } }
pub(super) unsafe fn ordered(a: *mut u32, b: *mut u32) { if a < b { *a = 0 } else { copy(b, a, 2) } }
pub(super) unsafe fn second(address: usize) -> u32 { if address == 0 { 0 } else { *((address + 4) as *const u32) } }`)
	checkAssumed(t, fmt.Sprintf("#[path = %q] mod helpers;", helpers), "a: *mut u32, b: *mut u32", []assumed{
		{"", "helpers::optional(a, b)", "b may be null"},
		{"", "helpers::in_place(a, b)", "a and b are equal or do not overlap"},
		{"", "helpers::ordered(a, b)", "a and b point anywhere"},
		{"", "*a = helpers::second(b as usize)", "b may be null"},
	})
}

func TestTheValidityOfArgumentsIsListed(t *testing.T) {
	var cases []assumed
	for _, line := range []string{"each element of mask is a valid bool", "on is a valid bool", "mode is a valid Mode", "step is a valid core::num::NonZero<u8>"} {
		cases = append(cases, assumed{line: line + " at launch"})
	}
	checkAssumed(t, "pub enum Mode { A, B }", "mask: &[bool], on: bool, mode: Mode, step: core::num::NonZeroU8", cases)
}
