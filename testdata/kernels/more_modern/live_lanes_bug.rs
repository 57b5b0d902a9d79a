//! The last warp sums under a mask of its live lanes, and adds what it takes from the others too.
//! expect: refuted memory
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(dead_code)]
use core::arch::{asm, nvptx::*};

#[inline(always)]
unsafe fn shfl_down(mask: u32, value: u32, delta: u32) -> u32 {
    let r;
    unsafe { asm!("shfl.sync.down.b32 {}, {}, {}, 31, {};", out(reg32) r, in(reg32) value, in(reg32) delta, in(reg32) mask, options(nostack)) };
    r
}

#[inline(always)]
unsafe fn ballot(mask: u32, vote: bool) -> u32 {
    let lanes;
    unsafe { asm!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, {2}; }}",
        out(reg32) lanes, in(reg32) vote as u32, in(reg32) mask, options(nostack)) };
    lanes
}

//@ requires block_dim.x == 64 && n <= 1 << 30 && x.len() >= n && sums.len() >= 2 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn live_lanes_bug(x: *const u32, sums: *mut u32, n: u32) {
    unsafe {
        let i = _block_idx_x() * 64 + _thread_idx_x();
        let lane = i % 32;
        if i < n {
            let live = (n - (i - lane)).min(32);
            let mask = if live == 32 { !0 } else { (1 << live) - 1 };
            let mut v = *x.add(i as usize);
            for delta in [16, 8, 4, 2, 1] {
                v = v.wrapping_add(shfl_down(mask, v, delta));
            }
            if lane == 0 {
                *sums.add(i as usize / 32) = v;
            }
        }
    }
}
