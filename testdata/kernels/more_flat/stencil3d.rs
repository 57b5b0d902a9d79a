//! A stencil over a volume, with 32-bit signed indices.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires a.len() >= nx * ny * nz && b.len() >= nx * ny * nz && nx * ny * nz <= 2147483647 && nx > 0 && ny > 0 && nz > 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn stencil3d(a: *const f32, b: *mut f32, nx: i32, ny: i32, nz: i32) {
    let (x, y, z) = (gpu::global_x() as i32, gpu::global_y() as i32, gpu::global_z() as i32);
    if x < 1 || y < 1 || z < 1 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1 {
        return;
    }
    let at = |x: i32, y: i32, z: i32| ((z * ny + y) * nx + x) as isize;
    unsafe {
        *b.offset(at(x, y, z)) = *a.offset(at(x - 1, y, z))
            + *a.offset(at(x, y + 1, z))
            + *a.offset(at(x, y, z - 1))
            + *a.offset(at(x, y, z + 1));
    }
}
