//! Grid-stride loops along both axes of a pitched matrix.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires m.len() >= rows * pitch && pitch >= cols
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn grid_stride_2d(
    m: *mut f32,
    rows: usize,
    cols: usize,
    pitch: usize,
) {
    for r in
        (gpu::global_y() as usize..rows).step_by((gpu::grid_dim_y() * gpu::block_dim_y()) as usize)
    {
        for c in (gpu::global_x() as usize..cols).step_by(gpu::grid_threads_x() as usize) {
            unsafe { *m.add(r * pitch + c) *= 2.0 };
        }
    }
}
