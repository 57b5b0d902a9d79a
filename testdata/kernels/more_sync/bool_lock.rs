//! A test-and-test-and-set lock on a Boolean, which retries inside one loop.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicBool, Ordering};

//@ requires lock.len() >= 1 && lock[0] == 0 && total.len() >= 1
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bool_lock(lock: &[AtomicBool], total: *mut u64) {
    unsafe {
        let mut done = false;
        while !done {
            if !lock[0].load(Ordering::Relaxed) && !lock[0].swap(true, Ordering::Acquire) {
                *total = (*total).wrapping_add(1);
                lock[0].store(false, Ordering::Release);
                done = true;
            }
        }
    }
}
