//! Pads shared indices to avoid bank conflicts.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 128
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn padded_scan() {
    let s = gpu::shared!(f32; 132);
    let pad = |i: usize| i + (i >> 5);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        *s.add(pad(t)) = 1.0;
        gpu::sync_threads();
        let v = *s.add(pad(127 - t));
        gpu::sync_threads();
        *s.add(pad(t)) = v;
    }
}
