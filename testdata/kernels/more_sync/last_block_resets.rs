//! The last block adds the partial sums up, and resets the counter for the next launch.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires done.len() >= 1 && done[0] == 0 && total.len() >= 1 && partials.len() >= grid_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn last_block_resets(
    partials: *mut u32,
    total: *mut u32,
    done: &[AtomicU32],
) {
    unsafe {
        if gpu::thread_idx_x() == 0 {
            *partials.add(gpu::block_idx_x() as usize) = gpu::block_idx_x();
            fence(Ordering::Release);
            if done[0].fetch_add(1, Ordering::Relaxed) == gpu::grid_dim_x() - 1 {
                fence(Ordering::Acquire);
                *total = (0..gpu::grid_dim_x() as usize)
                    .fold(0, |sum: u32, b| sum.wrapping_add(*partials.add(b)));
                done[0].store(0, Ordering::Relaxed);
            }
        }
    }
}
