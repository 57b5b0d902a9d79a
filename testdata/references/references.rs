//! References that a call holds while other threads, or other pointers, reach the same data.
//! A kernel whose name starts with `bad_` breaks the rule on references, `racy` has an ordinary race, and
//! `guessed` breaks the rule only for some results of an approximate function.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(improper_ctypes_definitions)]
#[path = "../kernels/gpu.rs"]
mod gpu;
use core::cell::Cell;
use core::slice::{from_raw_parts, from_raw_parts_mut};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use gpu::*;

//@ requires grid_dim.x == 1 && block_dim.x == 64 && data.len() >= 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn own_element(data: &mut [u32]) {
    unsafe {
        let (t, tile) = (thread_idx_x() as usize, shared!(u32; 64));
        *tile.add(t) = data[t];
        sync_threads();
        data[t] = *tile.add(63 - t);
    }
}

//@ requires block_dim.x == 64 && rows <= 1000000 && data.len() >= rows * 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn own_element_of_each_row(data: &mut [u32], rows: usize) {
    unsafe {
        let (t, tile) = (thread_idx_x() as usize, shared!(u32; 64));
        let mut row = block_idx_x() as usize;
        while row < rows {
            *tile.add(t) = data[row * 64 + t];
            sync_threads();
            data[row * 64 + t] = *tile.add(63 - t);
            sync_threads();
            row += grid_dim_x() as usize;
        }
    }
}

//@ requires grid_dim.x == 1 && block_dim.x == 64 && data.len() >= 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_reverse_in_place(data: &mut [u32]) {
    let t = thread_idx_x() as usize;
    let other = data[63 - t];
    unsafe { sync_threads() };
    data[t] = other;
}

fn tree_sum(tile: &mut [u32], t: usize) -> u32 {
    let mut step = 32;
    while step > 0 {
        unsafe { sync_threads() };
        if t < step && tile[t + step] > tile[t] {
            tile[t] = tile[t + step];
        }
        step /= 2;
    }
    tile[t]
}

//@ requires grid_dim.x == 1 && block_dim.x == 64 && x.len() >= 64 && out.len() >= 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_tree_in_a_helper(x: &[u32], out: *mut u32) {
    unsafe {
        let (t, tile) = (thread_idx_x() as usize, shared!(u32; 64));
        *tile.add(t) = x[t];
        *out.add(t) = tree_sum(from_raw_parts_mut(tile, 64), t);
    }
}

fn read_then_wait(tile: &[u32], t: usize) -> u32 {
    let value = tile[63 - t];
    unsafe { sync_threads() };
    value
}

//@ requires grid_dim.x == 1 && block_dim.x == 64 && out.len() >= 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_refill_after_the_helpers_barrier(out: *mut u32, rounds: u32) {
    unsafe {
        let (t, tile) = (thread_idx_x() as usize, shared!(u32; 64));
        for round in 0..rounds {
            *tile.add(t) = round;
            sync_threads();
            *out.add(t) = read_then_wait(from_raw_parts(tile, 64), t);
        }
    }
}

//@ requires grid_dim.x == 1 && block_dim.x == 64 && out.len() >= 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn refill_after_a_barrier_outside(out: *mut u32, rounds: u32) {
    unsafe {
        let (t, tile) = (thread_idx_x() as usize, shared!(u32; 64));
        for round in 0..rounds {
            *tile.add(t) = round;
            sync_threads();
            *out.add(t) = read_then_wait(from_raw_parts(tile, 64), t);
            sync_threads();
        }
    }
}

struct Tile<'a> {
    cells: &'a mut [u32],
}

fn exchange(Tile { cells }: Tile, t: usize) -> u32 {
    cells[t] = 1;
    unsafe { sync_warp(FULL_MASK) };
    cells[t ^ 1]
}

//@ requires grid_dim.x == 1 && block_dim.x == 32 && out.len() >= 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_wrapped_slice(out: *mut u32) {
    let t = thread_idx_x() as usize;
    unsafe { *out.add(t) = exchange(Tile { cells: from_raw_parts_mut(shared!(u32; 32), 32) }, t) }
}

#[inline(never)]
fn run(work: impl FnOnce() -> u32) -> u32 {
    work()
}

//@ requires grid_dim.x == 1 && block_dim.x == 32 && out.len() >= 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_captured_reference(out: *mut u32) {
    unsafe {
        let slot = &mut *shared!(u32; 1);
        *out.add(thread_idx_x() as usize) = run(move || {
            if thread_idx_x() == 0 {
                *slot = 1;
            }
            sync_threads();
            *slot
        });
    }
}

//@ requires grid_dim.x == 1 && block_dim.x == 32 && out.len() >= 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn captured_pointer(out: *mut u32) {
    unsafe {
        let slot = shared!(u32; 1);
        *out.add(thread_idx_x() as usize) = run(move || {
            if thread_idx_x() == 0 {
                *slot = 1;
            }
            sync_threads();
            *slot
        });
    }
}

//@ requires bins.len() >= 4
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_atomic_through_mut(bins: &mut [u32]) {
    unsafe { AtomicU32::from_ptr(&raw mut bins[thread_idx_x() as usize % 4]) }.fetch_add(1, Relaxed);
}

//@ requires bins.len() >= 4
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn atomic_in_a_cell(bins: &[AtomicU32]) {
    bins[thread_idx_x() as usize % 4].fetch_add(1, Relaxed);
    unsafe { sync_threads() };
    bins[0].fetch_add(1, Relaxed);
}

fn add_twice(sum: &mut u32, term: &u32) {
    *sum += *term;
    *sum += *term;
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && a.len() >= 8 && i < 8 && j < 8
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_one_element_twice(a: *mut u32, i: usize, j: usize) {
    unsafe { add_twice(&mut *a.add(i), &*a.add(j)) }
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && a.len() >= 8 && i < 8 && j < 8 && i != j
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn two_elements(a: *mut u32, i: usize, j: usize) {
    unsafe { add_twice(&mut *a.add(i), &*a.add(j)) }
}

fn accumulate(sums: &mut [u32], terms: &[u32], n: usize) {
    for i in 0..n {
        sums[i] += terms[i];
    }
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && n <= 1000000 && a.len() >= 2 * n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn two_halves(a: &mut [u32], n: usize) {
    let (low, high) = a.split_at_mut(n);
    accumulate(low, high, n);
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && n <= 1000000 && a.len() >= n + 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_shifted_slices(a: *mut u32, n: usize) {
    unsafe { accumulate(from_raw_parts_mut(a.add(1), n), from_raw_parts(a, n), n) }
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && out.len() >= 1 && i < 4
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bad_local_twice(out: *mut u32, i: usize) {
    let mut values = [1, 2, 3, 4];
    let start = values.as_mut_ptr();
    unsafe {
        add_twice(&mut *start.add(i), &*start.add(2));
        *out = values[2];
    }
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && out.len() >= 1 && 0 < n && n < 8
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn halves_of_a_local(out: *mut u32, n: usize) {
    let mut values = [1; 16];
    let (low, high) = values.split_at_mut(8);
    accumulate(low, high, n);
    unsafe { *out = values[0] }
}

struct Counter {
    count: Cell<u32>,
}

fn bump(a: &Counter, b: &Counter) -> u32 {
    a.count.set(a.count.get() + 1);
    b.count.get()
}

//@ requires grid_dim.x == 1 && block_dim.x == 1 && out.len() >= 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn one_cell_twice(out: *mut u32) {
    let counter = Counter { count: Cell::new(0) };
    unsafe { *out = bump(&counter, &counter) }
}

//@ requires grid_dim.x == 1 && block_dim.x == 2 && data.len() >= 3
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn racy(data: &mut [u32]) {
    let t = thread_idx_x() as usize;
    unsafe { sync_threads() };
    data[t] = data[t + 1];
}

//@ allow shared_ref_writes
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn allowed_atomics(count: &u32) {
    let count = unsafe { AtomicU32::from_ptr(core::ptr::from_ref(count).cast_mut()) };
    count.fetch_add(1, Relaxed);
    unsafe { sync_threads() };
    count.fetch_add(1, Relaxed);
}

//@ requires grid_dim.x == 1 && block_dim.x == 2 && data.len() >= 2
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn guessed(data: &mut [u32], x: f32) {
    let first = data[0];
    unsafe { sync_threads() };
    if exp(x) > 2.0 {
        data[thread_idx_x() as usize] = first;
    }
}
