//! One warp fills a buffer for another, which says with a second named barrier when it has read it.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 64 && x.len() >= tiles * 32 && out.len() >= grid_dim.x * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn named_hand_over(x: *const u32, out: *mut u32, tiles: usize) {
    unsafe {
        let buffer = gpu::shared!(u32; 32);
        let t = gpu::thread_idx_x() as usize;
        let mut sum = 0;
        for k in 0..tiles {
            if t < 32 {
                *buffer.add(t) = *x.add(k * 32 + t);
                bar_arrive(1, 64);
                bar_sync(2, 64);
            } else {
                bar_sync(1, 64);
                sum ^= *buffer.add(63 - t);
                bar_arrive(2, 64);
            }
        }
        *out.add(gpu::global_x() as usize) = sum;
    }
}
