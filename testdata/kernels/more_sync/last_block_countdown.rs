//! Blocks count down, and the one that reaches zero reads what all have written.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires left.len() >= 1 && left[0] == grid_dim.x && total.len() >= 1 && partials.len() >= grid_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn last_block_countdown(
    partials: *mut u32,
    total: *mut u32,
    left: &[AtomicU32],
) {
    unsafe {
        if gpu::thread_idx_x() == 0 {
            *partials.add(gpu::block_idx_x() as usize) = gpu::block_idx_x();
            fence(Ordering::Release);
            if left[0].fetch_sub(1, Ordering::Relaxed) == 1 {
                fence(Ordering::Acquire);
                *total = (0..gpu::grid_dim_x() as usize)
                    .fold(0, |sum: u32, b| sum.wrapping_add(*partials.add(b)));
            }
        }
    }
}
