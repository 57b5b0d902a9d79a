#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

unsafe fn index() -> usize {
    _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize
}

pub unsafe extern "ptx-kernel" fn pitched(dst: *mut f32, pitch: usize, width: usize, height: usize) {
    let y = _block_idx_y() as usize * _block_dim_y() as usize + _thread_idx_y() as usize;
    if index() < width && y < height {
        *dst.byte_add(y * pitch).add(index()) = 1.0;
    }
}

pub unsafe extern "ptx-kernel" fn vectors(rows: *mut u32, cols: u32) {
    let row = rows.add(_block_idx_x() as usize * cols as usize).cast::<u64>();
    if (_thread_idx_x() as u32) < cols / 2 {
        *row.add(_thread_idx_x() as usize) = 0;
    }
}

pub unsafe extern "ptx-kernel" fn append(count: &AtomicU32, out: *mut u32, n: u32) {
    if index() < n as usize {
        *out.add(count.fetch_add(1, Relaxed) as usize) = 1;
    }
}

pub unsafe extern "ptx-kernel" fn scatter(slots: &[i32], out: *mut u8) {
    if index() < slots.len() && slots[index()] >= 0 {
        *out.add(slots[index()] as usize) = 1;
    }
}

pub unsafe extern "ptx-kernel" fn shard(ids: &[u32], table: &[u8], out: *mut u8, first: u32, end: u32) {
    if index() < ids.len() && (first..end).contains(&ids[index()]) {
        *out.add(index()) = table[(ids[index()] - first) as usize];
    }
}

pub unsafe extern "ptx-kernel" fn racy_histogram(bins: &[u32], counts: *mut u32) {
    if index() < bins.len() {
        *counts.add(bins[index()] as usize) += 1;
    }
}

pub unsafe extern "ptx-kernel" fn listed(data: [*mut u32; 2], sizes: [usize; 2]) {
    let (which, i) = (_block_idx_x() as usize, _thread_idx_x() as usize);
    if i < sizes[which] {
        *data[which].add(i) = 0;
    }
}

pub unsafe extern "ptx-kernel" fn row_maximum(values: *const u32, marks: *mut u32, width: usize) {
    let (row, mut at) = (_block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize, 0);
    for j in 0..width {
        if *values.add(row * width + j) > 7 {
            at = j;
        }
    }
    *marks.add(row * width + at) = 1;
}
