//! Threads poll a flag by adding zero to it.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires flags.len() >= 1 && flags[0] == 0 && data.len() >= 8 && out.len() >= grid_dim.x * block_dim.x
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn polled_by_addition(
    flags: &[AtomicU32],
    data: *mut u32,
    out: *mut u32,
) {
    unsafe {
        if gpu::global_x() == 0 {
            for i in 0..8 {
                *data.add(i) = 3;
            }
            fence(Ordering::Release);
            flags[0].fetch_add(1, Ordering::Relaxed);
        }
        while flags[0].fetch_add(0, Ordering::Relaxed) == 0 {}
        fence(Ordering::Acquire);
        *out.add(gpu::global_x() as usize) = *data.add(gpu::thread_idx_x() as usize % 8);
    }
}
