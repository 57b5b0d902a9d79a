//! Each thread fills its own segment, between sorted offsets.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires offsets.len() == n + 1
//@ requires forall i in 0..n + 1: offsets[i] <= out.len()
//@ requires forall i in 0..n + 1: forall j in 0..i: offsets[j] <= offsets[i]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn segments_csr_write(offsets: &[u32], out: *mut u32, n: usize) {
    let s = gpu::global_x() as usize;
    if s < n {
        for j in offsets[s]..offsets[s + 1] {
            unsafe { *out.add(j as usize) = s as u32 };
        }
    }
}
