//! Fills a padded, transposed tile by a strided loop of 32 trips.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires block_dim.x == 128 && x.len() >= grid_dim.x * 4096 && y.len() >= grid_dim.x * 4096
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn long_padded_fill(x: *const f32, y: *mut f32) {
    let tile = gpu::shared!(f32; 4160);
    let (tid, base) = (_thread_idx_x() as usize, _block_idx_x() as usize * 4096);
    for i in (tid..4096).step_by(128) { *tile.add(i % 64 * 65 + i / 64) = *x.add(base + i); }
    _syncthreads();
    for i in (tid..4096).step_by(128) { *y.add(base + i) = *tile.add(i / 64 * 65 + i % 64); }
}
