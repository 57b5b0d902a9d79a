//! Compaction in a grid-stride loop.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires count.len() >= 1 && count[0] == 0 && x.len() <= 1000000000 && out.len() >= x.len()
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn compact_strided(x: &[i32], count: &[AtomicU32], out: *mut i32) {
    unsafe {
        let stride = (gpu::grid_dim_x() * gpu::block_dim_x()) as usize;
        let mut i = gpu::global_x() as usize;
        while i < x.len() {
            if x[i] > 0 {
                *out.add(count[0].fetch_add(1, Ordering::Relaxed) as usize) = x[i];
            }
            i += stride;
        }
    }
}
