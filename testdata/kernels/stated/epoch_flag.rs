//! A flag that is never reset: each launch raises it to a new epoch.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires ready.len() >= 1 && ready[0] != epoch && data.len() >= 1 && out.len() >= grid_dim.x * block_dim.x
//@ protocol flag(ready, start = ready[0], raised = value == epoch)
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn epoch_flag(epoch: u32, ready: &[AtomicU32], data: *mut u32, out: *mut u32) {
    let i = gpu::global_x() as usize;
    if i == 0 {
        unsafe { *data = epoch };
        ready[0].store(epoch, Ordering::Release);
    }
    while ready[0].load(Ordering::Acquire) != epoch {}
    unsafe { *out.add(i) = *data };
}
