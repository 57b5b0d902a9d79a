//! A grid-stride filter makes room with one atomic for each warp and iteration.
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
unsafe fn lanes_below() -> u32 {
    let lanes;
    asm!("mov.u32 {}, %lanemask_lt;", out(reg32) lanes, options(pure, nomem, nostack));
    lanes
}

//@ requires block_dim.x % 32 == 0 && input.len() >= n && output.len() >= n && *count == 0 && n <= 1_000_000_000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn append_strided(input: *const u32, output: *mut u32, count: &AtomicU32, n: u32) {
    let lane = _thread_idx_x() & 31;
    let mut first = _block_idx_x() * _block_dim_x() + (_thread_idx_x() & !31);
    while first < n {
        let i = first + lane;
        let keep = i < n && *input.add(i as usize) % 3 == 0;
        let votes = ballot(!0, keep);
        if votes != 0 {
            let mut base = 0;
            if lane == 0 {
                base = count.fetch_add(votes.count_ones(), Relaxed);
            }
            base = shuffle(!0, base, 0);
            if keep {
                *output.add((base + (votes & lanes_below()).count_ones()) as usize) = i;
            }
        }
        first += _grid_dim_x() * _block_dim_x();
    }
}
