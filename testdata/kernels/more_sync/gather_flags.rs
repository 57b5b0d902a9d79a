//! Every block posts a value under its flag, and the first waits for each in turn.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires posts.len() >= grid_dim.x && ready.len() >= grid_dim.x && total.len() >= 1
//@ requires forall b in 0..grid_dim.x: ready[b] == 0
//@ requires grid_dim.x <= resident_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn gather_flags(
    posts: *mut u32,
    ready: &[AtomicU32],
    total: *mut u32,
) {
    unsafe {
        let block = gpu::block_idx_x() as usize;
        if gpu::thread_idx_x() != 0 {
            return;
        }
        *posts.add(block) = block as u32;
        fence(Ordering::Release);
        ready[block].store(1, Ordering::Relaxed);
        if block == 0 {
            let mut sum = 0u32;
            for other in 0..gpu::grid_dim_x() as usize {
                while ready[other].load(Ordering::Relaxed) == 0 {}
                fence(Ordering::Acquire);
                sum = sum.wrapping_add(*posts.add(other));
            }
            *total = sum;
        }
    }
}
