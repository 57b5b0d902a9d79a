//! An atomic load and an atomic store are no atomic addition.
//! expect: refuted ensures

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires x.len() == grid_dim.x * block_dim.x
//@ requires total.len() == 1
//@ ensures total[0] == (old(total[0]) + sum(i in 0..x.len(): x[i])) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn lost_update(x: &[u32], total: &[AtomicU32]) {
    let before = total[0].load(Ordering::Relaxed);
    total[0].store(before.wrapping_add(x[gpu::global_x() as usize]), Ordering::Relaxed);
}
