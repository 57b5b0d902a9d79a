//! Each thread adds two neighbours to the total.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires x.len() == 2 * grid_dim.x * block_dim.x
//@ requires total.len() == 1
//@ ensures total[0] == (old(total[0]) + sum(i in 0..x.len(): x[i])) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn pair_total(x: &[u32], total: &[AtomicU32]) {
    let i = 2 * gpu::global_x() as usize;
    total[0].fetch_add(x[i].wrapping_add(x[i + 1]), Ordering::Relaxed);
}
