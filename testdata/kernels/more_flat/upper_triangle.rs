//! Transposes in place, with one thread for each pair above the diagonal.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires m.len() >= n * n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn upper_triangle(m: *mut f32, n: usize) {
    let (i, j) = (gpu::global_y() as usize, gpu::global_x() as usize);
    if i < j && j < n {
        unsafe { core::ptr::swap(m.add(i * n + j), m.add(j * n + i)) };
    }
}
