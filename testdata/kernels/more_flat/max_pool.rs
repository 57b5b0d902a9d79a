//! Two-by-two pooling over channels, with a flat index split three ways.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires src.len() >= channels * 4 * rows * cols && dst.len() >= channels * rows * cols
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn max_pool(
    src: &[f32],
    dst: *mut f32,
    channels: usize,
    rows: usize,
    cols: usize,
) {
    let i = gpu::global_x() as usize;
    if rows == 0 || cols == 0 || channels == 0 || i >= channels * rows * cols {
        return;
    }
    let (col, row, channel) = (i % cols, i / cols % rows, i / cols / rows);
    let mut best = f32::NEG_INFINITY;
    for dy in 0..2 {
        for dx in 0..2 {
            best = best.max(src[(channel * 2 * rows + 2 * row + dy) * 2 * cols + 2 * col + dx]);
        }
    }
    unsafe { *dst.add(i) = best };
}
