//! A five-point stencil in which the edge threads load the halo.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 16 && block_dim.y == 16 && a.len() >= w * h && b.len() >= w * h && w >= 1 && h >= 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn halo_sides(a: &[f32], b: *mut f32, w: usize, h: usize) {
    let s = gpu::shared!(f32; 324).cast::<[f32; 18]>();
    let (tx, ty) = (gpu::thread_idx_x() as usize, gpu::thread_idx_y() as usize);
    let (x, y) = (gpu::global_x() as usize, gpu::global_y() as usize);
    let at = |x: usize, y: usize| a[y.min(h - 1) * w + x.min(w - 1)];
    unsafe {
        (*s.add(ty + 1))[tx + 1] = at(x, y);
        if tx == 0 {
            (*s.add(ty + 1))[0] = at(x.saturating_sub(1), y);
        }
        if tx == 15 {
            (*s.add(ty + 1))[17] = at(x + 1, y);
        }
        if ty == 0 {
            (*s)[tx + 1] = at(x, y.saturating_sub(1));
        }
        if ty == 15 {
            (*s.add(17))[tx + 1] = at(x, y + 1);
        }
        gpu::sync_threads();
        if x < w && y < h {
            *b.add(y * w + x) = (*s.add(ty))[tx + 1]
                + (*s.add(ty + 2))[tx + 1]
                + (*s.add(ty + 1))[tx]
                + (*s.add(ty + 1))[tx + 2];
        }
    }
}
