//! Loads the next tile into one half of a buffer while it reads the other.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32 && x.len() >= tiles * 32 && tiles >= 1 && out.len() >= grid_dim.x * 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn prefetch_double(x: &[f32], out: *mut f32, tiles: usize) {
    let s = gpu::shared!(f32; 64);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        *s.add(t) = x[t];
        gpu::sync_threads();
        let mut acc = 0.0;
        for i in 0..tiles {
            if i + 1 < tiles {
                *s.add(((i + 1) & 1) * 32 + t) = x[(i + 1) * 32 + t];
            }
            for j in 0..32 {
                acc += *s.add((i & 1) * 32 + j);
            }
            gpu::sync_threads();
        }
        *out.add(gpu::global_x() as usize) = acc;
    }
}
