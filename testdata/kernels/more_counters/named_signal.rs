//! One warp tells another, with a named barrier, that a buffer is full.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 64 && out.len() >= grid_dim.x * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn named_signal(out: *mut u32) {
    unsafe {
        let buffer = gpu::shared!(u32; 32);
        let t = gpu::thread_idx_x() as usize;
        if t < 32 {
            *buffer.add(t) = 1;
            bar_arrive(1, 64);
        } else {
            bar_sync(1, 64);
            *out.add(gpu::global_x() as usize) = *buffer.add(63 - t);
        }
    }
}
