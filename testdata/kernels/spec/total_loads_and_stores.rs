//! A load and a store are no update.
//! expect: refuted ensures

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires total.len() == 1
//@ requires grid_dim.x * block_dim.x >= x.len()
//@ ensures total[0] == (old(total[0]) + sum(i in 0..x.len(): x[i])) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn total_loads_and_stores(x: &[u32], total: &[AtomicU32]) {
    if let Some(&v) = x.get(gpu::global_x() as usize) {
        total[0].store(total[0].load(Ordering::SeqCst).wrapping_add(v), Ordering::SeqCst);
    }
}
