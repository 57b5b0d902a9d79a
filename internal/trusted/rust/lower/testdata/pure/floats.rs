//! Floating-point operations that have one right result.
use super::mix;

macro_rules! formats {
    ($($module:ident: $t:ident;)*) => {$(
        pub mod $module {
            use super::mix;
            fn number(a: u64) -> $t {
                if a % 3 == 0 { a as i64 as $t / 4.0 } else { $t::from_bits(a as _) }
            }
            fn bits(x: $t) -> u64 {
                if x.is_nan() { 1 } else { x.to_bits() as u64 }
            }
            pub fn arithmetic(a: u64, b: u64, _: u64) -> u64 {
                let (x, y) = (number(a), number(b));
                mix([x + y, x - y, x * y, x / y, x % y, -x, x.abs(), x.recip(), x.signum(), x.min(y) + 0.0, x.max(y) + 0.0].map(bits))
            }
            pub fn comparisons(a: u64, b: u64, _: u64) -> u64 {
                let (x, y) = (number(a), number(b));
                let order = x.partial_cmp(&y).map_or(9, |order| order as i8 as u64);
                mix([x < y, x <= y, x > y, x >= y, x == y, x != y, x.is_finite(), x.is_infinite(), x.is_normal()].map(u64::from)) + order
            }
            pub fn signs(a: u64, b: u64, _: u64) -> u64 {
                let (x, y) = (number(a), number(b));
                mix([bits(x.copysign(y)), x.is_sign_negative() as u64, x.total_cmp(&y) as i8 as u64, bits(x.clamp(-1.5, y))])
            }
            pub fn rounding(a: u64, b: u64, c: u64) -> u64 {
                use core::$t::math::*;
                let x = number(a);
                mix([floor(x), ceil(x), trunc(x), round(x), round_ties_even(x), sqrt(x), mul_add(x, number(b), number(c))].map(bits))
            }
            pub fn conversions(a: u64, _: u64, _: u64) -> u64 {
                mix([bits(number(a) as f32 as $t), bits(number(a) as f64 as $t), bits(number(a).to_radians())])
            }
            pub fn constants(a: u64, _: u64, _: u64) -> u64 {
                use core::$t::consts::*;
                let all = [
                    PI, TAU, E, SQRT_2, FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_3, FRAC_PI_4, FRAC_PI_6, FRAC_PI_8, FRAC_1_PI, FRAC_2_PI,
                    FRAC_2_SQRT_PI, LN_2, LN_10, LOG2_E, LOG10_E, LOG2_10, LOG10_2,
                    $t::MAX, $t::MIN, $t::MIN_POSITIVE, $t::EPSILON, $t::INFINITY, $t::NEG_INFINITY, $t::NAN, -0.0, 0.1,
                ];
                mix(all.map(bits)) + a + $t::MANTISSA_DIGITS as u64
            }
        }
    )*};
}

formats! { single: f32; double: f64; }
