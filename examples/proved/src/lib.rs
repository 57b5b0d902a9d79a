//! Kernels whose results are proved, as well as their safety. The last two are finished in `proofs/`.

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

use core::arch::asm;
use core::arch::nvptx::*;

fn global_index() -> usize {
    unsafe { (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize }
}

/// `y = a * x + y` in a grid-stride loop, on any launch. The rest of `y` stays as it is.
//@ requires x.len() >= n && y.len() >= n
//@ ensures forall i in 0..n: y[i] == a * x[i] + old(y[i])
//@ ensures forall i in n..y.len(): y[i] == old(y[i])
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn saxpy(a: f32, x: *const f32, y: *mut f32, n: usize) {
    let mut i = global_index();
    while i < n {
        unsafe {
            *y.add(i) = a * *x.add(i) + *y.add(i);
            i += (_grid_dim_x() * _block_dim_x()) as usize;
        }
    }
}

/// Each block adds its 256 inputs by halving a tile.
//@ requires block_dim.x == 256 && x.len() >= 256 * grid_dim.x && sums.len() >= grid_dim.x
//@ ensures forall b in 0..grid_dim.x: sums[b] == sum(i in 0..256: x[256 * b + i]) as u32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reduce(x: *const u32, sums: *mut u32) {
    unsafe {
        let tile: *mut u32;
        asm!("{{ .shared .align 4 .b32 tile[256]; cvta.shared.u64 {}, tile; }}", out(reg64) tile);
        let t = _thread_idx_x() as usize;
        *tile.add(t) = *x.add(global_index());
        _syncthreads();
        let mut half = 128;
        while half > 0 {
            if t < half {
                *tile.add(t) = (*tile.add(t)).wrapping_add(*tile.add(t + half));
            }
            _syncthreads();
            half /= 2;
        }
        if t == 0 {
            *sums.add(_block_idx_x() as usize) = *tile;
        }
    }
}

/// One block computes prefix sums, after Hillis and Steele.
//@ requires grid_dim.x == 1 && block_dim.x == 64 && x.len() >= 64 && out.len() >= 64
//@ ensures forall i in 0..64: out[i] == sum(j in 0..i + 1: x[j]) as u32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scan(x: *const u32, out: *mut u32) {
    unsafe {
        let sums: *mut u32;
        asm!("{{ .shared .align 4 .b32 sums[64]; cvta.shared.u64 {}, sums; }}", out(reg64) sums);
        let t = _thread_idx_x() as usize;
        let mut own = *x.add(t);
        let mut reach = 1;
        while reach < 64 {
            *sums.add(t) = own;
            _syncthreads();
            if t >= reach {
                own = own.wrapping_add(*sums.add(t - reach));
            }
            _syncthreads();
            reach *= 2;
        }
        *out.add(t) = own;
    }
}

/// Numbers the slots of a table in the order of a multiplicative hash. No two threads get the same
/// slot, because `stride` has an inverse modulo `n`.
//@ requires n >= 1 && table.len() >= n && (stride * inverse) % n == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scatter(table: *mut u32, n: u32, stride: u32, inverse: u32) {
    let i = global_index();
    if i < n as usize {
        unsafe { *table.add(i * stride as usize % n as usize) = i as u32 };
    }
    let _ = inverse;
}

/// The same numbering in runs of `run` slots, with an addition in place of the product. Its proof
/// supplies the invariant that ties `slot` to `i`.
//@ requires grid_dim.x == 1 && block_dim.x * run <= n
//@ requires n >= 1 && table.len() >= n && (stride * inverse) % n == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scatter_runs(table: *mut u32, run: u32, n: u32, stride: u32, inverse: u32) {
    let (run, n, stride) = (run as usize, n as usize, stride as usize);
    let mut i = global_index() * run;
    let end = i + run;
    let mut slot = i * stride % n;
    while i < end {
        unsafe { *table.add(slot) = i as u32 };
        slot = (slot + stride) % n;
        i += 1;
    }
    let _ = inverse;
}
