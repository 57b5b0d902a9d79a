//! The least of 16 distances is looked up again, and the search stops at it.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;

//@ requires d.len() >= n * 16 && names.len() == 16 && out.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn nearest_centre(d: *const f32, names: *const u32, out: *mut u32, n: usize) {
    let i = _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize;
    if i >= n {
        return;
    }
    let (mut distance, mut least) = ([0.0f32; 16], f32::INFINITY);
    for c in 0..16 {
        let v = *d.add(i * 16 + c);
        distance[c] = if v == v { v } else { f32::MAX };
        least = least.min(distance[c]);
    }
    let mut at = 0;
    while at < 16 && least != distance[at] {
        at += 1;
    }
    *out.add(i) = *names.add(at);
}
