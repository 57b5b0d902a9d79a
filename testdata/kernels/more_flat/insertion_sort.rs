//! Each thread sorts its own segment of sixteen keys.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires keys.len() >= 16 * segments
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn insertion_sort(keys: *mut i32, segments: u32) {
    let segment = gpu::global_x();
    if segment >= segments {
        return;
    }
    let own = unsafe { core::slice::from_raw_parts_mut(keys.add(segment as usize * 16), 16) };
    for i in 1..own.len() {
        let key = own[i];
        let mut j = i;
        while j > 0 && own[j - 1] > key {
            own[j] = own[j - 1];
            j -= 1;
        }
        own[j] = key;
    }
}
