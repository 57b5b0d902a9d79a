//! A grid-stride loop feeds a tree, whose root goes into the total.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires block_dim.x == 32
//@ requires total.len() == 1
//@ ensures total[0] == (old(total[0]) + sum(i in 0..x.len(): x[i])) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn strided_tree_total(x: &[u32], total: &[AtomicU32]) {
    let tree = gpu::shared!(u32; 32);
    let t = gpu::thread_idx_x() as usize;
    let (mut i, mut own) = (gpu::global_x() as usize, 0u32);
    while i < x.len() {
        own = own.wrapping_add(x[i]);
        i += gpu::grid_threads_x() as usize;
    }
    unsafe {
        *tree.add(t) = own;
        gpu::sync_threads();
        let mut half = 16;
        while half > 0 {
            if t < half {
                *tree.add(t) = (*tree.add(t)).wrapping_add(*tree.add(t + half));
            }
            gpu::sync_threads();
            half /= 2;
        }
        if t == 0 {
            total[0].fetch_add(*tree, Ordering::Relaxed);
        }
    }
}
