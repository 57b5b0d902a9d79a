//! Fills a swizzled tile by a strided loop of 16 trips.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires block_dim.x == 128 && x.len() >= grid_dim.x * 2048 && y.len() >= grid_dim.x * 2048
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn long_swizzled_fill(x: *const f32, y: *mut f32) {
    let tile = gpu::shared!(f32; 2048);
    let (tid, base) = (_thread_idx_x() as usize, _block_idx_x() as usize * 2048);
    let at = |r: usize, c: usize| r * 32 + (c ^ (r & 31));
    for i in (tid..2048).step_by(128) { *tile.add(at(i / 32, i % 32)) = *x.add(base + i); }
    _syncthreads();
    for i in (tid..2048).step_by(128) { *y.add(base + i) = *tile.add(at(i % 64, i / 64)); }
}
