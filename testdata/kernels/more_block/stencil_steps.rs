//! Any number of smoothing steps, between the two halves of one shared array.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 128 && cells.len() >= 128 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn stencil_steps(cells: *mut f32, steps: u32) {
    let both = gpu::shared!(f32; 256);
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        let own = cells.add(gpu::global_x() as usize);
        *both.add(t) = *own;
        *both.add(128 + t) = 0.0;
        let mut current = 0;
        gpu::sync_threads();
        for _ in 0..steps {
            let from = both.add(128 * current);
            let (left, right) = (t.saturating_sub(1), (t + 1).min(127));
            *both.add(128 * (1 - current) + t) =
                (*from.add(left) + *from.add(t) + *from.add(right)) / 3.0;
            current = 1 - current;
            gpu::sync_threads();
        }
        *own = *both.add(128 * current + t);
    }
}
