//! One block produces items and the other consumes them, with a flag for each.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires grid_dim.x == 2 && block_dim.x == 1 && data.len() >= flags.len() && out.len() >= flags.len()
//@ requires forall i in 0..flags.len(): flags[i] == 0
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn flag_per_item(
    flags: &[AtomicU32],
    data: *mut u32,
    out: *mut u32,
) {
    unsafe {
        for i in 0..flags.len() {
            if gpu::block_idx_x() == 0 {
                *data.add(i) = 1;
                flags[i].store(1, Ordering::Release);
            } else {
                while flags[i].load(Ordering::Acquire) == 0 {}
                *out.add(i) = *data.add(i);
            }
        }
    }
}
