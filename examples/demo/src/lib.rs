//! Two kernels for `cuq verify`: it proves the first, and finds the race in the second.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x};

fn global_index() -> usize {
    unsafe { (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize }
}

/// `y = a * x + y`, with one thread for each element.
//@ requires x.len() >= n && y.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn saxpy(a: f32, x: *const f32, y: *mut f32, n: usize) {
    let i = global_index();
    if i < n {
        unsafe { *y.add(i) += a * *x.add(i) };
    }
}

/// Moves every element one place to the left, in place.
//@ requires a.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shift(a: *mut u32, n: usize) {
    let i = global_index();
    if i + 1 < n {
        let next = unsafe { *a.add(i + 1) };
        unsafe { *a.add(i) = next };
    }
}
