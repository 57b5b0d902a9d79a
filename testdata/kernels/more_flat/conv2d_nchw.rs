//! A three-by-three convolution over channels, with signed border tests.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires input.len() >= channels * height * width && weights.len() >= channels * 9 && out.len() >= height * width
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn conv2d_nchw(
    input: &[f32],
    weights: &[f32],
    out: *mut f32,
    channels: usize,
    height: usize,
    width: usize,
) {
    let (x, y) = (gpu::global_x() as usize, gpu::global_y() as usize);
    if x >= width || y >= height {
        return;
    }
    let mut acc = 0.0;
    for c in 0..channels {
        for ky in 0..3 {
            for kx in 0..3 {
                let (iy, ix) = (y as isize + ky as isize - 1, x as isize + kx as isize - 1);
                if iy < 0 || ix < 0 || iy >= height as isize || ix >= width as isize {
                    continue;
                }
                acc += input[(c * height + iy as usize) * width + ix as usize]
                    * weights[c * 9 + ky * 3 + kx];
            }
        }
    }
    unsafe { *out.add(y * width + x) = acc };
}
