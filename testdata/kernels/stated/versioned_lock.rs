//! A lock that is free while its version is even.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires version.len() >= 1 && total.len() >= 1
//@ protocol spin_lock(version, start = version[0], free = value % 2 == 0)
//@ requires version[0] % 2 == 0
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn versioned_lock(version: &[AtomicU32], total: *mut u32) {
    loop {
        let seen = version[0].load(Ordering::Relaxed);
        if seen % 2 == 0 && version[0].compare_exchange(seen, seen + 1, Ordering::Acquire, Ordering::Relaxed).is_ok() {
            unsafe { *total = (*total).wrapping_add(1) };
            version[0].store(seen.wrapping_add(2), Ordering::Release);
            return;
        }
    }
}
