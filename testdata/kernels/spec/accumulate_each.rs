//! Each thread adds to an element of its own, atomically.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires y.len() == x.len() && grid_dim.x * block_dim.x >= x.len()
//@ ensures forall i in 0..x.len(): y[i] == (old(y[i]) + x[i]) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn accumulate_each(x: &[u32], y: &[AtomicU32]) {
    let i = gpu::global_x() as usize;
    if i < x.len() {
        y[i].fetch_add(x[i], Ordering::Relaxed);
    }
}
