//! A loop with barriers whose variable has no closed form.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32 && out.len() >= 32 * grid_dim.x && n <= 1 << 60
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn growing_gap(out: *mut u32, n: u64) {
    let s = gpu::shared!(u32; 32);
    let t = gpu::thread_idx_x() as usize;
    let (mut gap, mut v) = (1u64, t as u32);
    unsafe {
        while gap < n {
            *s.add((t + gap as usize) % 32) = v;
            gpu::sync_threads();
            v = *s.add(t);
            gpu::sync_threads();
            gap = gap * 3 + 1;
        }
        *out.add(gpu::global_x() as usize) = v;
    }
}
