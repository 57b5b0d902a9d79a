//! An escape-time loop whose trip count depends on floats.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires image.len() >= width * height && width * height <= 4294967296
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mandelbrot(image: *mut u8, width: u32, height: u32, limit: u32) {
    let (x, y) = (gpu::global_x(), gpu::global_y());
    if x >= width || y >= height {
        return;
    }
    let (cr, ci) = (x as f32 / width as f32 * 3.0 - 2.0, y as f32 / height as f32 * 2.0 - 1.0);
    let (mut zr, mut zi, mut steps) = (0.0f32, 0.0f32, 0);
    while steps < limit && zr * zr + zi * zi <= 4.0 {
        (zr, zi) = (zr * zr - zi * zi + cr, 2.0 * zr * zi + ci);
        steps += 1;
    }
    unsafe { *image.add((y * width + x) as usize) = (steps % 256) as u8 };
}
