//! Steps by a block, so blocks count elements again.
//! expect: refuted ensures

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires total.len() == 1
//@ ensures total[0] == (old(total[0]) + sum(i in 0..x.len(): x[i])) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn total_counts_twice(x: &[u32], total: &[AtomicU32]) {
    let mut i = gpu::global_x() as usize;
    while i < x.len() {
        total[0].fetch_add(x[i], Ordering::Relaxed);
        i += gpu::block_dim_x() as usize;
    }
}
