//! The lanes in range vote under a mask that an earlier ballot gave.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x % 32 == 0 && out.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ballot_under_mask(out: *mut u32, n: usize) {
    let i = gpu::global_x() as usize;
    unsafe {
        let mask = gpu::ballot(gpu::FULL_MASK, i < n);
        if i < n {
            *out.add(i) = gpu::ballot(mask, i % 3 == 0);
        }
    }
}
