//! Copies any number of weights to dynamic shared memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires dynamic_shared >= 4 * w.len() && out.len() >= x.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn cache_weights(x: &[f32], w: &[f32], out: *mut f32) {
    let s = gpu::dynamic_shared::<f32>();
    let mut j = gpu::thread_idx_x() as usize;
    unsafe {
        while j < w.len() {
            *s.add(j) = w[j];
            j += gpu::block_dim_x() as usize;
        }
        gpu::sync_threads();
        let i = gpu::global_x() as usize;
        if i < x.len() {
            let mut acc = 0.0;
            for j in 0..w.len() {
                acc = acc * x[i] + *s.add(j);
            }
            *out.add(i) = acc;
        }
    }
}
