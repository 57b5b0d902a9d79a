//! Any number of smoothing steps between two shared arrays that swap roles.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x <= 256 && cells.len() >= block_dim.x * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn stencil_swapped_buffers(cells: *mut f32, steps: u32) {
    let (mut from, mut to) = (gpu::shared!(f32; 256), gpu::shared!(f32; 256));
    let (t, threads) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    unsafe {
        let own = cells.add(gpu::global_x() as usize);
        *from.add(t) = *own;
        gpu::sync_threads();
        for _ in 0..steps {
            *to.add(t) = 0.5 * (*from.add(t) + *from.add((t + 1) % threads));
            gpu::sync_threads();
            (from, to) = (to, from);
        }
        *own = *from.add(t);
    }
}
