//! Two ballots and two counters part the elements around a pivot.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;
use core::arch::asm;
use core::sync::atomic::{Ordering::*, *};

#[inline(always)]
unsafe fn ballot(mask: u32, vote: bool) -> u32 {
    let lanes;
    asm!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, {2}; }}",
        out(reg32) lanes, in(reg32) vote as u32, in(reg32) mask, options(nostack));
    lanes
}

#[inline(always)]
unsafe fn shuffle(mask: u32, value: u32, lane: u32) -> u32 {
    let got;
    asm!("shfl.sync.idx.b32 {}, {}, {}, 31, {};", out(reg32) got, in(reg32) value, in(reg32) lane, in(reg32) mask, options(nostack));
    got
}

//@ requires block_dim.x % 32 == 0 && input.len() >= n && low.len() >= n && high.len() >= n
//@ requires counts.len() == 2 && counts[0] == 0 && counts[1] == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ballot_partition(input: *const u32, low: *mut u32, high: *mut u32, counts: &[AtomicU32], n: u32, pivot: u32) {
    let i = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    let lane = _thread_idx_x() % 32;
    let v = if i < n { *input.add(i as usize) } else { 0 };
    let (lows, highs) = (ballot(!0, i < n && v < pivot), ballot(!0, i < n && v >= pivot));
    let (mut low_base, mut high_base) = (0, 0);
    if lane == 0 {
        low_base = counts[0].fetch_add(lows.count_ones(), Relaxed);
        high_base = counts[1].fetch_add(highs.count_ones(), Relaxed);
    }
    let (low_base, high_base, below) = (shuffle(!0, low_base, 0), shuffle(!0, high_base, 0), (1 << lane) - 1);
    if i < n && v < pivot {
        *low.add((low_base + (lows & below).count_ones()) as usize) = v;
    } else if i < n {
        *high.add((high_base + (highs & below).count_ones()) as usize) = v;
    }
}
