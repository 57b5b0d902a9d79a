//! A grid-stride loop multiplies, shuffles add each warp's products, and its first lane adds those to the total.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn, improper_ctypes_definitions)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

//@ requires block_dim.x == 256 && a.len() >= n && b.len() >= n && total.len() == 1
//@ ensures total[0] == (old(total[0]) + sum(i in 0..n: a[i] * b[i])) as i32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn dot_product_by_warps(a: *const i32, b: *const i32, total: &[AtomicI32], n: usize) {
    let mut v = 0i32;
    for i in (gpu::global_x() as usize..n).step_by(gpu::grid_threads_x() as usize) {
        v = v.wrapping_add((*a.add(i)).wrapping_mul(*b.add(i)));
    }
    for distance in [16, 8, 4, 2, 1] {
        v = v.wrapping_add(gpu::shuffle_down(!0, v as u32, distance) as i32);
    }
    if gpu::thread_idx_x() % 32 == 0 {
        total[0].fetch_add(v, Relaxed);
    }
}
