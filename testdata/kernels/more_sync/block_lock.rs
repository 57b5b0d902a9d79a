//! One thread takes a lock for its block, whose threads then add to a row together.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::asm;

//@ requires lock.len() >= 1 && lock[0] == 0 && row.len() >= block_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn block_lock(lock: *mut u32, row: *mut f32) {
    unsafe {
        let t = gpu::thread_idx_x() as usize;
        if t == 0 {
            while gpu::device::compare_and_swap_acquire(lock, 0, 1) != 0 {}
        }
        asm!("barrier.sync 0;");
        *row.add(t) += 1.0;
        asm!("barrier.sync 0;");
        if t == 0 {
            gpu::device::store_release(lock, 0);
        }
    }
}
