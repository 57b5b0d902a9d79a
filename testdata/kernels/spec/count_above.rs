//! Each thread counts its elements above a threshold, and adds the count once.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires total.len() == 1
//@ ensures total[0] == (old(total[0]) + sum(i in 0..x.len(): (x[i] > limit) as u32)) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn count_above(x: &[u32], limit: u32, total: &[AtomicU32]) {
    let (mut i, mut count) = (gpu::global_x() as usize, 0u32);
    while i < x.len() {
        if x[i] > limit {
            count = count.wrapping_add(1);
        }
        i += gpu::grid_threads_x() as usize;
    }
    total[0].fetch_add(count, Ordering::Relaxed);
}
