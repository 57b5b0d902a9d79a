//! Two threads pass words through a ring of four, and count what they have put and taken.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && n <= 1000000 && x.len() >= n && out.len() >= grid_dim.x
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mailbox_counts(x: *const u32, out: *mut u32, n: u32) {
    unsafe {
        let (ring, put, taken) = (gpu::shared!(u32; 4), gpu::shared!(u32; 1), gpu::shared!(u32; 1));
        let t = gpu::thread_idx_x();
        if t == 0 {
            (*put, *taken) = (0, 0);
        }
        gpu::sync_threads();
        if t == 0 {
            for k in 0..n {
                if k >= 4 {
                    while gpu::block::load_acquire(taken) <= k - 4 {}
                }
                *ring.add(k as usize % 4) = *x.add(k as usize);
                gpu::block::store_release(put, k + 1);
            }
        } else if t == 32 {
            let mut sum = 0;
            for k in 0..n {
                while gpu::block::load_acquire(put) <= k {}
                sum ^= *ring.add(k as usize % 4);
                gpu::block::store_release(taken, k + 1);
            }
            *out.add(gpu::block_idx_x() as usize) = sum;
        }
    }
}
