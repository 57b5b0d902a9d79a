//! Each warp's first lane posts a value, and the next warp reads it.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 128 && out.len() >= grid_dim.x * 128
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn warp_mailboxes(out: *mut u32) {
    unsafe {
        let (mail, full) = (gpu::shared!(u32; 4), gpu::shared!(u32; 4));
        let t = gpu::thread_idx_x() as usize;
        if t < 4 {
            *full.add(t) = 0;
        }
        gpu::sync_threads();
        if t % 32 == 0 {
            *mail.add(t / 32) = gpu::global_x();
            gpu::block::store_release(full.add(t / 32), 1);
        }
        let from = (t / 32 + 1) % 4;
        while gpu::block::load_acquire(full.add(from)) == 0 {}
        *out.add(gpu::global_x() as usize) = *mail.add(from);
    }
}
