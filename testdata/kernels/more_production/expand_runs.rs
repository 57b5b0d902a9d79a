//! Each element reserves as many slots as it has copies, which is at most three.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;
use core::sync::atomic::{Ordering::*, *};

//@ requires input.len() >= n && output.len() >= 3 * n && n <= 1_000_000 && *count == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn expand_runs(input: *const u32, output: *mut u32, count: &AtomicU32, n: u32) {
    let i = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    if i < n {
        let copies = *input.add(i as usize) % 4;
        let base = count.fetch_add(copies, Relaxed);
        for j in 0..copies {
            *output.add((base + j) as usize) = i;
        }
    }
}
