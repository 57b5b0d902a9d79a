//! Halving the block's size drops a term wherever the size is not a power of two.
//! expect: refuted ensures

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires x.len() >= grid_dim.x * block_dim.x && sums.len() >= grid_dim.x
//@ ensures forall b in 0..grid_dim.x: sums[b] == sum(i in 0..block_dim.x: x[b * block_dim.x + i]) as u32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn tree_of_odd_size(x: *const u32, sums: *mut u32) {
    let tree = gpu::shared!(u32; 1024);
    let (t, size) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    *tree.add(t) = *x.add(gpu::global_x() as usize);
    gpu::sync_threads();
    let mut half = size / 2;
    while half > 0 {
        if t < half && t + half < size {
            *tree.add(t) = (*tree.add(t)).wrapping_add(*tree.add(t + half));
        }
        gpu::sync_threads();
        half /= 2;
    }
    if t == 0 {
        *sums.add(gpu::block_idx_x() as usize) = *tree;
    }
}
