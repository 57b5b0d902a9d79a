//! Structs, enums, arrays, pointers, constants and statics.
use super::mix;
use core::mem::{self, MaybeUninit};

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Debug)]
struct Point { x: i16, y: u32 }

#[derive(Clone, Copy, PartialEq)]
enum Shape { Empty, Dot(Point), Box { corner: Point, side: u8 } }

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i8)]
enum Level { Low = -2, Middle = 5, High }

fn point(a: u64) -> Point { Point { x: a as i16, y: (a >> 9) as u32 } }

fn shape(a: u64) -> Shape {
    match a % 3 {
        0 => Shape::Empty,
        1 => Shape::Dot(point(a)),
        _ => Shape::Box { corner: Point { y: 4, ..point(a) }, side: a as u8 },
    }
}

fn weigh(shape: &Shape) -> u64 {
    match *shape {
        Shape::Empty => 1,
        Shape::Dot(Point { x: x @ 0..=99, .. }) => x as u64,
        Shape::Dot(p) if p.y > 5 => p.y as u64,
        Shape::Box { corner, side: 2 | 5 } => corner.x as u64,
        _ => 8,
    }
}

pub fn enums(a: u64, b: u64, c: u64) -> u64 {
    let mut shapes = [shape(a), shape(b), Shape::Empty];
    shapes[c as usize % 3] = shape(c);
    if let Shape::Dot(p) = &mut shapes[b as usize % 3] { p.y += 1; }
    mix(shapes.each_ref().map(weigh)) + (shapes[0] == shapes[1]) as u64
}

pub fn discriminants(a: u64, b: u64, _: u64) -> u64 {
    let levels = [Level::High, Level::Low, Level::Middle];
    let (x, y) = (levels[a as usize % 3], levels[b as usize % 4]);
    let back: Level = unsafe { mem::transmute(y as i8) };
    mix([x as u64, (x < y) as u64, x.max(back) as u8 as u64, (mem::discriminant(&shape(a)) == mem::discriminant(&shape(b))) as u64])
}

pub fn derived(a: u64, b: u64, _: u64) -> u64 {
    mix([(point(a) < point(b)) as u64, (point(a) == Point::default()) as u64, ((a, 1) < (b, 2)) as u64])
}

pub fn options(a: u64, b: u64, c: u64) -> u64 {
    fn both(a: u64, b: u64) -> Option<u64> { Some(a.checked_sub(b)? + b.checked_div(a)?) }
    fn parse(a: u64) -> Result<u8, Level> { u8::try_from(a).map_err(|_| Level::Low) }
    fn total(a: u64, b: u64) -> Result<u64, Level> { Ok(parse(a)? as u64 + parse(b)? as u64) }
    let mut held = both(a, b).filter(|x| x % 2 == 0).or(Some(c).xor(both(b, c)));
    let taken = held.take().zip(Some(2)).map_or(1, |(x, y)| x * y);
    mix([taken, *held.get_or_insert(4), total(a, b).unwrap_or_else(|e| e as u64), both(c, a).expect("ordered")])
}

pub fn assertions(a: u64, b: u64, c: u64) -> u64 {
    assert!(a != 1, "a is {a}, and {:?} is not wanted", point(b));
    assert_ne!(a, b);
    debug_assert!(c > 100);
    match c { 2 => unreachable!(), 3 => todo!("later"), 4 => panic!("{}", "text"), _ => a }
}

pub fn matrices(a: u64, b: u64, c: u64) -> u64 {
    let mut grid = [[0u16; 3]; 4];
    for (i, row) in grid.iter_mut().enumerate() {
        for j in 0..3 { row[j] = (a >> (i + j)) as u16; }
    }
    grid[b as usize % 4] = grid[c as usize % 5];
    let [_, middle @ .., last] = grid;
    mix([middle[1][b as usize % 3], last[0], grid.as_flattened()[c as usize % 12]].map(u64::from))
}

pub fn arrays_in_structs(a: u64, b: u64, c: u64) -> u64 {
    #[derive(Clone, Copy)]
    struct Bucket { len: usize, items: [u8; 3] }
    let mut buckets = [Bucket { len: 0, items: [0; 3] }; 2];
    for i in 0..c % 6 {
        let bucket = &mut buckets[(a >> i) as usize & 1];
        bucket.items[bucket.len] = (b >> i) as u8;
        bucket.len += 1;
    }
    buckets.iter().flat_map(|bucket| &bucket.items[..bucket.len]).fold(0, |hash, &x| hash * 31 + x as u64)
}

pub fn references(a: u64, b: u64, c: u64) -> u64 {
    let (mut x, mut y, mut p) = (a as u32, b as u32, point(c));
    let chosen = match c % 3 { 0 => &mut x, 1 => &mut y, _ => &mut p.y };
    let old = mem::replace(chosen, 5);
    let (mut front, mut back) = (&mut x, &mut y);
    for _ in 0..a % 4 { *front += *back; mem::swap(&mut front, &mut back); }
    mix([old, x, mem::take(&mut y), p.y].map(u64::from))
}

pub fn raw_pointers(a: u64, b: u64, _: u64) -> u64 {
    let mut words = [a as u32, b as u32, 3, 4];
    let start = words.as_mut_ptr();
    unsafe {
        let (mut p, end) = (start, start.add(4));
        while p < end { p.write(p.read_volatile() * 3); p = p.add(1); }
        start.add(a as usize % 4).cast::<f32>().write(1.5);
        core::ptr::swap(start, end.sub(1));
        start.add(1).write_bytes(b as u8, 1);
        let maybe = if a % 2 == 0 { start } else { core::ptr::null_mut() };
        mix([end.offset_from(start) as u64, maybe.as_ref().map_or(7, |&x| x as u64), start.read_unaligned() as u64]) + mix(words.map(u64::from))
    }
}

pub fn uninitialised(a: u64, b: u64, _: u64) -> u64 {
    let mut slots = [const { MaybeUninit::<u32>::uninit() }; 4];
    for (i, slot) in slots.iter_mut().enumerate() { slot.write((a >> i) as u32); }
    let mut one = MaybeUninit::<Point>::uninit();
    one.write(point(b));
    let zeroes: [u16; 3] = unsafe { mem::zeroed() };
    unsafe { slots[b as usize % 4].assume_init() as u64 + one.assume_init().y as u64 + zeroes[1] as u64 }
}

pub fn transmutes(a: u64, b: u64, _: u64) -> u64 {
    #[repr(C)]
    struct Halves { low: u16, high: i16, rest: f32 }
    let halves: Halves = unsafe { mem::transmute(a) };
    let lanes: [i16; 4] = unsafe { mem::transmute([b as u32, a as u32]) };
    mix([halves.low as u64, halves.high as u64, halves.rest.to_bits() as u64, lanes[b as usize % 4] as u64, mem::offset_of!(Halves, rest) as u64])
}

pub fn cells(a: u64, b: u64, _: u64) -> u64 {
    use core::sync::atomic::{AtomicI32, Ordering::*};
    static ATOMIC: AtomicI32 = AtomicI32::new(0);
    let (cell, atomic) = (core::cell::Cell::new(a), &ATOMIC);
    atomic.store(a as i32, Relaxed);
    let bump = || cell.set(cell.get() + 1);
    bump();
    bump();
    let olds = [
        atomic.fetch_add(b as i32, Relaxed), atomic.fetch_max(3, AcqRel), atomic.fetch_nand(12, SeqCst), atomic.fetch_sub(9, Release),
        atomic.compare_exchange(-10, 4, Acquire, Relaxed).unwrap_or(6), atomic.swap(2, Relaxed), atomic.load(Acquire),
    ];
    mix(olds.map(|x| x as u64)) + cell.get()
}

const fn triangle(n: usize) -> usize { if n == 0 { 0 } else { n + triangle(n - 1) } }
const SIDE: usize = triangle(3);
const SQUARES: [u16; SIDE] = {
    let (mut table, mut i) = ([0; SIDE], 0);
    while i < SIDE { table[i] = (i * i) as u16; i += 1; }
    table
};
const ORIGIN: Shape = Shape::Dot(Point { x: 7, y: 9 });
const NAMES: &[&[u8]] = &[b"ab", b"cde"];
const WORDS: usize = 100usize.div_ceil(size_of::<Point>()).next_power_of_two() + 2u32.pow(3) as usize + SQUARES.len();
static PAIRS: [(u8, i32); 3] = [(1, -2), (3, 4), (5, i32::MIN)];
static PRIMES: &[u32] = &[2, 3, 5, 7];
static SHAPES: [Shape; 2] = [Shape::Empty, Shape::Box { corner: Point { x: 3, y: 1 }, side: 5 }];

pub fn constants(a: u64, b: u64, _: u64) -> u64 {
    let name = NAMES[a as usize % 2];
    mix([SQUARES[a as usize % 7] as u64, weigh(&ORIGIN), name[b as usize % name.len()] as u64, "text".as_bytes()[b as usize % 4] as u64])
}

pub fn constants_that_call_core(a: u64, _: u64, _: u64) -> u64 {
    a + WORDS as u64
}

pub fn statics(a: u64, b: u64, _: u64) -> u64 {
    let (x, y) = PAIRS[a as usize % 3];
    mix([x as u64, y as u64, PRIMES[b as usize % 5] as u64, weigh(&SHAPES[a as usize % 2])])
}

pub fn enum_without_a_variable(a: u64, _: u64, _: u64) -> u64 {
    enum Size { Small, Large(u64), Huge }
    match if a < 9 { Size::Small } else if a < 999 { Size::Large(a) } else { Size::Huge } {
        Size::Huge => 1,
        Size::Large(n) => n,
        Size::Small => 3,
    }
}
