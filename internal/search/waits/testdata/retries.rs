//! Loops that other threads delay and cannot block. Those named `endless_*` can run for ever.
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(improper_ctypes_definitions, unsafe_op_in_unsafe_fn, unused)]

#[path = "../../../../testdata/kernels/gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::*};
use gpu::{block_dim_x, block_idx_x, global_x, grid_dim_x, grid_threads_x, sync_threads, thread_idx_x};

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fetch_update(x: &[u32], cell: &AtomicU32) {
    for i in (global_x() as usize..x.len()).step_by(grid_threads_x() as usize) {
        let _ = cell.try_update(Relaxed, Relaxed, |old| old.checked_add(x[i]));
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn float_maximum(v: f32, bins: &[AtomicU32], keys: &[u32]) {
    let cell = &bins[keys[global_x() as usize] as usize];
    let mut old = cell.load(Relaxed);
    while f32::from_bits(old) < v {
        match cell.compare_exchange_weak(old, v.to_bits(), Relaxed, Relaxed) {
            Ok(_) => break,
            Err(now) => old = now,
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn double_addition(v: f64, cell: &AtomicU64) {
    let mut old = cell.load(Relaxed);
    loop {
        let assumed = old;
        let sum = (f64::from_bits(assumed) + v).to_bits();
        old = cell.compare_exchange(assumed, sum, Relaxed, Relaxed).unwrap_or_else(|now| now);
        if assumed == old {
            break;
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reloading(v: i32, cell: &AtomicI32) {
    let mut done = false;
    while !done {
        let old = cell.load(Relaxed);
        done = cell.compare_exchange_weak(old, old.wrapping_mul(v), Relaxed, Relaxed).is_ok();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn signed_minimum(v: i32, cell: &AtomicI32) {
    let mut old = cell.load(Relaxed);
    while let Err(now) = cell.compare_exchange(old, old.min(v), Relaxed, Relaxed) {
        old = now;
    }
}

//@ requires *next == 0 && n <= 1000000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn queue_of_chunks(next: &AtomicU32, n: u32, out: *mut u32) {
    let mut first = next.fetch_add(8, Relaxed);
    while first < n {
        for i in first..n.min(first + 8) {
            *out.add(i as usize) = i;
        }
        first = next.fetch_add(8, Relaxed);
    }
}

//@ requires *next == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn queue_of_a_block(next: &AtomicU32, n: u32, out: *mut u32) {
    let item = gpu::shared!(u32; 1);
    loop {
        if thread_idx_x() == 0 {
            *item = next.fetch_add(1, Relaxed);
        }
        sync_threads();
        let row = *item;
        sync_threads();
        if row >= n {
            break;
        }
        let mut i = thread_idx_x();
        while i < 4096 {
            *out.add(row as usize * 4096 + i as usize) = 0;
            i += block_dim_x();
        }
    }
}

//@ requires *next == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_queue_of_a_block(next: &AtomicU32, n: u32) {
    let item = gpu::shared!(u32; 1);
    loop {
        if thread_idx_x() == 0 {
            *item = next.fetch_add(1, Relaxed) % 8;
        }
        sync_threads();
        let row = *item;
        sync_threads();
        if row >= n {
            break;
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_stale_guess(cell: &AtomicU32) {
    let old = cell.load(Relaxed);
    while cell.compare_exchange(old, old.wrapping_add(1), Relaxed, Relaxed).is_err() {}
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_on_nan(v: f32, cell: &AtomicU32) {
    let mut old = cell.load(Relaxed);
    loop {
        let assumed = old;
        let sum = (f32::from_bits(assumed) + v).to_bits();
        old = cell.compare_exchange(assumed, sum, Relaxed, Relaxed).unwrap_or_else(|now| now);
        if f32::from_bits(assumed) == f32::from_bits(old) {
            break;
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_interference(cell: &AtomicU32) {
    loop {
        let old = cell.fetch_add(1, Relaxed).wrapping_add(1);
        if cell.compare_exchange(old, 0, Relaxed, Relaxed).is_ok() {
            break;
        }
    }
}

//@ requires *next == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_queue(next: &AtomicU32, n: u32) {
    while next.fetch_add(2, Relaxed) < n {}
}
