//! A block finds the position of a row's greatest value in a shared tree, and gathers by it.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires block_dim.x == 256 && 1 <= n && n <= 1 << 20 && x.len() >= grid_dim.x * n && labels.len() >= n && out.len() >= grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn tree_argmax(x: *const f32, labels: *const u32, out: *mut u32, n: i32) {
    let (sv, si) = (gpu::shared!(f32; 256), gpu::shared!(i32; 256));
    let (tid, row) = (_thread_idx_x() as usize, _block_idx_x() as usize);
    let (mut best, mut at) = (f32::NEG_INFINITY, -1i32);
    let mut i = tid as i32;
    while i < n {
        let v = *x.add(row * n as usize + i as usize);
        if at < 0 || v > best { (best, at) = (v, i); }
        i += 256;
    }
    (*sv.add(tid), *si.add(tid)) = (best, at);
    _syncthreads();
    let mut s = 128;
    while s > 0 {
        if tid < s && *si.add(tid + s) >= 0 && *sv.add(tid + s) > *sv.add(tid) { (*sv.add(tid), *si.add(tid)) = (*sv.add(tid + s), *si.add(tid + s)); }
        _syncthreads();
        s >>= 1;
    }
    let at = *si;
    if tid == 0 && at >= 0 { *out.add(row) = *labels.offset(at as isize); }
}
