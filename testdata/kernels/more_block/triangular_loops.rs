//! Barriers in an inner loop whose trip count is the outer index.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn triangular_loops(n: u32) {
    let s = gpu::shared!(u32; 32);
    let t = gpu::thread_idx_x() as usize;
    let mut v = 0;
    for i in 0..n {
        for j in 0..i {
            unsafe {
                *s.add(t) = v ^ j;
                gpu::sync_threads();
                v = *s.add(31 - t);
                gpu::sync_threads();
            }
        }
    }
}
