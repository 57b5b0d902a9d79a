//! Lanes leave a loop at different times, and those that stay vote under the mask of the last ballot.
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

//@ requires block_dim.x == 32 && grid_dim.x == 1 && n <= 1_000_000 && keys.len() >= n && count.len() >= 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shrinking_mask(keys: *const u32, count: *mut u32, n: u32) {
    let (mut i, mut found) = (_thread_idx_x(), 0u32);
    let mut mask = ballot(!0, i < n);
    while i < n {
        found += ballot(mask, *keys.add(i as usize) == 7).count_ones();
        i += 32;
        mask = ballot(mask, i < n);
    }
    if _thread_idx_x() == 0 {
        *count = found;
    }
}
