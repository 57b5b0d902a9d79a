//! A block keeps its greatest value under a lock in shared memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires x.len() >= grid_dim.x * block_dim.x && out.len() >= grid_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shared_lock(x: &[u32], out: *mut u32) {
    unsafe {
        let lock = gpu::shared!(u32; 1);
        let best = gpu::shared!(u32; 1);
        if gpu::thread_idx_x() == 0 {
            *lock = 0;
            *best = 0;
        }
        gpu::sync_threads();
        let value = x[gpu::global_x() as usize];
        while gpu::block::compare_and_swap_acquire(lock, 0, 1) != 0 {}
        *best = (*best).max(value);
        gpu::block::store_release(lock, 0);
        gpu::sync_threads();
        if gpu::thread_idx_x() == 0 {
            *out.add(gpu::block_idx_x() as usize) = *best;
        }
    }
}
