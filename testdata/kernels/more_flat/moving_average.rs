//! The window of the last outputs runs past the signal.
//! expect: refuted memory

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires signal.len() >= n && out.len() >= n && window >= 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn moving_average(
    signal: *const f32,
    out: *mut f32,
    n: usize,
    window: u32,
) {
    let i = gpu::global_x() as usize;
    if i < n {
        let total: f32 = (0..window as usize).map(|j| unsafe { *signal.add(i + j) }).sum();
        unsafe { *out.add(i) = total / window as f32 };
    }
}
