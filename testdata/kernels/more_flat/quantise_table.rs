//! A value of exactly one lands past the end of the palette.
//! expect: refuted panic

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires palette.len() == 16 && out.len() >= levels.len()
//@ requires forall i in 0..levels.len(): levels[i] <= 1000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn quantise_table(levels: &[u16], palette: &[u32], out: *mut u32) {
    let i = gpu::global_x() as usize;
    if let Some(&level) = levels.get(i) {
        unsafe { *out.add(i) = palette[usize::from(level) * 16 / 1000] };
    }
}
