//! Writes [B, S, H, D] as [B, H, S, D], with a thread for each element read.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires s >= 1 && h >= 1 && d >= 1 && b * s * h * d <= i32::MAX && src.len() >= b * s * h * d && dst.len() >= b * s * h * d
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scatter_heads(src: *const f32, dst: *mut f32, b: u32, s: u32, h: u32, d: u32) {
    let i = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    if i >= b * s * h * d { return; }
    let (e, t) = (i % d, i / d);
    let (head, t) = (t % h, t / h);
    let (at, batch) = (t % s, t / s);
    *dst.add((((batch * h + head) * s + at) * d + e) as usize) = *src.add(i as usize);
}
