//! The shuffles start at a distance of 8, so the upper half of each warp is left out.
//! expect: refuted ensures

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 128 && x.len() >= n && sums.len() >= grid_dim.x
//@ ensures forall b in 0..grid_dim.x: sums[b] == sum(i in b * 128..min(n, b * 128 + 128): x[i]) as u32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn sum_skips_a_shuffle(x: *const u32, sums: *mut u32, n: usize) {
    let warps = gpu::shared!(u32; 4);
    let (t, i) = (gpu::thread_idx_x() as usize, gpu::global_x() as usize);
    let mut v = if i < n { *x.add(i) } else { 0 };
    for distance in [8, 4, 2, 1] {
        v = v.wrapping_add(gpu::shuffle_down(!0, v, distance));
    }
    if t % 32 == 0 {
        *warps.add(t / 32) = v;
    }
    gpu::sync_threads();
    if t == 0 {
        for w in 1..4 {
            v = v.wrapping_add(*warps.add(w));
        }
        *sums.add(gpu::block_idx_x() as usize) = v;
    }
}
