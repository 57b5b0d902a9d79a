//! Each block has a flag in global memory, for which block scope is enough.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && flags.len() >= grid_dim.x && data.len() >= grid_dim.x && out.len() >= grid_dim.x
//@ requires forall i in 0..flags.len(): flags[i] == 0
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn flag_per_block(flags: *mut u32, data: *mut u32, out: *mut u32) {
    unsafe {
        let i = gpu::block_idx_x() as usize;
        if gpu::thread_idx_x() == 0 {
            *data.add(i) = 1;
            gpu::block::store_release(flags.add(i), 1);
        } else if gpu::thread_idx_x() == 32 {
            while gpu::block::load_acquire(flags.add(i)) == 0 {}
            *out.add(i) = *data.add(i);
        }
    }
}
