//! Updates the cells of one colour from their neighbours of the other.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires g.len() >= w * h && colour < 2 && w * h <= 1000000000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn red_black(g: *mut f32, w: usize, h: usize, colour: usize) {
    let (x, y) = (gpu::global_x() as usize, gpu::global_y() as usize);
    if x == 0 || y == 0 || x + 1 >= w || y + 1 >= h || (x + y) % 2 != colour {
        return;
    }
    unsafe {
        let c = g.add(y * w + x);
        *c = 0.25 * (*c.sub(1) + *c.add(1) + *c.sub(w) + *c.add(w));
    }
}
