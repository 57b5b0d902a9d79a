//! A block fills a tile and raises its flag; the next block's first thread waits for all its threads.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && tiles.len() >= grid_dim.x * 64 && ready.len() >= grid_dim.x
//@ requires forall b in 0..grid_dim.x: ready[b] == 0
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn tile_handoff(tiles: *mut u32, ready: *mut u32) {
    unsafe {
        let (block, t) = (gpu::block_idx_x() as usize, gpu::thread_idx_x() as usize);
        if t == 0 && block > 0 {
            while gpu::device::load_acquire(ready.add(block - 1)) == 0 {}
        }
        gpu::sync_threads();
        let before = if block > 0 { *tiles.add((block - 1) * 64 + 63 - t) } else { 0 };
        *tiles.add(block * 64 + t) = before.wrapping_add(1);
        gpu::sync_threads();
        if t == 0 {
            gpu::device::store_release(ready.add(block), 1);
        }
    }
}
