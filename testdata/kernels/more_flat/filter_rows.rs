//! Each thread packs the positive values of its row to the front of an output row.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires src.len() >= rows * cols && dst.len() >= rows * cols && kept.len() >= rows
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn filter_rows(
    src: &[f32],
    dst: *mut f32,
    kept: *mut u32,
    rows: usize,
    cols: usize,
) {
    let row = gpu::global_x() as usize;
    if row < rows {
        let mut count = 0;
        for &value in &src[row * cols..(row + 1) * cols] {
            if value > 0.0 {
                unsafe { *dst.add(row * cols + count) = value };
                count += 1;
            }
        }
        unsafe { *kept.add(row) = count as u32 };
    }
}
