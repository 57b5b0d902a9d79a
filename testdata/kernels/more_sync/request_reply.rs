//! One block asks and the other answers, each through a flag of its own.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires grid_dim.x == 2 && block_dim.x == 1 && message.len() >= 1 && out.len() >= 1
//@ requires flags.len() >= 2 && flags[0] == 0 && flags[1] == 0
//@ requires grid_dim.x <= resident_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn request_reply(
    message: *mut u32,
    flags: &[AtomicU32],
    out: *mut u32,
) {
    unsafe {
        if gpu::block_idx_x() == 0 {
            *message = 7;
            flags[0].store(1, Ordering::SeqCst);
            while flags[1].load(Ordering::SeqCst) == 0 {}
            *out = *message;
        } else {
            while flags[0].load(Ordering::SeqCst) == 0 {}
            *message = (*message).wrapping_mul(6);
            flags[1].store(1, Ordering::SeqCst);
        }
    }
}
