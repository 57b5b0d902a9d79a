#![no_std]
#![feature(stdarch_nvptx)]
#![allow(unused, non_snake_case)]
use core::arch::nvptx::*;
use core::num::NonZeroU32;

fn index() -> usize {
    unsafe { _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize }
}

//@ requires x.len() >= n && y.len() >= n
pub unsafe fn saxpy(a: f32, x: *const f32, y: *mut f32, n: usize) {
    if index() < n {
        unsafe { *y.add(index()) += a * *x.add(index()) }
    }
}

//@ requires cells.len() >= rows * cols * depth
//@ requires dynamic_shared >= 4 * block_dim.x && block_dim.y <= 2
//@ requires grid_dim.x * block_dim.x >= rows
pub fn volume(cells: &mut [u16], rows: u64, cols: u64, depth: u64) {}

//@ requires a - b < c / d || (a * b) as u8 == 0 || a % 3 == -1
//@ requires wide > 0 ==> wide * wide >= a.abs() && !flag
//@ requires letter as u32 != 97 || flag
pub fn integers(a: i64, b: i8, c: i128, d: isize, wide: u128, flag: bool, letter: char) {}

//@ requires scale.is_finite() && (scale * 2.0 <= limit as f32 || limit as u32 > 3)
pub fn floats(scale: f32, limit: f64) {}

//@ may_alias src, dst
//@ requires src == dst || disjoint(src, dst)
//@ requires dst.len() >= src.len() && dst.is_aligned_to(8)
pub unsafe fn in_place(src: *const u32, dst: *mut u32, apart: *const u8) {}

//@ may_alias bytes, words
//@ requires bytes.is_null() || bytes.len() >= words.len()
pub unsafe fn anywhere(bytes: *const u8, words: *mut u64) {}

//@ requires out.len() >= 1
pub unsafe fn compares(a: *const u32, out: *mut u32) {
    if a != out && index() == 0 {
        unsafe { *out = 1 }
    }
}

//@ requires bias.is_null() || bias.len() >= n
//@ requires gain.is_null() || gain.len() >= n
pub unsafe fn optional(bias: *const f32, gain: Option<&[f32]>, one: &u64, four: &[u16; 4], n: u32) {}

pub struct View {
    data: *mut f32,
    rows: u32,
    steps: [(u8, i16); 2],
}

pub enum Mode {
    Plain,
    Table(&'static [u32]),
    Stride(NonZeroU32),
}

//@ requires view.data.len() >= view.rows + view.steps[1].0
pub fn structured(view: View, mode: Mode) {}

//@ requires exists k in 0..7: block_dim.x == 1 << k
//@ requires n == 0 || (exists k in 1..m: exists j in k..4: j * k == n)
//@ requires forall i in 0..n: i * m < x.len()
//@ requires forall i in 2..m: forall j in 0..i: i * j != n
pub fn quantified(x: &[u8], n: u8, m: u8) {}

//@ requires forall i in 0..n: i < picks.len() && picks[i] < 9
//@ requires n == 0 || (flags.len() > 0 && flags[0])
//@ requires sum(i in 0..n: picks[i]) < 100
pub fn contents(picks: &[u32], flags: &[bool], n: usize) {}

//@ requires exists k in 0..n: k == 7 && sum(j in 0..n: if k < 3 { 1 } else { 0 }) == 0
pub fn summed(n: u8) {}

//@ requires grid_dim.x <= resident_blocks
//@ requires grid_dim.x <= n
pub fn resident(n: u32) {}

//@ requires launch <= r#type + größe + Int + i && (forall i in 0..2: i <= b'"' + b'\\')
pub fn r#match(launch: u8, r#type: u8, größe: u8, Int: u8, i: u8, _: u8, (a, b): (u8, u8)) {}

pub mod left {
    //@ requires n > 1
    pub fn twin(n: u32) {}
}

pub mod right {
    //@ requires n > 2
    pub fn twin(n: u32) {}
}
