//! Doubles in place, between updates that synchronise.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires count.len() == 1
//@ ensures forall i in 0..x.len(): x[i] == (2 * old(x[i])) as u32
//@ ensures count[0] == (old(count[0]) + x.len()) as u32
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn double_and_count(x: &mut [u32], count: &[AtomicU32]) {
    let mut i = gpu::global_x() as usize;
    while i < x.len() {
        count[0].fetch_add(1, Ordering::SeqCst);
        x[i] = x[i].wrapping_mul(2);
        i += gpu::grid_threads_x() as usize;
    }
}
