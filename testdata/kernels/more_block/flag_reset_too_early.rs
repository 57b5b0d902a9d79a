//! Thread 0 clears the flag for the next round while others may still be reading it.
//! expect: refuted race

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32 && out.len() >= grid_dim.x * 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn flag_reset_too_early(out: *mut u32, rounds: u32) {
    let flag = gpu::shared!(u32; 1);
    let mut total = 0u32;
    for round in 0..rounds {
        unsafe {
            if gpu::thread_idx_x() == 0 {
                *flag = round;
            }
            gpu::sync_threads();
            total = total.wrapping_add(*flag);
        }
    }
    unsafe { *out.add(gpu::global_x() as usize) = total };
}
