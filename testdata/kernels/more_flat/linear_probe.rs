//! A lookup in an open-addressed table whose size is not known.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires slots.len() >= 1 && found.len() >= keys.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn linear_probe(slots: &[u64], keys: &[u64], found: *mut bool) {
    let i = gpu::global_x() as usize;
    if i >= keys.len() {
        return;
    }
    let mut at = (keys[i].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % slots.len();
    let mut hit = false;
    for _ in 0..slots.len() {
        if slots[at] == 0 {
            break;
        }
        if slots[at] == keys[i] {
            hit = true;
            break;
        }
        at += 1;
        if at == slots.len() {
            at = 0;
        }
    }
    unsafe { *found.add(i) = hit };
}
