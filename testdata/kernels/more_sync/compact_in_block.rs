//! Each block packs its odd values, with a counter in shared memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires x.len() >= grid_dim.x * block_dim.x && out.len() >= x.len() && counts.len() >= grid_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn compact_in_block(x: &[u32], out: *mut u32, counts: *mut u32) {
    unsafe {
        let count = gpu::shared!(u32; 1);
        if gpu::thread_idx_x() == 0 {
            *count = 0;
        }
        gpu::sync_threads();
        let value = x[gpu::global_x() as usize];
        if value % 2 == 1 {
            let slot = gpu::block::fetch_add_relaxed(count, 1);
            *out.add((gpu::block_idx_x() * gpu::block_dim_x() + slot) as usize) = value;
        }
        gpu::sync_threads();
        if gpu::thread_idx_x() == 0 {
            *counts.add(gpu::block_idx_x() as usize) = *count;
        }
    }
}
