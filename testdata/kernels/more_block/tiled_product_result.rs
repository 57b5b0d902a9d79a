//! A matrix product through shared tiles adds its terms in the order of the contract's sum.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 16 && block_dim.y == 16 && grid_dim.x * 16 == n && grid_dim.y * 16 == m && k % 16 == 0
//@ requires a.len() >= m * k && b.len() >= k * n && c.len() >= m * n
//@ ensures forall i in 0..m: forall j in 0..n: c[i * n + j] == sum(l in 0..k: a[i * k + l] * b[l * n + j])
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn tiled_product_result(a: *const f32, b: *const f32, c: *mut f32, m: usize, n: usize, k: usize) {
    let (left, right) = (gpu::shared!(f32; 256), gpu::shared!(f32; 256));
    let (x, y) = (gpu::thread_idx_x() as usize, gpu::thread_idx_y() as usize);
    let (row, column) = (gpu::block_idx_y() as usize * 16 + y, gpu::block_idx_x() as usize * 16 + x);
    let mut total = 0.0;
    for tile in 0..k / 16 {
        *left.add(y * 16 + x) = *a.add(row * k + tile * 16 + x);
        *right.add(y * 16 + x) = *b.add((tile * 16 + y) * n + column);
        gpu::sync_threads();
        for l in 0..16 {
            total += *left.add(y * 16 + l) * *right.add(l * 16 + x);
        }
        gpu::sync_threads();
    }
    *c.add(row * n + column) = total;
}
