#![feature(abi_ptx)]
#![allow(warnings, arithmetic_overflow, unconditional_panic)]

#[derive(Clone, Copy, PartialEq)]
pub enum Shape { Empty, Line(i16), Block { wide: u8, high: u64 }, Flag(bool) }

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(i8)]
pub enum Side { Centre = 0, Left = -3, Right = 100 }

#[derive(Clone, Copy)]
pub struct Record { tag: u8, count: i64, pair: (u16, i32), cells: [u32; 4], shape: Shape, maybe: Option<u16>, side: Side }

impl Shape {
    fn of(n: u64) -> Shape {
        match n % 5 { 0 => Shape::Empty, 1 | 4 => Shape::Line(n as i16), 2 => Shape::Block { wide: n as u8, high: n }, _ => Shape::Flag(n > 9) }
    }
    fn area(&self) -> u64 {
        match *self { Shape::Empty => 1, Shape::Line(n) => n as u64, Shape::Block { wide, high } => wide as u64 ^ high, Shape::Flag(b) => b as u64 }
    }
}

impl Record {
    fn of(n: u64) -> Record {
        Record { tag: n as u8, count: -1, pair: (7, n as i32), cells: [1, 2, n as u32, 4], shape: Shape::of(n), maybe: None, side: Side::Right }
    }
    fn digest(&self) -> u64 {
        let fields = [self.tag as u64, self.count as u64, self.pair.0 as u64, self.pair.1 as u64, self.shape.area(), self.side as u64];
        mix(mix(self.maybe.map_or(9, u64::from), fields[0] ^ fields[1] << 1 ^ fields[2] << 2), fields[3] ^ fields[4] << 1 ^ fields[5] << 2)
            ^ (self.cells[0] ^ self.cells[1] << 1 ^ self.cells[2] << 2 ^ self.cells[3] << 3) as u64
    }
}

struct Doubler<'a>(&'a mut u64);

impl Drop for Doubler<'_> {
    fn drop(&mut self) { *self.0 = *self.0 * 2 + 1 }
}

fn mix(a: u64, b: u64) -> u64 { a * 1_000_003 + b }
fn twice<T>(x: T, f: impl Fn(T) -> T) -> T { f(f(x)) }
fn either<'a, T>(first: bool, a: &'a mut T, b: &'a mut T) -> &'a mut T { if first { a } else { b } }
fn halve(n: u64) -> Option<u64> { Some(n.checked_sub(3)? / 2) }
