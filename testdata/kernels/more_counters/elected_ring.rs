//! An elected lane fills a ring with bulk copies, and one of each other warp frees its stages.
//! expect: proved
//! arch: sm_90

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 96 && x.len() >= grid_dim.x * tiles * 64 && x.is_aligned_to(16) && out.len() >= grid_dim.x * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn elected_ring(x: *const f32, out: *mut f32, tiles: usize) {
    unsafe {
        let (ring, full, empty) = (gpu::shared!(f32; 128; align 16), gpu::shared!(u64; 2), gpu::shared!(u64; 2));
        let (b, t) = (gpu::block_idx_x() as usize, gpu::thread_idx_x() as usize);
        if t == 0 {
            for s in 0..2 {
                init(full.add(s), 1);
                init(empty.add(s), 2);
            }
            fence_proxy();
        }
        gpu::sync_threads();
        if t >= 64 && elect() {
            for k in 0..tiles {
                let (s, lap) = (k % 2, (k / 2) as u32);
                wait(empty.add(s), (lap & 1) ^ 1);
                arrive_expect(full.add(s), 256);
                bulk_load(ring.add(s * 64), x.add((b * tiles + k) * 64), 256, full.add(s));
            }
        } else if t < 64 {
            let mut sum = 0.0;
            for k in 0..tiles {
                let (s, lap) = (k % 2, (k / 2) as u32);
                wait(full.add(s), lap & 1);
                sum += *ring.add(s * 64 + 63 - t);
                gpu::sync_warp(gpu::FULL_MASK);
                if elect() {
                    arrive(empty.add(s));
                }
            }
            *out.add(b * 64 + t) = sum;
        }
    }
}
