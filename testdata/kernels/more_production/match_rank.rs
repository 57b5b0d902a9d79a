//! Lanes with one key rank themselves by a match, and fill that key's row.
//! expect: proved
//! arch: sm_80
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;
use core::arch::asm;

#[inline(always)]
unsafe fn match_any(mask: u32, key: u32) -> u32 {
    let peers;
    asm!("match.any.sync.b32 {}, {}, {};", out(reg32) peers, in(reg32) key, in(reg32) mask, options(nostack));
    peers
}

//@ requires block_dim.x == 32 && keys.len() >= grid_dim.x * 32 && rows.len() >= grid_dim.x * 256
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn match_rank(keys: *const u32, rows: *mut u32) {
    let i = _block_idx_x() * _block_dim_x() + _thread_idx_x();
    let lane = _thread_idx_x() % 32;
    let key = *keys.add(i as usize) % 8;
    let rank = (match_any(!0, key) & ((1 << lane) - 1)).count_ones();
    *rows.add(_block_idx_x() as usize * 256 + (key * 32 + rank) as usize) = i;
}
