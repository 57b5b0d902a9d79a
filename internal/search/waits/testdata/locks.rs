//! Locks. Those named `endless_*` can hang.
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(improper_ctypes_definitions, unsafe_op_in_unsafe_fn, unused)]

#[path = "../../../../testdata/kernels/gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::*};
use gpu::{block_dim_x, block_idx_x, global_x, grid_dim_x, grid_threads_x, sync_threads, thread_idx_x};

fn take(lock: &AtomicU32) {
    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
}

//@ requires *lock == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn backing_off(lock: &AtomicU32) {
    let mut delay = 1u32;
    while lock.swap(1, Acquire) != 0 {
        for _ in 0..delay {
            core::hint::spin_loop();
        }
        delay = (delay * 2).min(256);
    }
    lock.swap(0, Release);
}

//@ requires *lock == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn testing_first(lock: &AtomicU32) {
    while lock.compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {
        while lock.load(Relaxed) != 0 {}
    }
    lock.store(0, Release);
}

//@ requires *word == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn one_bit(word: &AtomicU32) {
    while word.fetch_or(1, Acquire) & 1 != 0 {}
    word.fetch_and(!1, Release);
}

//@ requires locks.len() >= n && forall i in 0..n: locks[i] == 0
//@ requires forall i in 0..keys.len(): keys[i] < n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn one_for_each_key(locks: *const AtomicU32, n: u32, keys: &[u32]) {
    let lock = &*locks.add(keys[global_x() as usize] as usize);
    take(lock);
    lock.store(0, Release);
}

//@ requires forall i in 0..locks.len(): locks[i] == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn two_in_order(locks: &[AtomicU32], from: &[u32], to: &[u32]) {
    let (a, b) = (from[global_x() as usize] as usize, to[global_x() as usize] as usize);
    if a != b {
        take(&locks[a.min(b)]);
        take(&locks[a.max(b)]);
        locks[a].store(0, Release);
        locks[b].store(0, Release);
    }
}

//@ requires *outer == 0 && *inner == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn nested(outer: &AtomicU32, inner: &AtomicU32) {
    take(outer);
    take(inner);
    inner.store(0, Release);
    outer.store(0, Release);
}

//@ requires *version % 2 == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn versioned(version: &AtomicU32) {
    loop {
        let seen = version.load(Relaxed);
        if seen % 2 == 0 && version.compare_exchange(seen, seen + 1, Acquire, Relaxed).is_ok() {
            return version.store(seen.wrapping_add(2), Release);
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn tickets_in_shared_memory() {
    let cells = gpu::shared!(u32; 2);
    if thread_idx_x() == 0 {
        *cells = 0;
        *cells.add(1) = 0;
    }
    sync_threads();
    let ticket = gpu::block::fetch_add_relaxed(cells, 1);
    while gpu::block::load_acquire(cells.add(1)) != ticket {}
    gpu::block::store_release(cells.add(1), ticket + 1);
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_unless_free(lock: &AtomicU32) {
    take(lock);
    lock.store(0, Release);
}

//@ requires *lock == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_leak(lock: &AtomicU32, n: u32) {
    take(lock);
    if global_x() < n {
        lock.store(0, Release);
    }
}

//@ requires *lock == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_across_barrier(lock: &AtomicU32) {
    take(lock);
    sync_threads();
    lock.store(0, Release);
}

//@ requires forall i in 0..locks.len(): locks[i] == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_in_any_order(locks: &[AtomicU32], from: &[u32], to: &[u32]) {
    let (a, b) = (from[global_x() as usize] as usize, to[global_x() as usize] as usize);
    if a != b {
        take(&locks[a]);
        take(&locks[b]);
        locks[a].store(0, Release);
        locks[b].store(0, Release);
    }
}

//@ requires *next == 0 && *serving == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_skipping_a_ticket(next: &AtomicU32, serving: &AtomicU32) {
    let ticket = next.fetch_add(1, Relaxed);
    while serving.load(Acquire) != ticket {}
    serving.store(ticket + 2, Release);
}
