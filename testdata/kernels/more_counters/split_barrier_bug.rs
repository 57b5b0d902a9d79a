//! Every round uses the same cells.
//! expect: refuted race
//! arch: sm_90

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x <= 256 && out.len() >= grid_dim.x * block_dim.x
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn split_barrier_bug(out: *mut u32, rounds: u32) {
    unsafe {
        let (cells, bar) = (gpu::shared!(u32; 512), gpu::shared!(u64; 1));
        let (t, n) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
        if t == 0 {
            init(bar, n as u32);
        }
        gpu::sync_threads();
        let mut value = t as u32;
        for round in 0..rounds {
            let side = cells.add(0);
            *side.add(t) = value;
            arrive(bar);
            value = value.wrapping_mul(3);
            wait(bar, round % 2);
            value ^= *side.add(n - 1 - t);
        }
        *out.add(gpu::global_x() as usize) = value;
    }
}
