//! Two threads collide only if a key's hash and its neighbour's differ by one odd amount.
//! expect: refuted race

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires out.len() >= keys.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn needle_in_data(keys: &[u32], out: *mut u32) {
    let i = gpu::global_x() as usize;
    if i < keys.len() {
        let merges = i > 0 && keys[i] / 7 == keys[i - 1] / 3 + 918_273 && keys[i - 1] > 5_000_000;
        unsafe { *out.add(i - usize::from(merges)) = keys[i] };
    }
}
