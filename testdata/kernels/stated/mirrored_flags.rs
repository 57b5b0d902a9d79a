//! Each block raises the flag at the other end of the array, and waits for its own.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires block_dim.x == 1 && flags.len() >= grid_dim.x && data.len() >= grid_dim.x && out.len() >= grid_dim.x
//@ requires forall b in 0..grid_dim.x: flags[b] == 0
//@ protocol flag(flags, block.x = grid_dim.x - 1 - cell)
//@ requires grid_dim.x <= resident_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mirrored_flags(flags: &[AtomicU32], data: *mut u32, out: *mut u32) {
    let own = gpu::block_idx_x() as usize;
    let partner = gpu::grid_dim_x() as usize - 1 - own;
    unsafe { *data.add(partner) = 1 };
    flags[partner].store(1, Ordering::Release);
    while flags[own].load(Ordering::Acquire) == 0 {}
    unsafe { *out.add(own) = *data.add(own) };
}
