//! 2-D max pooling over NCHW with padding, and the position of each maximum.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;

//@ requires c >= 1 && h >= 1 && w >= 1 && oh >= 1 && ow >= 1 && batch >= 1 && 1 <= k && k <= 8 && 1 <= stride && stride <= 8 && 0 <= pad && pad < k
//@ requires batch * c * h * w <= 1 << 30 && batch * c * oh * ow <= 1 << 30 && x.len() >= batch * c * h * w && y.len() >= batch * c * oh * ow && mask.len() >= batch * c * oh * ow
//@ requires (oh - 1) * stride < h + pad && (ow - 1) * stride < w + pad && grid_dim.x * block_dim.x <= 1 << 30
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn max_pool(x: *const f32, y: *mut f32, mask: *mut i32, batch: i32, c: i32, h: i32, w: i32, oh: i32, ow: i32, k: i32, stride: i32, pad: i32) {
    let mut i = (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as i32;
    while i < batch * c * oh * ow {
        let (pw, ph, ch, n) = (i % ow, i / ow % oh, i / ow / oh % c, i / ow / oh / c);
        let (h0, w0) = (ph * stride - pad, pw * stride - pad);
        let (h1, w1) = ((h0 + k).min(h), (w0 + k).min(w));
        let plane = x.offset(((n * c + ch) * h * w) as isize);
        let (mut best, mut at) = (f32::MIN, -1);
        for r in h0.max(0)..h1 { for q in w0.max(0)..w1 {
            let v = *plane.offset((r * w + q) as isize);
            if v > best { (best, at) = (v, r * w + q); }
        } }
        (*y.offset(i as isize), *mask.offset(i as isize)) = (best, at);
        i += (_grid_dim_x() * _block_dim_x()) as i32;
    }
}
