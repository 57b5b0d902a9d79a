//! A test-and-test-and-set lock, which retries inside one loop.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires lock.len() >= 1 && lock[0] == 0 && total.len() >= 1
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn retried_lock(lock: &[AtomicU32], total: *mut u64) {
    unsafe {
        let mut done = false;
        while !done {
            if lock[0].load(Ordering::Relaxed) == 0 && lock[0].swap(1, Ordering::Relaxed) == 0 {
                fence(Ordering::Acquire);
                *total = (*total).wrapping_add(1);
                lock[0].store(0, Ordering::Release);
                done = true;
            }
        }
    }
}
