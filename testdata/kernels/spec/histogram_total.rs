//! A histogram, by a grid-stride loop.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires hist.len() == 16
//@ ensures forall b in 0..16: hist[b] == (old(hist[b]) + sum(i in 0..x.len(): (x[i] % 16 == b) as u32)) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn histogram_total(x: &[u32], hist: &[AtomicU32]) {
    let mut i = gpu::global_x() as usize;
    while i < x.len() {
        hist[(x[i] % 16) as usize].fetch_add(1, Ordering::Relaxed);
        i += gpu::grid_threads_x() as usize;
    }
}
