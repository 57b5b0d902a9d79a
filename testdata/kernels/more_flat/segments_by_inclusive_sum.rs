//! Each thread fills a segment from its start, but the starts are an inclusive scan of the lengths.
//! expect: refuted memory

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires starts.len() >= n && lengths.len() >= n
//@ requires forall i in 0..n: starts[i] == sum(j in 0..=i: lengths[j])
//@ requires sum(j in 0..n: lengths[j]) <= out.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn segments_by_inclusive_sum(starts: *const u32, lengths: *const u32, out: *mut u32, n: u32) {
    let i = gpu::global_x() as usize;
    if i < n as usize {
        unsafe {
            let start = *starts.add(i) as usize;
            for j in 0..*lengths.add(i) as usize {
                *out.add(start + j) = i as u32;
            }
        }
    }
}
