//! Thread 0 alone clears a shared histogram.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires out.len() >= 40 * grid_dim.x && block_dim.x >= 40
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn thread0_init(x: &[u8], out: *mut u32) {
    let s = gpu::shared!(u32; 40);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        if t == 0 {
            for i in 0..40 {
                *s.add(i) = 0;
            }
        }
        gpu::sync_threads();
        if let Some(&b) = x.get(gpu::global_x() as usize) {
            gpu::block::fetch_add_relaxed(s.add(b as usize % 40), 1);
        }
        gpu::sync_threads();
        if t < 40 {
            *out.add(gpu::block_idx_x() as usize * 40 + t) = *s.add(t);
        }
    }
}
