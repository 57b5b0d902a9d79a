//! Eight threads set bits of one byte with a plain read and write.
//! expect: refuted race

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires 8 * bits.len() >= flags.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn pack_bits(flags: &[u32], bits: *mut u8) {
    let i = gpu::global_x() as usize;
    if i < flags.len() && flags[i] != 0 {
        unsafe { *bits.add(i >> 3) |= 1 << (i & 7) };
    }
}
