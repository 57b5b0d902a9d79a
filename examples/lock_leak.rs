//! Keeps a maximum under a lock, and returns without unlocking when its value is too small.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
use core::arch::nvptx::*;
use core::sync::atomic::{AtomicU32, Ordering::*, fence};

//@ requires lock.len() == 1 && lock[0] == 0 && best.len() == 1 && block_dim.x == 1 && x.len() >= grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn maximum(lock: *const AtomicU32, best: *mut u32, x: *const u32) {
    unsafe {
        let value = *x.add(_block_idx_x() as usize);
        while (*lock).swap(1, Relaxed) != 0 {}
        fence(Acquire);
        if value <= *best {
            return;
        }
        *best = value;
        (*lock).store(0, Release);
    }
}
