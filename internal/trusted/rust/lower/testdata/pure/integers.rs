//! Every operator and cast, at every width.
use super::mix;

macro_rules! widths {
    ($($module:ident: $t:ident $u:ident;)*) => {$(
        pub mod $module {
            use super::mix;
            fn pair(a: u64, b: u64) -> ($t, $t) {
                ((a as i64 as i128 ^ (b as i128 & 0xf0) << 120) as $t, b as i64 as $t)
            }
            fn fold(x: $t) -> u64 {
                x as u64 ^ ((x as u128) >> 64) as u64
            }
            fn some(x: Option<$t>) -> u64 {
                x.map_or(77, fold)
            }
            pub fn operators(a: u64, b: u64, c: u64) -> u64 {
                let (x, y) = pair(a, b);
                mix([x + y, x - y, x * y, x & y, x | y, x ^ y, !x, x << c, x >> c, x << (c as i8), x.wrapping_neg()].map(fold))
            }
            pub fn division(a: u64, b: u64, _: u64) -> u64 {
                let (x, y) = pair(a, b);
                mix([fold(x / y), fold(x % y), fold(x.div_euclid(y)), fold(x.rem_euclid(y))])
            }
            pub fn comparisons(a: u64, b: u64, _: u64) -> u64 {
                let (x, y) = pair(a, b);
                let order = x.cmp(&y) as i8 as u64;
                mix([(x < y) as u64, (x <= y) as u64, (x > y) as u64, (x >= y) as u64, (x != y) as u64, order, fold(x.min(y)), fold(x.max(y))])
            }
            pub fn checked(a: u64, b: u64, c: u64) -> u64 {
                let (x, y) = pair(a, b);
                let (sum, carry) = x.overflowing_add(y);
                mix([
                    some(x.checked_add(y)), some(x.checked_sub(y)), some(x.checked_mul(y)), some(x.checked_div(y)),
                    some(x.checked_rem(y)), some(x.checked_shl(c as u32)), some(x.checked_neg()), fold(sum), carry as u64,
                    fold(x.saturating_add(y)), fold(x.saturating_sub(y)), fold(x.saturating_mul(y)), x.abs_diff(y) as u64,
                ])
            }
            pub fn bits(a: u64, b: u64, c: u64) -> u64 {
                let (x, _) = pair(a, b);
                mix([
                    x.count_ones() as u64, x.leading_zeros() as u64, x.trailing_zeros() as u64, fold(x.swap_bytes()),
                    fold(x.reverse_bits()), fold(x.rotate_left(c as u32)), fold(x.rotate_right(c as u32)),
                    fold($t::from_be_bytes(x.to_le_bytes())), fold($t::MAX), fold($t::MIN), $t::BITS as u64,
                ])
            }
            pub fn powers(a: u64, b: u64, c: u64) -> u64 {
                let (x, y) = pair(a, b);
                let u = x as $u;
                mix([
                    fold(x.pow(c as u32 % 9)), some(x.checked_pow(c as u32 % 5)), u.is_power_of_two() as u64,
                    u.next_power_of_two() as u64, u.checked_ilog2().unwrap_or(99) as u64, fold(x.midpoint(y)),
                    u.div_ceil(y as $u) as u64, u.next_multiple_of(y as $u) as u64,
                ])
            }
            pub fn casts(a: u64, b: u64, _: u64) -> u64 {
                let (x, _) = pair(a, b);
                mix([
                    x as i8 as u64, x as u16 as u64, x as i32 as u64, (x as f32).to_bits() as u64, (x as f64).to_bits(),
                    fold(f32::from_bits(a as u32) as $t), fold(f64::from_bits(a) as $t), fold((b as i64 as f32 / 3.0) as $t),
                    u8::try_from(x).map_or(300, u64::from), i32::try_from(x).is_ok() as u64,
                ])
            }
        }
    )*};
}

widths! {
    for_u8: u8 u8; for_i8: i8 u8; for_u16: u16 u16; for_i16: i16 u16; for_u32: u32 u32; for_i32: i32 u32;
    for_u64: u64 u64; for_i64: i64 u64; for_usize: usize usize; for_u128: u128 u128; for_i128: i128 u128;
}

pub fn signs(a: u64, b: u64, _: u64) -> u64 {
    let x = a as i32;
    mix([x.abs() as u64, x.signum() as u64, x.unsigned_abs() as u64, -x as u64, x.clamp(-5, b as i32) as u64])
}

pub fn logarithms(a: u64, _: u64, _: u64) -> u64 {
    mix([a.ilog2() as u64, (a as u32).ilog10() as u64])
}

pub fn booleans(a: u64, b: u64, _: u64) -> u64 {
    let (p, q) = (a & 1 == 1, b > 7);
    mix([p & q, p | q, p ^ q, !p, p == q, p < q].map(u64::from)) + p.then_some(5).unwrap_or(9)
}

pub fn characters(a: u64, _: u64, _: u64) -> u64 {
    let letter = a as u8 as char;
    mix([char::from_u32(a as u32).map_or(1, |c| c as u64), letter.is_ascii_digit() as u64, letter.to_ascii_uppercase() as u64])
}

pub fn non_zero(a: u64, b: u64, _: u64) -> u64 {
    core::num::NonZeroU32::new(b as u32).map_or(3, |n| (a as u32 / n) as u64 + n.get() as u64)
}

pub fn wrapping_type(a: u64, b: u64, _: u64) -> u64 {
    use core::num::Wrapping;
    let mut x = Wrapping(a as u16) * Wrapping(b as u16);
    x += 9;
    (x >> 3).0 as u64
}
