//! Writes a number's decimal digits through a local buffer.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires out.len() >= 10 * x.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn digits(x: &[u32], out: *mut u8) {
    let i = gpu::global_x() as usize;
    if i >= x.len() {
        return;
    }
    let (mut v, mut n) = (x[i], 0);
    let mut buf = [0u8; 10];
    while v > 0 {
        buf[n] = (v % 10) as u8;
        v /= 10;
        n += 1;
    }
    for j in 0..n {
        unsafe { *out.add(10 * i + j) = buf[n - 1 - j] };
    }
}
