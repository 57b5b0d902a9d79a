//! Each block waits for the prefix of the one before, and publishes its own.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires x.len() >= grid_dim.x && prefix.len() >= grid_dim.x && ready.len() >= grid_dim.x
//@ requires forall b in 0..grid_dim.x: ready[b] == 0
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn chained_scan(x: &[u32], prefix: *mut u32, ready: *mut u32) {
    unsafe {
        let block = gpu::block_idx_x() as usize;
        if gpu::thread_idx_x() == 0 {
            let mut before = 0;
            if block > 0 {
                while gpu::device::load_acquire(ready.add(block - 1)) == 0 {}
                before = *prefix.add(block - 1);
            }
            *prefix.add(block) = x[block].wrapping_add(before);
            gpu::device::store_release(ready.add(block), 1);
        }
    }
}
