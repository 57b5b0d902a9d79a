//! A 3 x 3 convolution over channels, whose halo tile a 2-D strided loop fills.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires block_dim.x == 16 && block_dim.y == 16 && grid_dim.x == w.div_ceil(16) && grid_dim.y == h.div_ceil(16) && 1 <= w && w <= 4096 && 1 <= h && h <= 4096 && 0 <= c && c <= 64
//@ requires x.len() >= c * h * w && y.len() >= h * w && f.len() >= c * 9
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn conv_halo(x: *const f32, f: *const f32, y: *mut f32, c: i32, h: i32, w: i32) {
    let (tile, taps) = (gpu::shared!(f32; 342).cast::<[f32; 19]>(), gpu::shared!(f32; 9));
    let (tx, ty, x0, y0) = (_thread_idx_x() as i32, _thread_idx_y() as i32, _block_idx_x() as i32 * 16, _block_idx_y() as i32 * 16);
    let mut sum = 0.0;
    for ch in 0..c {
        for r in (ty..18).step_by(16) { for q in (tx..18).step_by(16) {
            let (gy, gx) = (y0 + r - 1, x0 + q - 1);
            (*tile.offset(r as isize))[q as usize] = if gy >= 0 && gy < h && gx >= 0 && gx < w { *x.offset(((ch * h + gy) * w + gx) as isize) } else { 0.0 };
        } }
        if ty < 3 && tx < 3 { *taps.offset((ty * 3 + tx) as isize) = *f.offset((ch * 9 + ty * 3 + tx) as isize); }
        _syncthreads();
        for r in 0..3 { for q in 0..3 { sum += (*tile.offset((ty + r) as isize))[(tx + q) as usize] * *taps.offset((r * 3 + q) as isize); } }
        _syncthreads();
    }
    if x0 + tx < w && y0 + ty < h { *y.offset(((y0 + ty) * w + x0 + tx) as isize) = sum; }
}
