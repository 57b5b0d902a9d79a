//! The lanes that have an element find each other by a ballot, and pass on the first one's value.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;
use core::arch::asm;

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

//@ requires block_dim.x % 32 == 0 && x.len() >= n && y.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ragged_ballot(x: *const u32, y: *mut u32, n: u32) {
    let i = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    let lane = _thread_idx_x() % 32;
    let live = ballot(!0, i < n);
    if i < n {
        let v = *x.add(i as usize);
        *y.add(i as usize) = v.wrapping_sub(shuffle(live, v, live.trailing_zeros()));
    }
}
