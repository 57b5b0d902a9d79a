//! A block-strided loop holds a barrier, and its trip count differs in the last round.
//! expect: refuted barrier

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && out.len() >= grid_dim.x * 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn strided_loop_with_barrier(x: &[f32], out: *mut f32) {
    let mut sum = 0.0;
    for value in x.iter().skip(gpu::thread_idx_x() as usize).step_by(64) {
        sum += value;
        unsafe { gpu::sync_threads() };
    }
    unsafe { *out.add(gpu::global_x() as usize) = sum };
}
