//! Each block normalises one segment, whose limits are monotone offsets.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires offsets.len() >= grid_dim.x + 1 && offsets[0] == 0 && offsets[grid_dim.x] <= 1 << 20 && d <= 1024 && x.len() >= offsets[grid_dim.x] * d
//@ requires forall s in 0..grid_dim.x: offsets[s] <= offsets[s + 1]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ragged_rows(x: *mut f32, offsets: *const i32, d: u32) {
    let s = _block_idx_x() as usize;
    let (first, limit) = (*offsets.add(s), *offsets.add(s + 1));
    for t in first..limit {
        for j in (_thread_idx_x()..d).step_by(_block_dim_x() as usize) { *x.add(t as usize * d as usize + j as usize) /= (limit - first) as f32; }
    }
}
