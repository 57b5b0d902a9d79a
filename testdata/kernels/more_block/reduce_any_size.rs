//! A tree reduction for any block size, which rounds each half up.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires dynamic_shared >= 4 * block_dim.x && out.len() >= grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reduce_any_size(x: &[f32], out: *mut f32) {
    let s = gpu::dynamic_shared::<f32>();
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        *s.add(t) = x.get(gpu::global_x() as usize).copied().unwrap_or(0.0);
        gpu::sync_threads();
        let mut n = gpu::block_dim_x() as usize;
        while n > 1 {
            let half = n.div_ceil(2);
            if t + half < n {
                *s.add(t) += *s.add(t + half);
            }
            gpu::sync_threads();
            n = half;
        }
        if t == 0 {
            *out.add(gpu::block_idx_x() as usize) = *s;
        }
    }
}
