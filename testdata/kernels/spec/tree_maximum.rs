//! A tree finds each block's maximum, and an atomic the greatest of those.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires block_dim.x == 32 && x.len() == 32 * grid_dim.x && best.len() == 1
//@ ensures forall i in 0..x.len(): best[0] >= x[i]
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn tree_maximum(x: &[u32], best: &[AtomicU32]) {
    let tree = gpu::shared!(u32; 32);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        *tree.add(t) = x[gpu::global_x() as usize];
        gpu::sync_threads();
        let mut half = 16;
        while half > 0 {
            if t < half {
                *tree.add(t) = (*tree.add(t)).max(*tree.add(t + half));
            }
            gpu::sync_threads();
            half /= 2;
        }
        if t == 0 {
            best[0].fetch_max(*tree, Ordering::Relaxed);
        }
    }
}
