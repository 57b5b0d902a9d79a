//! Each block counts its keys' last digits with atomics in shared memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

//@ requires block_dim.x == 64 && keys.len() >= n && counts.len() >= 16 * grid_dim.x
//@ ensures forall b in 0..grid_dim.x: forall d in 0..16: counts[b * 16 + d] == sum(i in b * 64..min(n, b * 64 + 64): (keys[i] % 16 == d) as u32) as u32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn digits_of_each_block(keys: *const u32, counts: *mut u32, n: usize) {
    let bins = gpu::shared!(u32; 16);
    let (t, i) = (gpu::thread_idx_x() as usize, gpu::global_x() as usize);
    if t < 16 {
        *bins.add(t) = 0;
    }
    gpu::sync_threads();
    if i < n {
        AtomicU32::from_ptr(bins.add(*keys.add(i) as usize % 16)).fetch_add(1, Relaxed);
    }
    gpu::sync_threads();
    if t < 16 {
        *counts.add(gpu::block_idx_x() as usize * 16 + t) = *bins.add(t);
    }
}
