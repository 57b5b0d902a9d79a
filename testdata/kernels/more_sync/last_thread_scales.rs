//! Threads add to a total atomically, and the last to finish scales it.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires done.len() >= 1 && done[0] == 0 && total.len() >= 1 && x.len() >= grid_dim.x * block_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn last_thread_scales(x: &[f32], total: *mut f32, done: *mut u32) {
    unsafe {
        let threads = gpu::grid_dim_x() * gpu::block_dim_x();
        gpu::device::fetch_add_f32(total, x[gpu::global_x() as usize]);
        if gpu::device::fetch_add_acq_rel(done, 1) + 1 == threads {
            *total /= threads as f32;
        }
    }
}
