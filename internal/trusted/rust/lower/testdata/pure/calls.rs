//! Calls that rustc does not inline: generics, traits, closures, function pointers and drops.
use super::mix;
use core::ops::{Add, AddAssign, Index, Mul};

trait Monoid: Copy {
    const NEUTRAL: Self;
    fn join(self, other: Self) -> Self;
    #[inline(never)]
    fn twice(self) -> Self { self.join(self) }
}

impl Monoid for u32 {
    const NEUTRAL: u32 = 1;
    #[inline(never)]
    fn join(self, other: u32) -> u32 { self * other }
}

impl<A: Monoid, B: Monoid> Monoid for (A, B) {
    const NEUTRAL: Self = (A::NEUTRAL, B::NEUTRAL);
    fn join(self, other: Self) -> Self { (self.0.join(other.0), self.1.join(other.1)) }
}

#[inline(never)]
fn power<M: Monoid, const N: usize>(x: M) -> M {
    let mut result = M::NEUTRAL;
    for _ in 0..N { result = result.join(x).twice(); }
    result
}

pub fn traits(a: u64, b: u64, _: u64) -> u64 {
    let (x, y) = power::<_, 3>((a as u32, b as u32));
    mix([x as u64, y as u64])
}

#[inline(never)]
fn dot<T: Copy + Default + Add<Output = T> + Mul<Output = T>>(x: &[T], y: &[T]) -> T {
    let mut sum = T::default();
    for (&x, &y) in x.iter().zip(y) { sum = sum + x * y; }
    sum
}

#[inline(never)]
fn largest<T: Copy + PartialOrd + AddAssign + From<u8>>(mut x: T, y: T) -> T {
    x += T::from(2);
    if x > y { x } else { y }
}

pub fn generic_arithmetic(a: u64, b: u64, _: u64) -> u64 {
    mix([dot(&[a, 2], &[3, b]), dot(&[a as u8 as f32], &[0.5]) as u64, largest(a as i32, b as i32) as u64])
}

#[derive(Clone, Copy)]
struct Vector<const N: usize>([i32; N]);

impl<const N: usize> Add for Vector<N> {
    type Output = Self;
    fn add(self, other: Self) -> Self { Vector(core::array::from_fn(|i| self.0[i] + other.0[i])) }
}

impl<const N: usize> Index<u64> for Vector<N> {
    type Output = i32;
    fn index(&self, i: u64) -> &i32 { &self.0[i as usize] }
}

pub fn operators(a: u64, b: u64, c: u64) -> u64 {
    let (v, w) = (Vector([a as i32, 2, 3]), Vector([b as i32; 3]));
    (v + w + v + v + w + w + v + w)[c % 4] as u64
}

#[inline(never)]
fn thrice(mut f: impl FnMut(u64) -> u64) -> u64 { f(1) + f(2) + f(3) }

#[inline(never)]
fn once<F: FnOnce(u64, u8) -> u64>(f: F) -> u64 { f(4, 5) }

#[inline(never)]
fn apply<F: Fn(u64) -> u64>(f: &F, x: u64) -> u64 { f(f(x)) }

fn double(x: u64) -> u64 { x * 2 }

pub fn closures(a: u64, b: u64, _: u64) -> u64 {
    let mut seen = b;
    let total = thrice(|x| { seen += x; seen * a });
    mix([total, seen, once(move |x, y| x * a + y as u64), apply(&|x| x ^ b, a), apply(&double, a)])
}

pub fn function_pointers(a: u64, b: u64, _: u64) -> u64 {
    let table: [fn(u64) -> u64; 3] = [double, |x| x + 9, |x| x >> 1];
    let wrap: fn(u64) -> Option<u64> = Some;
    wrap(table[b as usize % 3](a)).unwrap()
}

struct Countdown(u8);

impl Iterator for Countdown {
    type Item = u64;
    fn next(&mut self) -> Option<u64> { self.0 = self.0.checked_sub(3)?; Some(self.0 as u64) }
}

pub fn own_iterator(a: u64, _: u64, _: u64) -> u64 {
    Countdown(a as u8).enumerate().map(|(i, x)| x << (i % 9)).sum()
}

#[inline(never)]
fn hash_all(items: impl Iterator<Item = u64>) -> u64 {
    let mut hash = 0;
    for x in items { hash = hash * 31 + x; }
    hash
}

pub fn iterator_arguments(a: u64, b: u64, _: u64) -> u64 {
    mix([hash_all(0..a % 9), hash_all(Countdown(b as u8)), hash_all((0..b % 9).step_by(2))])
}

pub fn iterator_arguments_with_closures(a: u64, b: u64, _: u64) -> u64 {
    hash_all((0..a % 9).map(|x| x ^ b))
}

struct Log<'a>(&'a core::cell::Cell<u64>, u64);

impl Drop for Log<'_> {
    fn drop(&mut self) { self.0.set(self.0.get() * 10 + self.1); }
}

pub fn drops(a: u64, b: u64, _: u64) -> u64 {
    let order = core::cell::Cell::new(0);
    {
        let (first, _pair) = (Log(&order, 1), (Log(&order, 2), [Log(&order, 3), Log(&order, 4)]));
        let mut maybe = (a % 2 == 0).then(|| Log(&order, 5));
        if b % 3 == 0 { drop(first); } else if b % 3 == 1 { core::mem::forget(first); }
        if a % 3 == 0 { maybe = Some(Log(&order, 6)); }
        order.set(order.get() * 10 + maybe.is_some() as u64);
    }
    order.get()
}

fn sum_to<const DEPTH: u64>(level: u64, x: u64) -> u64 {
    if level == DEPTH { x } else { sum_to::<DEPTH>(level + 1, x * 3) + level }
}

pub fn bounded_recursion(a: u64, _: u64, _: u64) -> u64 {
    sum_to::<4>(0, a)
}

// Pointers to locals are small negative numbers inside the lowering.
pub fn negative_constants_outlive_a_borrowed_local(a: u64, b: u64, _: u64) -> u64 {
    let (first, second, third) = (-1i32, -2i32, -3i32);
    let least = a.min(b);
    super::mix([least, first as u64, second as u64, third as u64])
}
