//! Odd-even transposition sort of one tile, with as many phases as there are keys.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && keys.len() >= 128 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn odd_even_sort(keys: *mut u32) {
    let tile = gpu::shared!(u32; 128);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        let own = keys.add(gpu::block_idx_x() as usize * 128);
        *tile.add(t) = *own.add(t);
        *tile.add(t + 64) = *own.add(t + 64);
        gpu::sync_threads();
        for phase in 0..128 {
            let left = 2 * t + phase % 2;
            if left + 1 < 128 && *tile.add(left) > *tile.add(left + 1) {
                core::ptr::swap(tile.add(left), tile.add(left + 1));
            }
            gpu::sync_threads();
        }
        *own.add(t) = *tile.add(t);
        *own.add(t + 64) = *tile.add(t + 64);
    }
}
