//! Each even block hands a value to the odd one after it.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires block_dim.x == 32 && flags.len() >= grid_dim.x && data.len() >= grid_dim.x && out.len() >= grid_dim.x
//@ requires forall i in 0..flags.len(): flags[i] == 0
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn paired_blocks(
    flags: &[AtomicU32],
    data: *mut u32,
    out: *mut u32,
) {
    unsafe {
        let i = (gpu::block_idx_x() / 2) as usize;
        if gpu::thread_idx_x() == 0 {
            if gpu::block_idx_x() % 2 == 0 {
                *data.add(i) = 1;
                flags[i].store(1, Ordering::Release);
            } else {
                while flags[i].load(Ordering::Acquire) == 0 {}
                *out.add(i) = *data.add(i);
            }
        }
    }
}
