//! The threads of a block exchange values through global memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires tmp.len() >= grid_dim.x * block_dim.x && out.len() >= grid_dim.x * block_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn global_handover(tmp: *mut f32, out: *mut f32, steps: u32) {
    let (t, n) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    let base = gpu::block_idx_x() as usize * n;
    unsafe {
        for _ in 0..steps {
            *tmp.add(base + t) = *out.add(base + t);
            gpu::sync_threads();
            *out.add(base + t) = *tmp.add(base + (t + 1) % n);
            gpu::sync_threads();
        }
    }
}
