//! A warp picks the k best experts of a token by repeated butterfly argmax, and counts them.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(unsafe_op_in_unsafe_fn)]

#[path = "../gpu.rs"]
mod gpu;

use core::arch::nvptx::*;
use core::sync::atomic::{Ordering::*, *};

//@ requires block_dim.x == 32 && 1 <= k && k <= 8 && 1 <= experts && experts <= 256 && scores.len() >= grid_dim.x * experts
//@ requires ids.len() >= grid_dim.x * k && weights.len() >= grid_dim.x * k && load.len() >= experts
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn topk_gating(scores: *const f32, ids: *mut u32, weights: *mut f32, load: &[AtomicU32], experts: u32, k: u32) {
    let row = gpu::shared!(f32; 256);
    let (lane, token) = (_thread_idx_x(), _block_idx_x() as usize);
    for e in (lane..experts).step_by(32) { *row.add(e as usize) = *scores.add(token * experts as usize + e as usize); }
    _syncthreads();
    for j in 0..k as usize {
        let (mut best, mut at) = (f32::NEG_INFINITY, 0);
        for e in (lane..experts).step_by(32) { if *row.add(e as usize) > best { (best, at) = (*row.add(e as usize), e); } }
        let mut m = 16;
        while m > 0 {
            let (v, i) = (f32::from_bits(gpu::shuffle_xor(!0, best.to_bits(), m)), gpu::shuffle_xor(!0, at, m));
            if v > best || (v == best && i < at) { (best, at) = (v, i); }
            m >>= 1;
        }
        _syncthreads();
        if lane == 0 {
            *ids.add(token * k as usize + j) = at;
            *weights.add(token * k as usize + j) = *scores.add(token * experts as usize + at as usize);
            load[at as usize].fetch_add(1, Relaxed);
            *row.add(at as usize) = f32::NEG_INFINITY;
        }
        _syncthreads();
    }
}
