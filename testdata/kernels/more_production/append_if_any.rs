//! A block walks over tiles, and a warp draws only if some lane keeps its element.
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

//@ requires block_dim.x == 128 && input.len() >= n && output.len() >= n && *count == 0 && n <= 1 << 30 && grid_dim.x <= 65535
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn append_if_any(input: *const i32, output: *mut i32, count: &AtomicI32, n: i32) {
    let t = _thread_idx_x() as i32;
    let lane = t & 31;
    let mut tile = _block_idx_x() as i32 * 128;
    while tile < n {
        let i = tile + t;
        let keep = i < n && *input.offset(i as isize) > 0;
        let votes = ballot(!0, keep);
        let mut base = 0;
        if lane == 0 && votes != 0 { base = count.fetch_add(votes.count_ones() as i32, Relaxed); }
        base = shuffle(!0, base as u32, 0) as i32;
        if keep { *output.offset((base + (votes & ((1u32 << lane) - 1)).count_ones() as i32) as isize) = i; }
        tile += _grid_dim_x() as i32 * 128;
    }
}
