//! The first block waits until all the others have counted themselves.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires count.len() >= 1 && count[0] == 0 && partials.len() >= grid_dim.x && out.len() >= 1
//@ requires grid_dim.x <= resident_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn first_block_waits(
    count: &[AtomicU32],
    partials: *mut u32,
    out: *mut u32,
) {
    unsafe {
        if gpu::thread_idx_x() == 0 {
            if gpu::block_idx_x() > 0 {
                *partials.add(gpu::block_idx_x() as usize) = gpu::block_idx_x();
                fence(Ordering::Release);
                count[0].fetch_add(1, Ordering::Relaxed);
            } else {
                while count[0].load(Ordering::Acquire) != gpu::grid_dim_x() - 1 {}
                let mut all = 0;
                for i in 1..gpu::grid_dim_x() {
                    all ^= *partials.add(i as usize);
                }
                *out = all;
            }
        }
    }
}
