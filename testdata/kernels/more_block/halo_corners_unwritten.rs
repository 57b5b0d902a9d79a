//! A nine-point stencil reads the corners of a halo that only has its sides loaded.
//! expect: refuted memory

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 8 && block_dim.y == 8 && grid_dim.y == 1 && out.len() >= 64 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn halo_corners_unwritten(out: *mut f32) {
    let tile = gpu::shared!(f32; 100);
    let (x, y) = (gpu::thread_idx_x() as usize + 1, gpu::thread_idx_y() as usize + 1);
    unsafe {
        *tile.add(y * 10 + x) = 1.0;
        if x == 1 {
            (*tile.add(y * 10), *tile.add(y * 10 + 9)) = (0.0, 0.0);
        }
        if y == 1 {
            (*tile.add(x), *tile.add(90 + x)) = (0.0, 0.0);
        }
        gpu::sync_threads();
        let mut sum = 0.0;
        for row in y - 1..=y + 1 {
            for col in x - 1..=x + 1 {
                sum += *tile.add(row * 10 + col);
            }
        }
        *out.add(gpu::block_idx_x() as usize * 64 + (y - 1) * 8 + x - 1) = sum;
    }
}
