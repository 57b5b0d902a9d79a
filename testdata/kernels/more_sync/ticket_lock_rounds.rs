//! Every thread takes a ticket lock four times.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires tickets.len() >= 2 && tickets[0] == 0 && tickets[1] == 0 && data.len() >= 1 && grid_dim.x <= 1000
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ticket_lock_rounds(tickets: &[AtomicU32], data: *mut u32) {
    unsafe {
        for _ in 0..4 {
            let k = tickets[0].fetch_add(1, Ordering::Relaxed);
            while tickets[1].load(Ordering::Acquire) != k {}
            *data = (*data).wrapping_add(1);
            tickets[1].store(k.wrapping_add(1), Ordering::Release);
        }
    }
}
