//! Every wait is for parity 0, so the second lap reads stages that are not yet refilled.
//! expect: refuted
//! arch: sm_90

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 64 && x.len() >= grid_dim.x * tiles * 64 && x.is_aligned_to(16) && out.len() >= grid_dim.x * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bulk_prefetch_one_parity(x: *const f32, out: *mut f32, tiles: usize) {
    unsafe {
        let (ring, full) = (gpu::shared!(f32; 192; align 16), gpu::shared!(u64; 3));
        let (b, t) = (gpu::block_idx_x() as usize, gpu::thread_idx_x() as usize);
        let fetch = |k: usize| {
            arrive_expect(full.add(k % 3), 256);
            bulk_load(ring.add(k % 3 * 64), x.add((b * tiles + k) * 64), 256, full.add(k % 3));
        };
        if t == 0 {
            for s in 0..3 {
                init(full.add(s), 1);
            }
            fence_proxy();
        }
        gpu::sync_threads();
        if t == 0 {
            for k in 0..tiles.min(3) {
                fetch(k);
            }
        }
        let mut sum = 0.0;
        for k in 0..tiles {
            wait(full.add(k % 3), 0);
            sum += *ring.add(k % 3 * 64 + 63 - t);
            gpu::sync_threads();
            if t == 0 && k + 3 < tiles {
                fetch(k + 3);
            }
        }
        *out.add(b * 64 + t) = sum;
    }
}
