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

//@ requires block_dim.x == 96 && rows <= 65536 && tiles <= 65536 && x.len() >= tiles * 32 && out.len() >= grid_dim.x * rows * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn persistent_ring_bug(x: *const u32, out: *mut u32, rows: usize, tiles: usize) {
    unsafe {
        let (ring, full) = (gpu::shared!(u32; 128), gpu::shared!(u64; 8));
        let empty = full.add(4);
        let (b, t) = (gpu::block_idx_x() as usize, gpu::thread_idx_x() as usize);
        if t < 4 {
            init(full.add(t), 32);
            init(empty.add(t), 32);
        }
        gpu::sync_threads();
        let (mut stage, mut phase) = (0, 0);
        for row in 0..rows {
            let mut sum = 0;
            for k in 0..tiles {
                if t < 32 {
                    wait(empty.add(stage), phase ^ 1);
                    *ring.add(stage * 32 + t) = *x.add(k * 32 + t);
                    arrive(full.add(stage));
                } else {
                    wait(full.add(stage), phase);
                    sum ^= *ring.add(stage * 32 + t / 3);
                    arrive(empty.add(stage));
                }
                stage += 1;
                if stage == 4 {
                    (stage, phase) = (0, phase ^ 1);
                }
            }
            if t >= 32 {
                *out.add((b * rows + row) * 64 + t - 32) = sum;
            }
        }
    }
}
