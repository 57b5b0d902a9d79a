//! The phase expects the bytes of only one of its two copies.
//! expect: rejected
//! arch: sm_90

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 64 && x.len() >= tiles * 64 && y.len() >= tiles * 64 && out.len() >= grid_dim.x * 64
//@ requires x.is_aligned_to(16) && y.is_aligned_to(16)
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bulk_loop_short_count(x: *const f32, y: *const f32, out: *mut f32, tiles: usize) {
    unsafe {
        let (xs, ys) = (gpu::shared!(f32; 64; align 16), gpu::shared!(f32; 64; align 16));
        let bar = gpu::shared!(u64; 1);
        let t = gpu::thread_idx_x() as usize;
        if t == 0 {
            init(bar, 1);
            fence_proxy();
        }
        gpu::sync_threads();
        let (mut sum, mut parity) = (0.0, 0);
        for k in 0..tiles {
            if t == 0 {
                arrive_expect(bar, 256);
                bulk_load(xs, x.add(k * 64), 256, bar);
                bulk_load(ys, y.add(k * 64), 256, bar);
            }
            wait(bar, parity);
            parity ^= 1;
            sum += *xs.add(t) * *ys.add(63 - t);
            gpu::sync_threads();
        }
        *out.add(gpu::global_x() as usize) = sum;
    }
}
