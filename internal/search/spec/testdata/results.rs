//! Each kernel meets its postconditions, and needs another kind of guess.
#![no_std]
#![feature(asm_experimental_arch, stdarch_nvptx)]
#[path = "../../../../testdata/kernels/gpu.rs"]
mod gpu;
use gpu::{shared, sync_threads};

fn t() -> usize {
    gpu::thread_idx_x() as usize
}
fn block() -> usize {
    gpu::block_idx_x() as usize
}
fn global() -> usize {
    gpu::global_x() as usize
}
fn threads() -> usize {
    gpu::grid_threads_x() as usize
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires a.len() >= n && grid_dim.x * block_dim.x >= n / 2
//@ ensures forall i in 0..n: a[i] == old(a[n - 1 - i])
pub unsafe fn reverse_in_place(a: *mut u32, n: usize) {
    let i = global();
    if i < n / 2 {
        core::ptr::swap(a.add(i), a.add(n - 1 - i))
    }
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires x.len() >= n && o.len() >= n && grid_dim.x * block_dim.x >= n && k < n
//@ ensures forall i in 0..n: o[(i + k) % n] == x[i]
pub unsafe fn rotate(x: &[u32], o: *mut u32, n: usize, k: usize) {
    let i = global();
    if i < n {
        *o.add((i + k) % n) = x[i]
    }
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires idx.len() >= n && x.len() >= n && grid_dim.x * block_dim.x >= n && (forall i in 0..n: idx[i] < o.len()) && forall i in 0..n: forall j in 0..i: idx[i] != idx[j]
//@ ensures forall i in 0..n: o[idx[i]] == x[i]
pub unsafe fn scatter(x: &[f32], idx: &[u32], o: *mut f32, n: usize) {
    let i = global();
    if i < n {
        *o.add(idx[i] as usize) = x[i];
    }
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires o.len() >= n && grid_dim.x * block_dim.x * chunk >= n && chunk <= 1024
//@ ensures forall i in 0..n: o[i] == i as u32
pub unsafe fn number_in_chunks(o: *mut u32, n: usize, chunk: usize) {
    for i in global() * chunk..((global() + 1) * chunk).min(n) {
        *o.add(i) = i as u32
    }
}

//@ requires x.len() >= rows && y.len() >= cols && o.len() >= rows * cols
//@ ensures forall r in 0..rows: forall c in 0..cols: o[r * cols + c] == x[r] * y[c]
pub unsafe fn outer_product_by_flat_index(x: &[f32], y: &[f32], o: *mut f32, rows: usize, cols: usize) {
    let mut i = global();
    while i < rows * cols {
        *o.add(i) = x[i / cols] * y[i % cols];
        i += threads()
    }
}

//@ requires x.len() >= n + k && w.len() >= k && o.len() >= n
//@ ensures forall i in 0..n: o[i] == sum(j in 0..k: x[i + j] * w[j])
pub unsafe fn convolve_by_grid_stride(x: &[f32], w: &[f32], o: *mut f32, n: usize, k: usize) {
    let mut i = global();
    while i < n {
        let mut a = 0.0;
        for j in 0..k {
            a += x[i + j] * w[j]
        }
        *o.add(i) = a;
        i += threads()
    }
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires a.len() >= n * k && o.len() >= n && grid_dim.x * block_dim.x >= n
//@ ensures forall i in 0..n: o[i] == sum(j in 0..k: a[i * k + j])
pub unsafe fn accumulate_in_the_result(a: &[f32], o: *mut f32, n: usize, k: usize) {
    let i = global();
    if i < n {
        *o.add(i) = 0.0;
        for j in 0..k {
            *o.add(i) += a[i * k + j]
        }
    }
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires x.len() >= rows * cols && o.len() >= rows * cols && grid_dim.x * block_dim.x >= rows
//@ ensures forall r in 0..rows: forall c in 0..cols: o[r * cols + c] == sum(j in 0..c + 1: x[r * cols + j]) as u32
pub unsafe fn scan_each_row(x: &[u32], o: *mut u32, rows: usize, cols: usize) {
    let r = global();
    if r < rows {
        let mut a = 0u32;
        for c in 0..cols {
            a = a.wrapping_add(x[r * cols + c]);
            *o.add(r * cols + c) = a
        }
    }
}

//@ requires grid_dim.x * block_dim.x <= 1 << 31
//@ requires m.len() >= rows * cols && o.len() >= rows && grid_dim.x * block_dim.x >= rows && cols >= 1
//@ ensures forall r in 0..rows: forall c in 0..cols: o[r] <= m[r * cols + c]
//@ ensures forall r in 0..rows: exists c in 0..cols: o[r] == m[r * cols + c]
pub unsafe fn least_of_each_row(m: &[u32], o: *mut u32, rows: usize, cols: usize) {
    let r = global();
    if r < rows {
        let mut a = m[r * cols];
        for c in 1..cols {
            let v = m[r * cols + c];
            if v < a {
                a = v
            }
        }
        *o.add(r) = a
    }
}

//@ requires block_dim.x == 8 && x.len() >= 8 * grid_dim.x && o.len() >= grid_dim.x
//@ ensures forall k in 0..grid_dim.x: forall i in 0..8: o[k] >= x[8 * k + i]
//@ ensures forall k in 0..grid_dim.x: exists i in 0..8: o[k] == x[8 * k + i]
pub unsafe fn greatest_of_each_block(x: &[u32], o: *mut u32) {
    let s = shared!(u32; 8);
    *s.add(t()) = x[global()];
    sync_threads();
    let mut h = 4;
    while h > 0 {
        if t() < h {
            *s.add(t()) = (*s.add(t())).max(*s.add(t() + h))
        }
        sync_threads();
        h >>= 1
    }
    if t() == 0 {
        *o.add(block()) = *s
    }
}

//@ requires block_dim.x == 8 && x.len() >= 16 * grid_dim.x && o.len() >= grid_dim.x
//@ ensures forall k in 0..grid_dim.x: o[k] == sum(i in 0..16: x[16 * k + i]) as u32
pub unsafe fn tree_that_adds_as_it_loads(x: &[u32], o: *mut u32) {
    let s = shared!(u32; 8);
    let i = block() * 16 + t();
    *s.add(t()) = x[i].wrapping_add(x[i + 8]);
    sync_threads();
    let mut h = 4;
    while h > 0 {
        if t() < h {
            *s.add(t()) = (*s.add(t())).wrapping_add(*s.add(t() + h))
        }
        sync_threads();
        h >>= 1
    }
    if t() == 0 {
        *o.add(block()) = *s
    }
}

//@ requires block_dim.x == 8 && m.len() >= grid_dim.x * cols && o.len() >= grid_dim.x
//@ ensures forall r in 0..grid_dim.x: o[r] == sum(c in 0..cols: m[r * cols + c]) as u32
pub unsafe fn tree_for_each_row(m: &[u32], o: *mut u32, cols: usize) {
    let s = shared!(u32; 8);
    let mut a = 0u32;
    for c in (t()..cols).step_by(8) {
        a = a.wrapping_add(m[block() * cols + c])
    }
    *s.add(t()) = a;
    sync_threads();
    let mut h = 4;
    while h > 0 {
        if t() < h {
            *s.add(t()) = (*s.add(t())).wrapping_add(*s.add(t() + h))
        }
        sync_threads();
        h >>= 1
    }
    if t() == 0 {
        *o.add(block()) = *s
    }
}

//@ requires block_dim.x == 8 && x.len() >= 8 * grid_dim.x && o.len() >= grid_dim.x
//@ ensures forall k in 0..grid_dim.x: o[k] == sum(i in 0..8: x[8 * k + i]) as u32
pub unsafe fn tree_by_strided_index(x: &[u32], o: *mut u32) {
    let s = shared!(u32; 8);
    *s.add(t()) = x[global()];
    sync_threads();
    let mut d = 1;
    while d < 8 {
        let i = 2 * d * t();
        if i < 8 {
            *s.add(i) = (*s.add(i)).wrapping_add(*s.add(i + d))
        }
        sync_threads();
        d *= 2
    }
    if t() == 0 {
        *o.add(block()) = *s
    }
}

//@ requires block_dim.x == 8 && grid_dim.x == 1 && x.len() >= 8 && o.len() >= 8
//@ ensures forall k in 0..8: o[k] == sum(i in 0..k + 1: x[i]) as u32
pub unsafe fn scan_between_two_halves(x: &[u32], o: *mut u32) {
    let s = shared!(u32; 16);
    let (mut from, mut to) = (0, 8);
    *s.add(t()) = x[t()];
    sync_threads();
    let mut d = 1;
    while d < 8 {
        let mut v = *s.add(from + t());
        if t() >= d {
            v = v.wrapping_add(*s.add(from + t() - d))
        }
        *s.add(to + t()) = v;
        sync_threads();
        core::mem::swap(&mut from, &mut to);
        d *= 2
    }
    *o.add(t()) = *s.add(from + t())
}

//@ requires block_dim.x == 8 && grid_dim.x == 1 && x.len() >= 8 && o.len() >= 8
//@ ensures forall k in 0..8: o[k] == sum(i in 0..k: x[i]) as u32
pub unsafe fn scan_shifted_at_the_end(x: &[u32], o: *mut u32) {
    let s = shared!(u32; 8);
    *s.add(t()) = x[t()];
    sync_threads();
    let mut d = 1;
    while d < 8 {
        let v = if t() >= d { *s.add(t() - d) } else { 0 };
        sync_threads();
        *s.add(t()) = (*s.add(t())).wrapping_add(v);
        sync_threads();
        d *= 2
    }
    *o.add(t()) = if t() == 0 { 0 } else { *s.add(t() - 1) }
}

//@ requires block_dim.x == 8 && grid_dim.x == 1 && x.len() >= 8 && o.len() >= 8
//@ ensures forall k in 0..8: o[k] == sum(i in 0..k: x[i]) as u32
pub unsafe fn scan_shifted_at_the_start(x: &[u32], o: *mut u32) {
    let s = shared!(u32; 8);
    *s.add(t()) = if t() > 0 { x[t() - 1] } else { 0 };
    sync_threads();
    let mut d = 1;
    while d < 8 {
        let v = if t() >= d { *s.add(t() - d) } else { 0 };
        sync_threads();
        *s.add(t()) = (*s.add(t())).wrapping_add(v);
        sync_threads();
        d *= 2
    }
    *o.add(t()) = *s.add(t())
}
