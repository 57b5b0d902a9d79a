//! The loop's own condition reads a flag from shared memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64
//@ allow non_termination
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn while_flag(limit: u32) {
    let (done, s) = (gpu::shared!(u32; 1), gpu::shared!(u32; 64));
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        if t == 0 {
            *done = 0;
        }
        *s.add(t) = t as u32;
        gpu::sync_threads();
        while *done == 0 {
            let v = *s.add((t + 1) & 63);
            gpu::sync_threads();
            *s.add(t) = v.wrapping_add(1);
            if t == 0 && v > limit {
                *done = 1;
            }
            gpu::sync_threads();
        }
    }
}
