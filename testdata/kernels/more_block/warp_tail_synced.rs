//! A reduction whose last warp uses `sync_warp`.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 128 && out.len() >= grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn warp_tail_synced(out: *mut f32) {
    let s = gpu::shared!(f32; 128);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        *s.add(t) = 1.0;
        gpu::sync_threads();
        if t < 64 {
            *s.add(t) += *s.add(t + 64);
        }
        gpu::sync_threads();
        if t < 32 {
            let mut v = *s.add(t);
            let mut d = 32;
            while d > 0 {
                v += *s.add(t + d);
                gpu::sync_warp(gpu::FULL_MASK);
                *s.add(t) = v;
                gpu::sync_warp(gpu::FULL_MASK);
                d /= 2;
            }
            if t == 0 {
                *out.add(gpu::block_idx_x() as usize) = v;
            }
        }
    }
}
