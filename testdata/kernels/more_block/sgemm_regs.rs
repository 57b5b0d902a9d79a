//! A matrix product in which each thread keeps a four-by-four tile in registers.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 256 && m % 64 == 0 && n % 64 == 0 && k % 8 == 0 && grid_dim.x * 64 == n && grid_dim.y * 64 == m && block_dim.y == 1
//@ requires a.len() >= m * k && b.len() >= k * n && c.len() >= m * n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn sgemm_regs(
    a: *const f32,
    b: *const f32,
    c: *mut f32,
    m: usize,
    n: usize,
    k: usize,
) {
    let (sa, sb) = (gpu::shared!(f32; 512), gpu::shared!(f32; 512));
    let t = gpu::thread_idx_x() as usize;
    let (row0, col0) = (gpu::block_idx_y() as usize * 64, gpu::block_idx_x() as usize * 64);
    let (tr, tc) = (t / 16, t % 16);
    let mut acc = [[0.0f32; 4]; 4];
    unsafe {
        for k0 in (0..k).step_by(8) {
            for l in 0..2 {
                let e = t + l * 256;
                *sa.add(e) = *a.add((row0 + e / 8) * k + k0 + e % 8);
                *sb.add(e) = *b.add((k0 + e / 64) * n + col0 + e % 64);
            }
            gpu::sync_threads();
            for d in 0..8 {
                for i in 0..4 {
                    for j in 0..4 {
                        acc[i][j] += *sa.add((tr * 4 + i) * 8 + d) * *sb.add(d * 64 + tc * 4 + j);
                    }
                }
            }
            gpu::sync_threads();
        }
        for i in 0..4 {
            for j in 0..4 {
                *c.add((row0 + tr * 4 + i) * n + col0 + tc * 4 + j) = acc[i][j];
            }
        }
    }
}
