//! Layer normalisation of one row per block, with two tree reductions at once.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

const THREADS: usize = 128;

//@ requires block_dim.x == 128 && rows.len() >= grid_dim.x * width
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn layer_norm(rows: *mut f32, width: usize) {
    let (sums, squares) = (gpu::shared!(f32; 128), gpu::shared!(f32; 128));
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        let row = rows.add(gpu::block_idx_x() as usize * width);
        let (mut sum, mut square, mut c) = (0.0, 0.0, t);
        while c < width {
            sum += *row.add(c);
            square += *row.add(c) * *row.add(c);
            c += THREADS;
        }
        (*sums.add(t), *squares.add(t)) = (sum, square);
        for level in (0..THREADS.ilog2()).rev() {
            gpu::sync_threads();
            let half = 1 << level;
            if t < half {
                *sums.add(t) += *sums.add(t + half);
                *squares.add(t) += *squares.add(t + half);
            }
        }
        gpu::sync_threads();
        let mean = *sums / width as f32;
        let scale = gpu::rsqrt(*squares / width as f32 - mean * mean + 1e-5);
        for c in (t..width).step_by(THREADS) {
            *row.add(c) = (*row.add(c) - mean) * scale;
        }
    }
}
