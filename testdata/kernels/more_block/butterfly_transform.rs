//! A Walsh-Hadamard transform in which each thread owns one pair at every stage.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32 && data.len() >= 64 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn butterfly_transform(data: *mut f32) {
    let tile = gpu::shared!(f32; 64);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        let own = data.add(gpu::block_idx_x() as usize * 64);
        for part in 0..2 {
            *tile.add(part * 32 + t) = *own.add(part * 32 + t);
        }
        let mut stride = 1;
        while stride < 64 {
            gpu::sync_threads();
            let low = 2 * t - (t & (stride - 1));
            let (a, b) = (*tile.add(low), *tile.add(low + stride));
            (*tile.add(low), *tile.add(low + stride)) = (a + b, a - b);
            stride <<= 1;
        }
        gpu::sync_threads();
        for part in 0..2 {
            *own.add(part * 32 + t) = *tile.add(part * 32 + t);
        }
    }
}
