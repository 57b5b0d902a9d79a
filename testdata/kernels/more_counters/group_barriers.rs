//! Each half of a block has a named barrier of its own.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 128 && out.len() >= grid_dim.x * 128
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn group_barriers(out: *mut u32, rounds: u32) {
    unsafe {
        let cells = gpu::shared!(u32; 128);
        let t = gpu::thread_idx_x();
        let (group, mut value) = (t / 64, t);
        for _ in 0..rounds {
            *cells.add(t as usize) = value;
            bar_sync(1 + group, 64);
            value ^= *cells.add((group * 64 + 63 - t % 64) as usize);
            bar_sync(1 + group, 64);
        }
        *out.add(gpu::global_x() as usize) = value;
    }
}
