//! Each thread takes one contiguous share of the data.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires data.len() >= n && n <= 1000000000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn chunked_range(data: *mut u32, n: u32) {
    let threads = gpu::grid_threads_x();
    let per = n.div_ceil(threads) as u64;
    let start = gpu::global_x() as u64 * per;
    let end = (start + per).min(n as u64);
    for i in start..end {
        unsafe { *data.add(i as usize) += 1 };
    }
}
