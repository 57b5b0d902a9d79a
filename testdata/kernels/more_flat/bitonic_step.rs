//! One step of a bitonic sort in global memory, at any power-of-two distance.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires n.is_power_of_two() && j.is_power_of_two() && j < n && keys.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bitonic_step(keys: *mut u32, n: u32, j: u32, k: u32) {
    let i = gpu::global_x();
    let p = i ^ j;
    if i < n && p > i {
        unsafe {
            let (a, b) = (*keys.add(i as usize), *keys.add(p as usize));
            if (a > b) == (i & k == 0) {
                *keys.add(i as usize) = b;
                *keys.add(p as usize) = a;
            }
        }
    }
}
