//! Threads take items from a counter until none is left.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires next.len() >= 1 && next[0] == 0 && x.len() <= 1000000 && out.len() >= x.len()
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn work_queue(x: &[f32], next: &[AtomicU32], out: *mut f32) {
    unsafe {
        loop {
            let item = next[0].fetch_add(1, Ordering::Relaxed) as usize;
            if item >= x.len() {
                break;
            }
            *out.add(item) = x[item] * 2.0;
        }
    }
}
