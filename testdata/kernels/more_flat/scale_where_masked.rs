//! A grid-stride loop scales in place only the elements that a mask selects.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires x.len() >= n && mask.len() >= n
//@ ensures forall i in 0..n: x[i] == if mask[i] != 0 { old(x[i]) * scale } else { old(x[i]) }
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scale_where_masked(x: *mut f32, mask: *const u8, scale: f32, n: usize) {
    for i in (gpu::global_x() as usize..n).step_by(gpu::grid_threads_x() as usize) {
        if *mask.add(i) != 0 {
            *x.add(i) *= scale;
        }
    }
}
