//! Each thread counts into its own column, and then sums rows.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires dynamic_shared >= 4 * bins * block_dim.x && bins >= 1 && out.len() >= grid_dim.x * bins
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn private_columns(x: &[u32], out: *mut u32, bins: usize) {
    let s = gpu::dynamic_shared::<u32>();
    let (t, n) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    unsafe {
        for b in 0..bins {
            *s.add(b * n + t) = 0;
        }
        if let Some(&v) = x.get(gpu::global_x() as usize) {
            *s.add(v as usize % bins * n + t) += 1;
        }
        gpu::sync_threads();
        for b in (t..bins).step_by(n) {
            let mut sum = 0u32;
            for u in 0..n {
                sum = sum.wrapping_add(*s.add(b * n + u));
            }
            *out.add(gpu::block_idx_x() as usize * bins + b) = sum;
        }
    }
}
