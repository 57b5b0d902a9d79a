package soundness_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// dice fill in templates. In a template, each $NAME becomes a random phrase of that kind.
type dice struct {
	*rand.Rand

	phrases map[string]phrase
}

// phrase has the templates of one kind. Those among the leaves nest only to a bounded depth.
type phrase struct {
	leaves, others []string
}

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// expand replaces each $NAME. $T stays one integer type throughout a template, and `$int` is of that type.
func (d dice) expand(template, ty string, depth int) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(template, "$")
		if text.WriteString(before); !found {
			return text.String()
		}
		end := strings.IndexFunc(after+" ", func(r rune) bool { return r < 'A' || r > 'z' || r > 'Z' && r < 'a' })
		text.WriteString(d.phrase(after[:end], ty, depth))
		template = after[end:]
	}
}

var integers = []string{"u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"}

func (d dice) phrase(name, ty string, depth int) string {
	switch name {
	case "T":
		return ty
	case "small":
		return fmt.Sprint(1 + d.IntN(5))
	case "any":
		return d.phrase("int", pick(d, integers...), depth)
	case "test", "statement", "float":
		ty = pick(d, integers...)
	}
	p := d.phrases[name]
	if depth <= 0 || len(p.others) == 0 || d.IntN(5) == 0 {
		return d.expand(pick(d, p.leaves...), ty, depth-1)
	}
	return d.expand(pick(d, p.others...), ty, depth-1)
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

// programPhrases make Rust that is defined and ends, and whose result does not depend on the bits of a NaN.
var programPhrases = map[string]phrase{
	"int": {
		leaves: strings.Fields("v_$T v_$T v_$T (a~as~$T) (b~as~$T) (c~as~$T) (h~as~$T) $small_$T $T::MAX $T::MIN 0_$T (local.tag~as~$T) (stored.count~as~$T)"),
		others: lines(`
($int $operator $int)
($int $operator $int)
($int $operator $int)
($int / ($int | 1))
($int % ($int | 1))
{ let (n, d) = ($int, $int); if c == 5 { n / d } else if c == 6 { n % d } else { n } }
($int / $small_$T)
($int % $small_$T)
($int << ($any as u32))
($int >> ($any as u32))
($int >> $small)
(!$int)
($any as $T)
($any as $T)
($float as $T)
($test as $T)
(if $test { $int } else { $int })
$int.$method($int)
$int.$method($int)
$int.checked_$arithmetic($int).unwrap_or($int)
{ let (n, over) = $int.overflowing_$arithmetic($int); n ^ over as $T }
($int.$bits() as $T)
$int.rotate_left($any as u32)
$int.swap_bytes()
$int.wrapping_neg()
$int.rotate_right($any as u32).reverse_bits()
$int.checked_$shift($any as u32).unwrap_or($int)
$int.checked_$division($int).unwrap_or($int)
$int.wrapping_pow($any as u32 % 5)
$int.clamp($small, 100)
(char::from_u32($any as u32).unwrap_or('x') as $T)
$int.rem_euclid($small)
$int.div_euclid($int | 1)
($int.abs_diff($int) as $T)
$T::try_from($any).unwrap_or($int)
($int.cmp(&$int) as $T)
(match $any { 0 => $int, 1..=5 | 100 => $int, _ => $int })
($record.cells[$index] as $T)
($record.shape.area() as $T)
($record.side as $T)
($record.pair.1 as $T)
(array[$index] as $T)
(array.get($any as usize).copied().unwrap_or(3) as $T)
{ let at = $index; match array[at..] { [x] => x as $T, [x, ref rest @ .., y] => (x ^ y) as $T + rest.len() as $T, [] => 7 } }
{ let at = $index; let (low, high) = $record.cells.split_at(at); (low.len() as u32 + high.last().unwrap_or(&1)) as $T }
{ let at = $any as usize % 4; (unsafe { stored.cells.as_ptr().add(at).read() }) as $T }
($iterator.fold(0u64, |n, x| mix(n, x)) as $T)
($iterator.count() as $T)
($iterator.position(|x| x & 1 == 0).unwrap_or(9) as $T)
(halve($any as u64).unwrap_or(5) as $T)
{ let k = $int; twice($int, |x| x $operator k) }
$T::from_le_bytes($int.to_be_bytes())`),
	},
	"float": {
		leaves: []string{"($int as f32 as f64)", "($int as f64)", "0.5f64", "(-3.25f64)", "1e30f64"},
		others: lines(`
($float + $float)
($float * $float)
($float / $float)
(($float as f32 - $float as f32) as f64)
(($float as f32 * $float as f32) as f64)
(($float as f32 / $float as f32) as f64)
($float % $float)
(-$float)
($float.$extreme($float) + 0.0)
(f32::from_bits($any as u32) as f64)
f64::from_bits($any as u64)
$float.abs()`),
	},
	"test": {
		leaves: []string{"($int $comparison $int)"},
		others: lines(`
($int $comparison $int)
($int $comparison $int)
($float $comparison $float)
($test && $test)
($test || $test)
($test ^ $test)
(!$test)
(local.shape == stored.shape)
(local.side < stored.side)
$record.maybe.is_some()
$float.$class()
$iterator.any(|x| x > 3)`),
	},
	"statement": {
		leaves: lines(`
v_$T = $int;
v_$T $operator= $int;
h = mix(h, $any as u64);
{ let (i, x) = ($index, $any); array[i] = x as i16; }
{ let (i, x) = ($index, $any); $record.cells[i] = x as u32; }
$record.pair = ($any as u16, $any as i32);
$record.shape = Shape::of($any as u64);
$record.maybe = u16::try_from($any).ok();
$record.side = if $test { Side::Left } else { Side::Centre };
core::mem::swap(&mut local, stored);
{ let (i, j) = ($index, $index); array.swap(i, j); }
{ let (at, x) = ($index, $any); array[at..].fill(x as i16); }
{ let at = $index; $record.cells[..at].reverse(); }
{ let at = $index; local.cells[..at].copy_from_slice(&stored.cells[4 - at..]); }
{ let (from, to) = ($index, $index); $record.cells.copy_within(from..from.max(3 - to.min(3)), to); }
{ let (t, x) = ($test, $any); either(t, &mut local, &mut spare).count ^= x as i64; }
{ let x = $any; if let Shape::Line(n) = &mut $record.shape { *n = x as i16; } }
{ let x = $any; for cell in array.iter_mut().skip($small).step_by($small) { *cell += x as i16; } }
if $test { return mix(h, 77); }`),
		others: lines(`
$statement $statement
$statement $statement
if $test { $statement } else { $statement }
if $test { $statement }
for i in 0..($any as u8 % 4) { h = mix(h, i as u64); $statement }
for i in (($any as i8 % 3)..=2).rev() { if $test { continue; } v_$T ^= i as $T; $statement }
{ let mut n = $any as u8; while n > 0 { n /= 5; $statement if $test { break; } } }
'outer: for i in 0..2 { for j in i..2 { $statement if $test { break 'outer; } h += j; } }
for x in { let mut all = [0u64; 2]; for (slot, x) in all.iter_mut().zip($iterator) { *slot = x; } all } { h ^= x; $statement }
match Shape::of($any as u64) { Shape::Block { wide, .. } if wide > 9 => { $statement } Shape::Flag(true) => { $statement } _ => {} }
{ let mut kept = h; { let _guard = Doubler(&mut kept); $statement } h ^= kept; }
{ let t = $test; assert!(t || c != 7); }`),
	},
	"iterator": {leaves: lines(`
(0..($any as u64 % 6))
(($any as u64 % 4)..9).step_by($small)
(($any as u8 % 4)..=5).map(u64::from)
(250u8..=255).rev().map(u64::from)
array.into_iter().map(|x| x as u64)
{ let at = $index; array[at..].iter().map(|&x| x as u64) }
$record.cells.iter().rev().skip($small - 1).map(|&x| x as u64)
array.windows(2).map(|w| (w[0] ^ w[1]) as u64)
array.chunks($small).map(|part| part.len() as u64)
array.iter().enumerate().filter(|(_, x)| **x > 0).map(|(i, _)| i as u64)
array.iter().zip(1..).take($small).map(|(&x, n)| x as u64 * n)`)},
	"index":      {leaves: []string{"($any as usize % 4)", "($any as usize & 3)", "($any as usize).min(3)", "2", "($any as usize % 4 + (c == 3) as usize)"}},
	"record":     {leaves: []string{"local", "stored"}},
	"operator":   {leaves: strings.Fields("+ - * & | ^")},
	"comparison": {leaves: strings.Fields("< <= == != > >=")},
	"arithmetic": {leaves: strings.Fields("add sub mul")},
	"shift":      {leaves: strings.Fields("shl shr")},
	"division":   {leaves: strings.Fields("div rem")},
	"extreme":    {leaves: strings.Fields("min max")},
	"class":      {leaves: strings.Fields("is_nan is_finite is_normal")},
	"method":     {leaves: strings.Fields("min max wrapping_sub saturating_add saturating_sub saturating_mul")},
	"bits":       {leaves: strings.Fields("count_ones leading_zeros trailing_zeros")},
}

// program is a function of three numbers and a record in memory.
func (d dice) program(name string) string {
	body := strings.ReplaceAll(d.expand("$statement\n$statement\n$statement", "", 3), "~", " ")
	var start, end strings.Builder
	for i, ty := range integers {
		if !strings.Contains(body, "v_"+ty) {
			continue
		}
		fmt.Fprintf(&start, "let mut v_%s = (%c >> %d) as %[1]s; ", ty, "abc"[i%3], i/3)
		fmt.Fprintf(&end, "h = mix(h, v_%s as u64 ^ (v_%[1]s as u128 >> 64) as u64); ", ty)
	}
	return fmt.Sprintf(`fn %s(a: u64, b: u64, c: u64, stored: &mut Record) -> u64 {
let (mut h, mut local, mut spare, mut array) = (1u64, Record::of(a), Record::of(3), [a as i16, -2, b as i16, 4]); %s
%s
%s mix(mix(h, local.digest() ^ spare.count as u64), stored.digest() ^ (array[0] ^ array[1] * 3 ^ array[2] * 5 ^ array[3] * 7) as u64) }
`, name, &start, body, &end)
}
