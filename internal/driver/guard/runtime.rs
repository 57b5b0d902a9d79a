// The rest is private. It declares no free function or constant, whose name a kernel could have.

#[allow(dead_code)]
impl Violation {
    fn unless(kernel: &'static str, clause: &'static str, holds: impl FnOnce() -> Option<bool>) -> Result<(), Self> {
        match holds() {
            Some(true) => Ok(()),
            answer => Err(Self { kernel, clause, is_false: answer.is_some() }),
        }
    }
}

#[allow(dead_code)]
impl Buffer {
    /// The least aligned range that holds each of the buffers that is not null.
    fn hull(buffers: &[Self], align: u64) -> Self {
        let present = || buffers.iter().filter(|b| b.address != 0);
        let address: u64 = present().map(|b| b.address).min().unwrap_or(align) / align * align;
        let end: u64 = present().map(|b| b.address.saturating_add(b.bytes)).max().unwrap_or(address);
        Self { address, bytes: end - address }
    }
}

/// An integer in two's complement, lowest limb first. What would reach 2^1024 is `None`, and never wraps.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Int {
    limbs: [u64; 17],
}

impl PartialOrd for Int {
    fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {
        let by_sign = other.is_negative().cmp(&self.is_negative());
        Some(by_sign.then_with(|| self.limbs.iter().rev().cmp(other.limbs.iter().rev())))
    }
}

#[allow(dead_code)]
impl Int {
    const ZERO: Self = Self { limbs: [0; 17] };
    const MOST_BITS: u32 = 1024;
    const MOST_STEPS: u32 = 1 << 20;

    fn unsigned(n: u128) -> Self {
        let mut result: Self = Self::ZERO;
        result.limbs[..2].copy_from_slice(&[n as u64, (n >> 64) as u64]);
        result
    }

    fn of(n: i128) -> Self {
        Self::unsigned(n.unsigned_abs()).negated_if(n < 0)
    }

    fn from_limbs(limbs: &[u64]) -> Option<Self> {
        let mut result: Self = Self::ZERO;
        result.limbs[..16].get_mut(..limbs.len())?.copy_from_slice(limbs);
        Some(result)
    }

    fn low(self) -> u128 {
        u128::from(self.limbs[0]) | (u128::from(self.limbs[1]) << 64)
    }

    fn is_negative(self) -> bool {
        self.limbs[16] >> 63 == 1
    }

    fn zip(mut self, other: Self, mut combine: impl FnMut(u64, u64) -> u64) -> Self {
        for (a, b) in self.limbs.iter_mut().zip(other.limbs.iter()) {
            *a = combine(*a, *b);
        }
        self
    }

    /// Adds `other` or subtracts it. The spare limb has room for the result.
    fn offset(self, other: Self, subtract: bool) -> Self {
        let mut carry: u128 = u128::from(subtract);
        self.zip(other, |a, b| {
            let sum: u128 = u128::from(a) + u128::from(if subtract { !b } else { b }) + carry;
            carry = sum >> 64;
            sum as u64
        })
    }

    fn negated_if(self, negate: bool) -> Self {
        if negate { Self::ZERO.offset(self, true) } else { self }
    }

    fn abs(self) -> Self {
        self.negated_if(self.is_negative())
    }

    /// The bits that the magnitude needs.
    fn bits(self) -> u32 {
        let limbs: [u64; 17] = self.abs().limbs;
        limbs.iter().rposition(|&limb| limb != 0).map_or(0, |top| 64 * (top as u32 + 1) - limbs[top].leading_zeros())
    }

    fn bounded(self) -> Option<Self> {
        (self.bits() <= Self::MOST_BITS).then_some(self)
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.offset(other, false).bounded()
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.offset(other, true).bounded()
    }

    fn times(self, other: Self) -> Option<Self> {
        if self.bits() + other.bits() > Self::MOST_BITS + 1 {
            return None;
        }
        let (mut product, factor): (Self, Self) = (Self::ZERO, other.abs());
        for (i, &a) in self.abs().limbs.iter().enumerate().filter(|&(_, &a)| a != 0) {
            let mut carry: u128 = 0;
            for (limb, &b) in product.limbs[i..].iter_mut().zip(factor.limbs.iter()) {
                carry += u128::from(a) * u128::from(b) + u128::from(*limb);
                *limb = carry as u64;
                carry >>= 64;
            }
        }
        product.negated_if(self.is_negative() != other.is_negative()).bounded()
    }

    /// The quotient towards zero, and its remainder. A zero divisor leaves all as the remainder.
    fn truncating(self, divisor: Self) -> (Self, Self) {
        let (a, b): (Self, Self) = (self.abs(), divisor.abs());
        let (mut quotient, mut remainder): (Self, Self) = (Self::ZERO, Self::ZERO);
        if b == Self::ZERO || a < b {
            remainder = a;
        } else if a.bits() <= 128 {
            quotient = Self::unsigned(a.low() / b.low());
            remainder = Self::unsigned(a.low() % b.low());
        } else {
            for bit in (0..a.bits() as usize).rev() {
                remainder = remainder.offset(remainder, false);
                remainder.limbs[0] |= (a.limbs[bit / 64] >> (bit % 64)) & 1;
                if remainder >= b {
                    remainder = remainder.offset(b, true);
                    quotient.limbs[bit / 64] |= 1 << (bit % 64);
                }
            }
        }
        (quotient.negated_if(self.is_negative() != divisor.is_negative()), remainder.negated_if(self.is_negative()))
    }

    /// The quotient rounded down, and its remainder.
    fn flooring(self, divisor: Self) -> (Self, Self) {
        let (quotient, remainder): (Self, Self) = self.truncating(divisor);
        if divisor == Self::ZERO || remainder == Self::ZERO || remainder.is_negative() == divisor.is_negative() {
            return (quotient, remainder);
        }
        (quotient.offset(Self::of(1), true), remainder.offset(divisor, false))
    }

    fn index(self, limit: usize) -> Option<usize> {
        (Self::ZERO <= self && self < Self::of(limit as i128)).then_some(self.limbs[0] as usize)
    }

    fn pow2(self) -> Option<Self> {
        let mut power: Self = Self::ZERO;
        if !self.is_negative() {
            let bit: usize = self.index(Self::MOST_BITS as usize)?;
            power.limbs[bit / 64] = 1 << (bit % 64);
        }
        Some(power)
    }

    fn count_ones(self) -> Self {
        Self::of(if self.is_negative() { 0 } else { self.limbs.iter().map(|limb| i128::from(limb.count_ones())).sum() })
    }

    fn bit_length(self) -> Self {
        Self::of(if self.is_negative() { 0 } else { i128::from(self.bits()) })
    }

    fn entry_of(self, table: &[Self]) -> Self {
        self.index(table.len()).map_or(Self::ZERO, |i| table[i])
    }

    fn as_f32(self) -> f32 {
        f32::from_bits(self.limbs[0] as u32)
    }

    fn as_f64(self) -> f64 {
        f64::from_bits(self.limbs[0])
    }

    fn from_f32(x: f32) -> Self {
        Self::of(i128::from(if x.is_nan() { u32::MAX >> 1 } else { x.to_bits() }))
    }

    fn from_f64(x: f64) -> Self {
        Self::of(i128::from(if x.is_nan() { u64::MAX >> 1 } else { x.to_bits() }))
    }

    /// The float nearest to the number, where `round` rounds its leading bits.
    fn nearest(self, round: fn(u128) -> f64) -> Option<f64> {
        let shift: u32 = self.bits().saturating_sub(100);
        let (leading, rest): (Self, Self) = self.abs().truncating(Self::of(i128::from(shift)).pow2()?);
        let magnitude: f64 = round(leading.low() | u128::from(rest != Self::ZERO)) * f64::from_bits(u64::from(1023 + shift) << 52);
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }

    /// A float without its fraction. A NaN gives zero, and an infinity 2^128 with its sign.
    fn whole(x: f64) -> Option<Self> {
        let exponent: i128 = i128::from((x.to_bits() >> 52) & 0x7ff) - 1075;
        let magnitude: Self = if x.is_infinite() {
            Self::of(128).pow2()?
        } else if x.is_nan() || exponent < 0 {
            return Some(Self::of(x as i128));
        } else {
            Self::of(i128::from((x.to_bits() & ((1 << 52) - 1)) | (1 << 52))).times(Self::of(exponent).pow2()?)?
        };
        Some(magnitude.negated_if(x < 0.0))
    }

    fn for_all(low: Self, limit: Self, holds: impl Fn(Self) -> Option<bool>) -> Option<bool> {
        let mut n: Self = low;
        for _ in 0..=Self::MOST_STEPS {
            if n >= limit || !holds(n)? {
                return Some(n >= limit);
            }
            n = n.plus(Self::of(1))?;
        }
        None
    }

    /// `for_all`, for a condition that holds between any two numbers at which it holds.
    fn at_both_ends(low: Self, limit: Self, holds: impl Fn(Self) -> Option<bool>) -> Option<bool> {
        Some(low >= limit || (holds(low)? && holds(limit.minus(Self::of(1))?)?))
    }

    /// Tries `low` even if the range is empty: `holds` tests the range, and may hold for another reason.
    fn exists(low: Self, limit: Self, holds: impl Fn(Self) -> Option<bool>) -> Option<bool> {
        Some(holds(low)? || !Self::for_all(low, limit, |n| Some(!holds(n)?))?)
    }
}
