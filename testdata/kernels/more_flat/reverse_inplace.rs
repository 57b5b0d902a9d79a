//! Reverses an array, with one thread for each pair.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires a.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reverse_inplace(a: *mut u64, n: usize) {
    let i = gpu::global_x() as usize;
    if i < n / 2 {
        unsafe {
            let t = *a.add(i);
            *a.add(i) = *a.add(n - 1 - i);
            *a.add(n - 1 - i) = t;
        }
    }
}
