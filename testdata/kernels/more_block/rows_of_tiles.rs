//! Two nested loops with barriers, whose trip counts are both parameters.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 32 && x.len() >= rows * tiles * 32 && out.len() >= grid_dim.x * 32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn rows_of_tiles(
    x: &[f32],
    out: *mut f32,
    rows: usize,
    tiles: usize,
) {
    let stage = gpu::shared!(f32; 32);
    let t = gpu::thread_idx_x() as usize;
    let mut acc = 0.0;
    for row in 0..rows {
        for tile in 0..tiles {
            unsafe {
                *stage.add(t) = x[(row * tiles + tile) * 32 + t];
                gpu::sync_threads();
                acc += *stage.add(31 - t);
                gpu::sync_threads();
            }
        }
    }
    unsafe { *out.add(gpu::global_x() as usize) = acc };
}
