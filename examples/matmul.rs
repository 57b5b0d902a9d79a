//! `C = A * B` for row-major n x n matrices, through 16 x 16 tiles in shared memory.

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

use core::arch::asm;
use core::arch::nvptx::{_block_idx_x, _block_idx_y, _syncthreads, _thread_idx_x, _thread_idx_y};

const TILE: usize = 16;

//@ requires block_dim.x == TILE && block_dim.y == TILE
//@ requires a.len() >= n * n && b.len() >= n * n && c.len() >= n * n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn matmul(a: *const f32, b: *const f32, c: *mut f32, n: usize) {
    unsafe {
        let (a_tile, b_tile): (*mut f32, *mut f32);
        asm!("{{ .shared .align 4 .b32 a[256]; cvta.shared.u64 {}, a; }}", out(reg64) a_tile);
        asm!("{{ .shared .align 4 .b32 b[256]; cvta.shared.u64 {}, b; }}", out(reg64) b_tile);
        let (x, y) = (_thread_idx_x() as usize, _thread_idx_y() as usize);
        let column = _block_idx_x() as usize * TILE + x;
        let row = _block_idx_y() as usize * TILE + y;

        let mut sum = 0.0;
        for step in 0..n.div_ceil(TILE) {
            let (across, down) = (step * TILE + x, step * TILE + y);
            let from_a = if row < n && across < n { *a.add(row * n + across) } else { 0.0 };
            let from_b = if down < n && column < n { *b.add(down * n + column) } else { 0.0 };
            *a_tile.add(y * TILE + x) = from_a;
            *b_tile.add(y * TILE + x) = from_b;
            _syncthreads();
            for i in 0..TILE {
                sum += *a_tile.add(y * TILE + i) * *b_tile.add(i * TILE + x);
            }
            _syncthreads();
        }
        if row < n && column < n {
            *c.add(row * n + column) = sum;
        }
    }
}
