//! Only the lower half of each warp adds up, under a mask that names it.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x % 32 == 0 && 32 * sums.len() >= grid_dim.x * block_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn half_warp_sum(x: &[u32], sums: *mut u32) {
    let i = gpu::global_x() as usize;
    let mut sum = x.get(i).copied().unwrap_or(0);
    if gpu::lane_id() < 16 {
        for distance in [8, 4, 2, 1] {
            sum = sum.wrapping_add(unsafe { gpu::shuffle_xor(0xffff, sum, distance) });
        }
        if gpu::lane_id() == 0 {
            unsafe { *sums.add(i / 32) = sum };
        }
    }
}
