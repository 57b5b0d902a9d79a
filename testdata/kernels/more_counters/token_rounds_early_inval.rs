//! The mbarrier is invalidated while others may still wait on it.
//! expect: refuted race
//! arch: sm_80

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../barriers.rs"]
mod barriers;
#[path = "../gpu.rs"]
mod gpu;

use barriers::*;

//@ requires block_dim.x == 64 && out.len() >= grid_dim.x * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn token_rounds_early_inval(out: *mut u32, rounds: u32) {
    unsafe {
        let (cells, bar) = (gpu::shared!(u32; 64), gpu::shared!(u64; 1));
        let t = gpu::thread_idx_x() as usize;
        if t == 0 {
            init(bar, 64);
        }
        gpu::sync_threads();
        let mut value = t as u32;
        for _ in 0..rounds {
            *cells.add(t) = value;
            wait_token(bar, arrive(bar));
            value ^= *cells.add((t + 1) % 64);
            wait_token(bar, arrive(bar));
        }
        if t == 0 {
            inval(bar);
        }
        *out.add(gpu::global_x() as usize) = value;
    }
}
