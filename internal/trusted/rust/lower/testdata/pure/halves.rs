use super::mix;

fn half(a: u64) -> f16 { f16::from_bits(a as u16) }

fn bits(x: f16) -> u64 { if x.is_nan() { 1 << 16 } else { x.to_bits() as u64 } }

pub fn narrowing(a: u64, b: u64, c: u64) -> u64 {
    mix([bits(f32::from_bits(a as u32) as f16), bits(b as i32 as f16), bits(c as f16), bits((a as i16 as f32 * 1e-7) as f16)])
}

pub fn widening(a: u64, b: u64, c: u64) -> u64 {
    let wide = half(a) as f64;
    mix([if wide.is_nan() { 0 } else { wide.to_bits() }, half(b) as i8 as u64, half(c) as u32 as u64])
}

pub fn comparisons(a: u64, b: u64, _: u64) -> u64 {
    let (x, y) = (half(a), half(b));
    mix([(x < y) as u64, (x >= y) as u64, (x != y) as u64, (x > 0.1) as u64, x.is_finite() as u64, x.is_infinite() as u64, x.is_sign_negative() as u64])
}

pub fn signs_and_constants(a: u64, _: u64, _: u64) -> u64 {
    mix([bits(-half(a)), bits(half(a).abs()), bits(f16::MAX), bits(f16::NEG_INFINITY), bits(f16::EPSILON), bits(6.1e-5), bits(core::f16::consts::PI)])
}
