//! Lane 0 loads a row's number and a shuffle hands it to the warp.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires block_dim.x % 32 == 0 && d <= 4096 && ids.len() >= n && out.len() >= n * d && table.len() >= rows * d && (forall i in 0..n: ids[i] < rows)
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn broadcast_row(ids: *const u32, table: *const f32, out: *mut f32, n: u32, rows: u32, d: u32) {
    let (warp, lane) = ((_block_idx_x() * _block_dim_x() + _thread_idx_x()) / 32, _thread_idx_x() % 32);
    if warp >= n { return; }
    let id = gpu::shuffle(!0, if lane == 0 { *ids.add(warp as usize) } else { 0 }, 0);
    for j in (lane..d).step_by(32) { *out.add(warp as usize * d as usize + j as usize) = *table.add(id as usize * d as usize + j as usize); }
}
