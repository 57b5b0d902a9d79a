//! Thread 0 tells the block how many rounds to run.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && counts.len() >= grid_dim.x && out.len() >= 64 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn broadcast_count(counts: &[u32], out: *mut f32) {
    let (n, s) = (gpu::shared!(u32; 1), gpu::shared!(f32; 64));
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        if t == 0 {
            *n = counts[gpu::block_idx_x() as usize];
        }
        *s.add(t) = 1.0;
        gpu::sync_threads();
        let mut v = 0.0;
        for _ in 0..*n {
            v += *s.add(63 - t);
            gpu::sync_threads();
            *s.add(t) = v;
            gpu::sync_threads();
        }
        *out.add(gpu::global_x() as usize) = v;
    }
}
