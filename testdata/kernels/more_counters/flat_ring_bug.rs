//! A stage counts as free once half of its readers are done.
//! expect: refuted
//! arch: sm_90

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 96 && x.len() >= tiles * 32 && out.len() >= grid_dim.x * 96
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn flat_ring_bug(x: *const u32, out: *mut u32, tiles: u32) {
    unsafe {
        let (ring, full) = (gpu::shared!(u32; 128), gpu::shared!(u64; 8));
        let empty = full.add(4);
        let t = gpu::thread_idx_x() as usize;
        if t < 4 {
            init(full.add(t), 32);
            init(empty.add(t), 32);
        }
        gpu::sync_threads();
        let mut sum = 0;
        for k in 0..tiles {
            let (stage, lap) = (k as usize & 3, k >> 2);
            if t < 32 {
                if lap > 0 {
                    wait(empty.add(stage), (lap - 1) & 1);
                }
                *ring.add(stage * 32 + t) = *x.add(k as usize * 32 + t);
                arrive(full.add(stage));
            } else {
                wait(full.add(stage), lap & 1);
                sum ^= *ring.add(stage * 32 + t / 3);
                arrive(empty.add(stage));
            }
        }
        *out.add(gpu::global_x() as usize) = sum;
    }
}
