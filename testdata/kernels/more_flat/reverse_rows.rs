//! Each thread reverses its own row, with two indices that walk towards each other.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires matrix.len() >= rows * cols
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reverse_rows(matrix: *mut u32, rows: usize, cols: usize) {
    let row = gpu::global_x() as usize;
    if row >= rows || cols == 0 {
        return;
    }
    let (mut left, mut right) = (0, cols - 1);
    while left < right {
        unsafe { core::ptr::swap(matrix.add(row * cols + left), matrix.add(row * cols + right)) };
        left += 1;
        right -= 1;
    }
}
