//! Transposes a tile whose columns are swizzled by xor.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32 && block_dim.y == 32 && grid_dim.y == 1 && m.len() >= 1024 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn swizzle_transpose(m: *mut f32) {
    let s = gpu::shared!(f32; 1024);
    let (x, y) = (gpu::thread_idx_x() as usize, gpu::thread_idx_y() as usize);
    unsafe {
        let own = m.add(gpu::block_idx_x() as usize * 1024 + y * 32 + x);
        *s.add(y * 32 + (x ^ y)) = *own;
        gpu::sync_threads();
        *own = *s.add(x * 32 + (x ^ y));
    }
}
