//! One sum for each block of 256 threads, by halving a tile in shared memory.

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

use core::arch::asm;
use core::arch::nvptx::{_block_idx_x, _syncthreads, _thread_idx_x};

//@ requires block_dim.x == 256
//@ requires x.len() >= n && sums.len() >= grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reduce(x: *const f32, n: usize, sums: *mut f32) {
    unsafe {
        let tile: *mut f32;
        asm!("{{ .shared .align 4 .b32 tile[256]; cvta.shared.u64 {}, tile; }}", out(reg64) tile);
        let t = _thread_idx_x() as usize;
        let block = _block_idx_x() as usize;
        let i = block * 256 + t;
        *tile.add(t) = if i < n { *x.add(i) } else { 0.0 };
        _syncthreads();

        let mut half = 128;
        while half > 0 {
            if t < half {
                *tile.add(t) += *tile.add(t + half);
            }
            _syncthreads();
            half /= 2;
        }
        if t == 0 {
            *sums.add(block) = *tile;
        }
    }
}
