//! Evaluates a polynomial with a reversed iterator, under an enum of activations.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

#[derive(Clone, Copy)]
enum Clip {
    None,
    Below(f32),
    Between(f32, f32),
}

//@ requires values.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn horner(
    coefficients: &[f32],
    values: *mut f32,
    n: i32,
    mode: u32,
) {
    let i = gpu::global_x() as i32;
    if i >= n {
        return;
    }
    let clip = match mode {
        0 => Clip::None,
        1 => Clip::Below(0.0),
        _ => Clip::Between(0.0, 6.0),
    };
    let cell = unsafe { &mut *values.offset(i as isize) };
    let y = coefficients.iter().rev().fold(0.0, |acc, c| acc * *cell + c);
    *cell = match clip {
        Clip::None => y,
        Clip::Below(low) => y.max(low),
        Clip::Between(low, high) => y.max(low).min(high),
    };
}
