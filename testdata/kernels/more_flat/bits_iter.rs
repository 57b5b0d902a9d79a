//! Visits the set bits of a mask.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires w.len() >= 32 && out.len() >= masks.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bits_iter(masks: &[u32], w: &[f32], out: *mut f32) {
    let i = gpu::global_x() as usize;
    if i >= masks.len() {
        return;
    }
    let (mut m, mut s) = (masks[i], 0.0);
    while m != 0 {
        s += w[m.trailing_zeros() as usize];
        m &= m - 1;
    }
    unsafe { *out.add(i) = s };
}
