#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::*;
use core::sync::atomic::{AtomicU32, Ordering};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { trap() }
}

unsafe fn index() -> usize {
    (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize
}

//@ requires data.len() >= n && grid_dim.x * block_dim.x >= n
#[no_mangle]
pub unsafe extern "ptx-kernel" fn double(data: *mut f32, n: usize) {
    let i = _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize;
    if i < n {
        *data.add(i) *= 2.0;
    }
}

//@ requires a.len() >= n && b.len() >= n && out.len() >= n
#[no_mangle]
pub unsafe extern "ptx-kernel" fn add(a: *const f32, b: *const f32, out: *mut f32, n: u32) {
    if index() < n as usize {
        *out.add(index()) = *a.add(index()) + *b.add(index());
    }
}

//@ requires from.len() > n && to.len() >= n
#[no_mangle]
pub unsafe extern "ptx-kernel" fn shift(from: *const f32, to: *mut f32, n: usize) {
    if index() < n {
        *to.add(index()) = *from.add(index() + 1);
    }
}

//@ requires total.len() >= 1 && total[0] == 0
#[no_mangle]
pub unsafe extern "ptx-kernel" fn count(total: *const AtomicU32) {
    (*total).fetch_add(1, Ordering::Relaxed);
}

#[repr(C)]
pub struct Extent {
    rows: u32,
    cols: u32,
}

//@ requires points.len() >= extent.rows * extent.cols
#[no_mangle]
pub unsafe extern "ptx-kernel" fn clear(points: *mut [f32; 2], extent: Extent, value: f32) {
    if index() < extent.rows as usize * extent.cols as usize {
        *points.add(index()) = [value; 2];
    }
}

//@ requires grid_dim.x <= resident_blocks
#[no_mangle]
pub unsafe extern "ptx-kernel" fn together(total: &AtomicU32) {
    total.fetch_add(1, Ordering::Relaxed);
}
