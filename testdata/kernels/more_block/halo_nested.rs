//! Two nested strided loops fill a padded tile.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 16 && block_dim.y == 16 && b.len() >= w * h
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn halo_nested(b: *mut f32, w: usize, h: usize) {
    let s = gpu::shared!(f32; 420);
    let (tx, ty) = (gpu::thread_idx_x() as usize, gpu::thread_idx_y() as usize);
    let (x, y) = (gpu::global_x() as usize, gpu::global_y() as usize);
    unsafe {
        for r in (ty..20).step_by(16) {
            for c in (tx..20).step_by(16) {
                *s.add(r * 21 + c) = 1.0;
            }
        }
        gpu::sync_threads();
        let mut acc = 0.0;
        for dy in 0..5 {
            for dx in 0..5 {
                acc += *s.add((ty + dy) * 21 + tx + dx);
            }
        }
        if x < w && y < h {
            *b.add(y * w + x) = acc;
        }
    }
}
