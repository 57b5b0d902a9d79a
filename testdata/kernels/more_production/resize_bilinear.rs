//! Bilinear resize of a pitched image: source coordinates come from floats, and are clamped before they index.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;

//@ requires src_w >= 1 && src_h >= 1 && src_pitch >= src_w && src.len() >= src_pitch * src_h && src_pitch * src_h <= i32::MAX
//@ requires dst.len() >= dst_w * dst_h && dst_w * dst_h <= i32::MAX
//@ requires grid_dim.x * block_dim.x <= 1 << 31 && grid_dim.y * block_dim.y <= 1 << 31
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn resize_bilinear(
    src: *const f32, dst: *mut f32, src_w: u32, src_h: u32, src_pitch: u32, dst_w: u32, dst_h: u32,
) {
    let x = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    let y = _block_idx_y() * _block_dim_y() + _thread_idx_y();
    if x >= dst_w || y >= dst_h {
        return;
    }
    let fx = ((x as f32 + 0.5) * (src_w as f32 / dst_w as f32) - 0.5).max(0.0);
    let fy = ((y as f32 + 0.5) * (src_h as f32 / dst_h as f32) - 0.5).max(0.0);
    let (x0, y0) = ((fx as u32).min(src_w - 1), (fy as u32).min(src_h - 1));
    let (x1, y1) = ((x0 + 1).min(src_w - 1), (y0 + 1).min(src_h - 1));
    let (ax, ay) = (fx - x0 as f32, fy - y0 as f32);
    let at = |x: u32, y: u32| *src.add((y * src_pitch + x) as usize);
    let top = at(x0, y0) * (1.0 - ax) + at(x1, y0) * ax;
    let bottom = at(x0, y1) * (1.0 - ax) + at(x1, y1) * ax;
    *dst.add((y * dst_w + x) as usize) = top * (1.0 - ay) + bottom * ay;
}
