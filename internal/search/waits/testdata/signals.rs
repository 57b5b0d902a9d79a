//! Flags and counters. Those named `ordered_*` need blocks to start in order, `resident_*` need all to run at once,
//! and `endless_*` can hang even so.
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(improper_ctypes_definitions, unsafe_op_in_unsafe_fn, unused)]

#[path = "../../../../testdata/kernels/gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::*};
use gpu::{block_dim_x, block_idx_x, global_x, grid_dim_x, grid_threads_x, sync_threads, thread_idx_x};

//@ allow ordered_blocks
//@ requires status.len() >= grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn looking_back(status: &[AtomicU32]) {
    let b = block_idx_x() as usize;
    if thread_idx_x() == 0 {
        status[b].store(1, Release);
        for before in (0..b).rev() {
            let mut seen = status[before].load(Acquire);
            while seen == 0 {
                seen = status[before].load(Acquire);
            }
            if seen == 2 {
                break;
            }
        }
        status[b].store(2, Release);
    }
}

//@ requires *count == 0 && grid_dim.x <= resident_blocks && grid_dim.x <= 1000 && rounds <= 1000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn barrier_in_rounds(count: &AtomicU32, rounds: u32) {
    for round in 1..rounds {
        sync_threads();
        if thread_idx_x() == 0 {
            count.fetch_add(1, Release);
            while count.load(Acquire) < round * grid_dim_x() {}
        }
        sync_threads();
    }
}

//@ requires *count == 0 && grid_dim.x <= resident_blocks && grid_dim.x <= 1000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn two_barriers(count: &AtomicU32) {
    if thread_idx_x() == 0 {
        count.fetch_add(1, Release);
        while count.load(Acquire) < grid_dim_x() {}
        count.fetch_add(1, Release);
        while count.load(Acquire) < 2 * grid_dim_x() {}
    }
}

//@ requires *left == grid_dim.x && grid_dim.x <= resident_blocks
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn all_threads_poll(left: &AtomicU32) {
    sync_threads();
    if thread_idx_x() == 0 {
        left.fetch_sub(1, Release);
    }
    while left.load(Acquire) != 0 {}
}

//@ requires block_dim.x == 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn set_up_by_another() {
    let flag = gpu::shared!(u32; 1);
    if thread_idx_x() == 0 {
        *flag = 0;
    }
    sync_threads();
    if thread_idx_x() == 32 {
        gpu::block::store_release(flag, 1);
    }
    while gpu::block::load_acquire(flag) == 0 {}
}

//@ requires *next == 0 && block_dim.x == 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn chain_of_drawn_tiles(next: &AtomicU32, ready: &[AtomicU64]) {
    let drawn = gpu::shared!(u32; 1);
    if thread_idx_x() == 0 {
        *drawn = next.fetch_add(1, Relaxed);
    }
    sync_threads();
    if thread_idx_x() == 63 {
        let tile = *drawn as usize;
        if tile > 0 {
            while ready[tile - 1].load(Acquire) == 0 {}
        }
        ready[*drawn as usize].store(1, Release);
    }
}

//@ requires *next == 1 && block_dim.x == 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_without_a_first_tile(next: &AtomicU32, ready: &[AtomicU64]) {
    let drawn = gpu::shared!(u32; 1);
    if thread_idx_x() == 0 {
        *drawn = next.fetch_add(1, Relaxed);
    }
    sync_threads();
    if thread_idx_x() == 63 {
        let tile = *drawn as usize;
        if tile > 0 {
            while ready[tile - 1].load(Acquire) == 0 {}
        }
        ready[*drawn as usize].store(1, Release);
    }
}

//@ allow ordered_blocks
//@ requires block_dim.x == 1 && solved.len() == grid_dim.x && needs.len() == grid_dim.x
//@ requires forall row in 1..needs.len(): needs[row] < row
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn rows_that_need_earlier_ones(needs: &[u32], solved: &[AtomicU32]) {
    let row = block_idx_x() as usize;
    if row > 0 {
        while solved[needs[row] as usize].load(Acquire) == 0 {}
    }
    solved[row].store(1, Release);
}

//@ requires *turn == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ordered_turns(turn: &AtomicU32) {
    if thread_idx_x() == 0 {
        while turn.load(Acquire) != block_idx_x() {}
        turn.fetch_add(1, Release);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ordered_chain(ready: &[AtomicU32]) {
    let b = block_idx_x() as usize;
    if b > 0 {
        while ready[b - 1].load(Acquire) == 0 {}
    }
    sync_threads();
    if thread_idx_x() == 0 {
        ready[b].store(1, Release);
    }
}

//@ requires *count == 0
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn resident_barrier(count: &AtomicU32) {
    count.fetch_add(1, Release);
    while count.load(Acquire) != grid_threads_x() {}
}

//@ requires ready.len() == grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn resident_chain_from_the_end(ready: &[AtomicU32]) {
    let b = block_idx_x() as usize;
    if thread_idx_x() == 0 {
        if b + 1 < ready.len() {
            while ready[b + 1].load(Acquire) == 0 {}
        }
        ready[b].store(1, Release);
    }
}

//@ requires ready.len() == grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_ring(ready: &[AtomicU32]) {
    let b = block_idx_x() as usize;
    if thread_idx_x() == 0 {
        while ready[(b + 1) % ready.len()].load(Acquire) == 0 {}
        ready[b].store(1, Release);
    }
}

//@ requires *count == 0 && grid_dim.x <= 1000
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_target_passed(count: &AtomicU32) {
    if thread_idx_x() == 0 {
        count.fetch_add(1, Release);
        while count.load(Acquire) != grid_dim_x() {}
        count.fetch_add(1, Release);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_pulse(flag: &AtomicU32) {
    if global_x() == 0 {
        flag.store(1, Release);
        flag.store(0, Release);
    } else {
        while flag.load(Acquire) == 0 {}
    }
}

//@ requires block_dim.x == 64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn endless_before_barrier(flag: &AtomicU32) {
    if global_x() == 32 {
        while flag.load(Acquire) == 0 {}
    }
    sync_threads();
    if global_x() == 0 {
        flag.store(1, Release);
    }
}
