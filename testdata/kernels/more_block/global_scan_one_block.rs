//! One block scans an array of any length, through two global buffers.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires grid_dim.x == 1 && a.len() >= n && b.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn global_scan_one_block(a: *mut u32, b: *mut u32, n: usize) {
    let (t, threads) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    let mut d = 1;
    unsafe {
        while d < n {
            for i in (t..n).step_by(threads) {
                *b.add(i) =
                    if i >= d { (*a.add(i)).wrapping_add(*a.add(i - d)) } else { *a.add(i) };
            }
            gpu::sync_threads();
            for i in (t..n).step_by(threads) {
                *a.add(i) = *b.add(i);
            }
            gpu::sync_threads();
            d *= 2;
        }
    }
}
