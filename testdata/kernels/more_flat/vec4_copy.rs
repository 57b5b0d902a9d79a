//! Copies four floats at a time, and then the tail one by one.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires src.len() >= n && dst.len() >= n && src.is_aligned_to(16) && dst.is_aligned_to(16)
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn vec4_copy(src: *const f32, dst: *mut f32, n: usize) {
    #[repr(C, align(16))]
    #[derive(Clone, Copy)]
    struct V([f32; 4]);
    let (id, stride) = (gpu::global_x() as usize, gpu::grid_threads_x() as usize);
    let mut i = id;
    unsafe {
        while i < n / 4 {
            *dst.cast::<V>().add(i) = *src.cast::<V>().add(i);
            i += stride;
        }
        let mut j = n / 4 * 4 + id;
        while j < n {
            *dst.add(j) = *src.add(j);
            j += stride;
        }
    }
}
