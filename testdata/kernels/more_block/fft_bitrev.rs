//! Stores at the bit-reversed index, as before a Fourier transform.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && data.len() >= 64 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fft_bitrev(data: *mut f32) {
    let s = gpu::shared!(f32; 64);
    let t = gpu::thread_idx_x();
    unsafe {
        let own = data.add(gpu::global_x() as usize);
        *s.add((t.reverse_bits() >> 26) as usize) = *own;
        gpu::sync_threads();
        *own = *s.add(t as usize);
    }
}
