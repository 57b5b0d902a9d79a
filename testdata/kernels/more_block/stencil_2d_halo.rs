//! A five-point stencil whose tile, with its halo, is loaded by a strided loop.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

const TILE: usize = 16;
const SIDE: usize = TILE + 2;

//@ requires block_dim.x == 16 && block_dim.y == 16
//@ requires src.len() >= width * height && dst.len() >= width * height
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn stencil_2d_halo(
    src: &[f32],
    dst: *mut f32,
    width: usize,
    height: usize,
) {
    let tile = gpu::shared!(f32; 324);
    let (tx, ty) = (gpu::thread_idx_x() as usize, gpu::thread_idx_y() as usize);
    let (x0, y0) = (gpu::block_idx_x() as usize * TILE, gpu::block_idx_y() as usize * TILE);
    let mut cell = ty * TILE + tx;
    while cell < SIDE * SIDE {
        let (row, col) = (cell / SIDE, cell % SIDE);
        let (y, x) = ((y0 + row).wrapping_sub(1), (x0 + col).wrapping_sub(1));
        let value = if y < height && x < width { src[y * width + x] } else { 0.0 };
        unsafe { *tile.add(row * SIDE + col) = value };
        cell += TILE * TILE;
    }
    unsafe {
        gpu::sync_threads();
        if x0 + tx < width && y0 + ty < height {
            let centre = tile.add((ty + 1) * SIDE + tx + 1);
            *dst.add((y0 + ty) * width + x0 + tx) =
                *centre.sub(1) + *centre.add(1) + *centre.sub(SIDE) + *centre.add(SIDE)
                    - 4.0 * *centre;
        }
    }
}
