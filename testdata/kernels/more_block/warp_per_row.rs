//! Each warp sums rows in a grid-stride loop.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x % 32 == 0 && a.len() >= rows * cols && y.len() >= rows
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn warp_per_row(a: &[f32], y: *mut f32, rows: usize, cols: usize) {
    let lane = gpu::lane_id() as usize;
    let mut row = gpu::global_x() as usize / 32;
    while row < rows {
        let mut s = 0.0f32;
        for c in (lane..cols).step_by(32) {
            s += a[row * cols + c];
        }
        for i in 0..5 {
            s += f32::from_bits(unsafe { gpu::shuffle_xor(gpu::FULL_MASK, s.to_bits(), 1 << i) });
        }
        if lane == 0 {
            unsafe { *y.add(row) = s };
        }
        row += gpu::grid_threads_x() as usize / 32;
    }
}
