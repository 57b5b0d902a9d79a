//! A barrier of the whole grid, from a counter, between writing and reading a buffer.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires arrived.len() >= 1 && arrived[0] == 0
//@ requires cells.len() >= grid_dim.x * block_dim.x && out.len() >= grid_dim.x * block_dim.x
//@ requires grid_dim.x <= resident_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn grid_barrier(
    arrived: &[AtomicU32],
    cells: *mut u32,
    out: *mut u32,
) {
    unsafe {
        let (i, n) = (gpu::global_x(), gpu::grid_dim_x() * gpu::block_dim_x());
        *cells.add(i as usize) = i;
        gpu::sync_threads();
        if gpu::thread_idx_x() == 0 {
            fence(Ordering::Release);
            arrived[0].fetch_add(1, Ordering::Relaxed);
            while arrived[0].load(Ordering::Acquire) < gpu::grid_dim_x() {}
        }
        gpu::sync_threads();
        *out.add(i as usize) = *cells.add((n - 1 - i) as usize);
    }
}
