//! A divisor is zero for just one pair of parameters, which no sampled launch hits.
//! expect: refuted panic

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires out.len() >= grid_dim.x * block_dim.x && rows <= 100000 && pitch <= 100000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn needle_in_scalars(out: *mut u32, rows: u32, pitch: u32) {
    if rows > pitch {
        let slack = (rows * 1021 + pitch * 7).wrapping_sub(77_777_777);
        unsafe { *out.add(gpu::global_x() as usize) = 1000 / slack };
    }
}
