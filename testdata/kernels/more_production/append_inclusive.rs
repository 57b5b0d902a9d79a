//! Each voter counts the votes up to and including its own.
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

#[inline(always)]
unsafe fn lanes_through() -> u32 {
    let lanes;
    asm!("mov.u32 {}, %lanemask_le;", out(reg32) lanes, options(pure, nomem, nostack));
    lanes
}

//@ requires block_dim.x % 32 == 0 && input.len() >= n && output.len() >= n && *count == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn b7(input: *const u32, output: *mut u32, count: &AtomicU32, n: u32) {
    let i = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    let lane = _thread_idx_x() % 32;
    let keep = i < n && *input.add(i as usize) > 9;
    let votes = ballot(!0, keep);
    let mut base = 0;
    if lane == 0 { base = count.fetch_add(votes.count_ones(), Relaxed); }
    base = shuffle(!0, base, 0);
    if keep { *output.add((base + (votes & lanes_through()).count_ones() - 1) as usize) = i; }
}
