//! A lock in CUDA's style: relaxed swaps, with a fence after the first and before the second.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires state.len() >= 2 && state[0] == 0
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fenced_lock(state: *mut u32) {
    unsafe {
        while gpu::device::swap_relaxed(state, 1) != 0 {}
        gpu::device::fence();
        *state.add(1) = (*state.add(1)).wrapping_add(gpu::thread_idx_x());
        gpu::device::fence();
        gpu::device::swap_relaxed(state, 0);
    }
}
