//! LU decomposition of one tile.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 16 && block_dim.y == 16 && grid_dim.y == 1 && m.len() >= 256 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn lu_tile(m: *mut f32) {
    let s = gpu::shared!(f32; 256);
    let (x, y) = (gpu::thread_idx_x() as usize, gpu::thread_idx_y() as usize);
    unsafe {
        let own = m.add(gpu::block_idx_x() as usize * 256 + y * 16 + x);
        *s.add(y * 16 + x) = *own;
        gpu::sync_threads();
        for k in 0..15 {
            if x == k && y > k {
                *s.add(y * 16 + k) /= *s.add(k * 17);
            }
            gpu::sync_threads();
            if x > k && y > k {
                *s.add(y * 16 + x) -= *s.add(y * 16 + k) * *s.add(k * 16 + x);
            }
            gpu::sync_threads();
        }
        *own = *s.add(y * 16 + x);
    }
}
