//! Threads append to a log that earlier launches have filled in part.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires used.len() >= 1 && used[0] + grid_dim.x * block_dim.x <= log.len() && log.len() <= u32::MAX
//@ protocol counter(used, start = used[0])
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn append_to_log(used: &[AtomicU32], log: &mut [u32]) {
    let slot = used[0].fetch_add(1, Ordering::Relaxed);
    log[slot as usize] = gpu::global_x();
}
