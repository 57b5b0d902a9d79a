//! Rotary embedding, in which a thread updates one pair from the two halves of a head.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires dim % 2 == 0 && dim >= 2 && q.len() >= grid_dim.x * heads * dim && cos.len() >= grid_dim.x * (dim / 2)
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn rope(q: *mut f32, cos: &[f32], heads: usize, dim: usize) {
    let token = gpu::block_idx_x() as usize;
    let half = dim / 2;
    let mut i = gpu::thread_idx_x() as usize;
    while i < heads * half {
        let (h, d) = (i / half, i % half);
        unsafe {
            let base = q.add((token * heads + h) * dim);
            let (a, b) = (*base.add(d), *base.add(d + half));
            let c = cos[token * half + d];
            *base.add(d) = a * c - b;
            *base.add(d + half) = b * c + a;
        }
        i += gpu::block_dim_x() as usize;
    }
}
