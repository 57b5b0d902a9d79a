//! The host caps the grid, but the kernel does not loop, so the rows past the cap are never scaled.
//! expect: refuted ensures
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
use core::arch::nvptx::*;

//@ requires block_dim.x == 1 && block_dim.y == 1 && grid_dim.x == 1
//@ requires rows >= 1 && grid_dim.y == min(rows, 4200)
//@ requires x.len() >= rows && y.len() >= rows
//@ ensures forall r in 0..rows: y[r] == x[r] / 2
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn capped_grid(x: *const u32, y: *mut u32, rows: usize) {
    unsafe {
        let row = _block_idx_y() as usize;
        if row < rows {
            *y.add(row) = *x.add(row) / 2;
        }
    }
}
