//! Fills a table diagonal by diagonal, as in sequence alignment.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 16
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn wavefront() {
    let s = gpu::shared!(i32; 289);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        if t == 0 {
            *s = 0;
        }
        *s.add(t + 1) = 0;
        *s.add((t + 1) * 17) = 0;
        gpu::sync_threads();
        for d in 0..31 {
            if t <= d && d - t < 16 {
                let (r, c) = (t + 1, d - t + 1);
                *s.add(r * 17 + c) = (*s.add((r - 1) * 17 + c))
                    .max(*s.add(r * 17 + c - 1))
                    .max(*s.add((r - 1) * 17 + c - 1));
            }
            gpu::sync_threads();
        }
    }
}
