//! Kernels that can hang, and in `ends_*` some that cannot.
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
use core::sync::atomic::{AtomicU32, Ordering::*};
#[path = "../../../../testdata/kernels/gpu.rs"]
mod gpu;

// Counters that miss their bound.

//@ requires x.len() >= n && block_dim.x == 256 && grid_dim.x == 4
pub unsafe extern "ptx-kernel" fn stride_wraps(x: *mut f32, n: u32) {
    let mut i = gpu::global_x();
    while i < n {
        *x.add(i as usize) *= 2.0;
        i += gpu::grid_threads_x();
    }
}

//@ requires x.len() >= n
pub unsafe extern "ptx-kernel" fn signed_stride_wraps(x: *const u32, total: &AtomicU32, n: i32) {
    let mut i = gpu::global_x() as i32;
    while i < n {
        total.fetch_add(if i >= 0 { *x.add(i as usize) } else { 0 }, Relaxed);
        i += gpu::grid_threads_x() as i32;
    }
}

pub unsafe extern "ptx-kernel" fn inclusive_bound(total: &AtomicU32, last: u32) {
    let mut i = 0;
    while i <= last {
        total.fetch_add(i, Relaxed);
        i += 1;
    }
}

pub unsafe extern "ptx-kernel" fn narrow_counter(x: &[u32], total: &AtomicU32) {
    let mut i = 0u16;
    while (i as usize) < x.len() {
        total.fetch_add(x[i as usize], Relaxed);
        i += 1;
    }
}

//@ requires n <= 1000
pub unsafe extern "ptx-kernel" fn steps_over(total: &AtomicU32, n: u64) {
    let mut left = n;
    while left != 0 {
        total.fetch_add(left as u32, Relaxed);
        left -= 4;
    }
}

//@ requires block_dim.x == 64 && x.len() >= n
pub unsafe extern "ptx-kernel" fn tiles_wrap(x: *const u32, total: &AtomicU32, n: u32) {
    let (tile, t, mut base) = (gpu::shared!(u32; 64), gpu::thread_idx_x(), 0u32);
    while base < n {
        *tile.add(t as usize) = if t < n - base { *x.add((base + t) as usize) } else { 0 };
        gpu::sync_threads();
        for k in 0..4 {
            total.fetch_add(*tile.add(k), Relaxed);
        }
        gpu::sync_threads();
        base += 64;
    }
}

pub unsafe extern "ptx-kernel" fn bound_in_memory(sizes: &[u32], total: &AtomicU32) {
    let mut i = 0u8;
    while !sizes.is_empty() && (i as u32) < sizes[0] {
        total.fetch_add(1, Relaxed);
        i += 1;
    }
}

//@ requires n <= 4_000_000_000
pub unsafe extern "ptx-kernel" fn ends_with_room_to_step(total: &AtomicU32, n: u32) {
    let mut i = 0;
    while i < n {
        total.fetch_add(i, Relaxed);
        i += 1000;
    }
}

// Loops that stand still or go round in a circle.

pub unsafe extern "ptx-kernel" fn next_power_of_two(out: &AtomicU32, n: u32) {
    let mut power = 1u32;
    while power < n {
        power <<= 1;
    }
    out.store(power, Relaxed);
}

pub unsafe extern "ptx-kernel" fn signed_shift(out: &AtomicU32, mut bits: i32) {
    let mut count = 0;
    while bits != 0 {
        count += bits as u32 & 1;
        bits >>= 1;
    }
    out.store(count, Relaxed);
}

pub unsafe extern "ptx-kernel" fn skips_the_step(x: &[u32], total: &AtomicU32) {
    let mut i = 0;
    while i < x.len() {
        if x[i] == 0xdead_beef + 77 * i as u32 {
            continue;
        }
        total.fetch_add(x[i], Relaxed);
        i += 1;
    }
}

//@ requires step > 0.0
pub unsafe extern "ptx-kernel" fn step_too_small(out: &AtomicU32, mut t: f32, end: f32, step: f32) {
    while t < end {
        t += step;
    }
    out.store(t.to_bits(), Relaxed);
}

pub unsafe extern "ptx-kernel" fn newton(out: &AtomicU32, a: f32) {
    let mut x = a;
    loop {
        x = 0.5 * (x + a / x);
        if (x * x - a).abs() < 1e-6 {
            break;
        }
    }
    out.store(x.to_bits(), Relaxed);
}

pub unsafe extern "ptx-kernel" fn rejection_sampling(out: &AtomicU32, seed: u32) {
    let mut state = seed ^ gpu::global_x();
    loop {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        if state > 1 << 20 {
            break;
        }
    }
    out.store(state, Relaxed);
}

//@ requires forall v in 0..parent.len(): parent[v] < parent.len()
pub unsafe extern "ptx-kernel" fn find_root(parent: &[u32], out: &AtomicU32) {
    let mut v = gpu::global_x() as usize;
    while v < parent.len() && parent[v] as usize != v {
        v = parent[v] as usize;
    }
    out.store(v as u32, Relaxed);
}

//@ requires slots.len() == 16
pub unsafe extern "ptx-kernel" fn full_table(slots: &[AtomicU32], keys: &[u32]) {
    if let Some(&key) = keys.get(gpu::global_x() as usize) {
        let mut at = key as usize % 16;
        while slots[at].compare_exchange(0, key, Relaxed, Relaxed).is_err_and(|found| found != key) {
            at = (at + 1) % 16;
        }
    }
}

pub unsafe extern "ptx-kernel" fn ends_with_a_weak_exchange(most: &AtomicU32) {
    let mut seen = most.load(Relaxed);
    while let Err(found) = most.compare_exchange_weak(seen, seen.max(gpu::global_x()), Relaxed, Relaxed) {
        seen = found;
    }
}

//@ requires block_dim.x == 32
pub unsafe extern "ptx-kernel" fn leader_stays(out: &AtomicU32) {
    let mut pending = true;
    while gpu::ballot(gpu::FULL_MASK, pending) != 0 {
        let leader = gpu::ballot(gpu::FULL_MASK, pending).trailing_zeros();
        pending &= gpu::lane_id() != leader + 1;
        out.fetch_add(1, Relaxed);
    }
}

//@ requires block_dim.x == 32 && grid_dim.x == 1 && x.len() >= 32
pub unsafe extern "ptx-kernel" fn flag_never_cleared(x: *mut u32) {
    let (changed, t) = (gpu::shared!(u32; 1), gpu::thread_idx_x() as usize);
    if t == 0 {
        *changed = 0;
    }
    loop {
        gpu::sync_threads();
        if *x.add(t) > 9 {
            *x.add(t) /= 2;
            gpu::block::fetch_add_relaxed(changed, 1);
        }
        gpu::sync_threads();
        if *changed == 0 {
            break;
        }
    }
}

// Waits.

//@ requires locks.len() == 2 && locks[0] == 0 && locks[1] == 0 && block_dim.x == 2
pub unsafe extern "ptx-kernel" fn lock_order(locks: &[AtomicU32]) {
    let first = gpu::thread_idx_x() as usize;
    while locks[first].swap(1, Acquire) != 0 {}
    while locks[1 - first].swap(1, Acquire) != 0 {}
    locks[1 - first].store(0, Release);
    locks[first].store(0, Release);
}

//@ requires locks.len() == 2 && locks[0] == 0 && locks[1] == 0 && block_dim.x == 2
pub unsafe extern "ptx-kernel" fn livelock(locks: &[AtomicU32]) {
    let first = gpu::thread_idx_x() as usize;
    loop {
        while locks[first].swap(1, Acquire) != 0 {}
        if locks[1 - first].swap(1, Acquire) == 0 {
            break;
        }
        locks[first].store(0, Release);
    }
    locks[1 - first].store(0, Release);
    locks[first].store(0, Release);
}

//@ requires turns.len() == 2 && turns[0] == 0 && turns[1] == 0
pub unsafe extern "ptx-kernel" fn ticket_dropped(turns: &[AtomicU32], x: &[u32]) {
    let ticket = turns[0].fetch_add(1, Relaxed);
    if x.get(gpu::global_x() as usize) == Some(&7) {
        return;
    }
    let mut pause = 1u32;
    while turns[1].load(Acquire) != ticket {
        for _ in 0..pause {
            gpu::device::fence();
        }
        pause = (2 * pause).min(64);
    }
    turns[1].store(ticket + 1, Release);
}

//@ requires turns.len() == 2 && turns[0] == 0 && turns[1] == 0
pub unsafe extern "ptx-kernel" fn ends_with_tickets(turns: &[AtomicU32]) {
    let ticket = turns[0].fetch_add(1, Relaxed);
    while turns[1].load(Acquire) != ticket {}
    turns[1].store(ticket + 1, Release);
}

//@ requires count.len() == 1 && count[0] == 0 && block_dim.x == 32 && grid_dim.x <= resident_blocks
pub unsafe extern "ptx-kernel" fn barrier_overshoots(count: &[AtomicU32]) {
    for round in 1..3 {
        gpu::sync_threads();
        if gpu::thread_idx_x() == 0 {
            count[0].fetch_add(1, Release);
            while count[0].load(Acquire) != round * gpu::grid_dim_x() {}
        }
        gpu::sync_threads();
    }
}

//@ requires count.len() == 1 && count[0] == 0 && block_dim.x == 256 && grid_dim.x == 132
pub unsafe extern "ptx-kernel" fn too_many_blocks(count: &[AtomicU32]) {
    gpu::sync_threads();
    if gpu::thread_idx_x() == 0 {
        count[0].fetch_add(1, Release);
        while count[0].load(Acquire) < gpu::grid_dim_x() {}
    }
    gpu::sync_threads();
}

//@ requires count.len() == 1 && count[0] == 0 && block_dim.x == 128 && grid_dim.x == 33 && grid_dim.x <= resident_blocks
pub unsafe extern "ptx-kernel" fn waits_for_one_more(count: &[AtomicU32]) {
    gpu::sync_threads();
    if gpu::thread_idx_x() == 0 {
        count[0].fetch_add(1, Release);
        while count[0].load(Acquire) <= gpu::grid_dim_x() {}
    }
    gpu::sync_threads();
}

//@ requires ready.len() >= grid_dim.x && forall b in 0..grid_dim.x: ready[b] == 0
pub unsafe extern "ptx-kernel" fn chain_in_any_order(ready: &[AtomicU32]) {
    let b = gpu::block_idx_x() as usize;
    while b > 0 && ready[b - 1].load(Acquire) == 0 {}
    ready[b].store(1, Release);
}

//@ allow ordered_blocks
//@ requires ready.len() >= grid_dim.x && forall b in 0..grid_dim.x: ready[b] == 0
pub unsafe extern "ptx-kernel" fn ends_in_order(ready: &[AtomicU32]) {
    let b = gpu::block_idx_x() as usize;
    while b > 0 && ready[b - 1].load(Acquire) == 0 {}
    ready[b].store(1, Release);
}

//@ allow ordered_blocks
//@ requires ready.len() > grid_dim.x && forall b in 0..grid_dim.x: ready[b] == 0
pub unsafe extern "ptx-kernel" fn chain_against_the_order(ready: &[AtomicU32]) {
    let b = gpu::block_idx_x() as usize;
    while b + 1 < gpu::grid_dim_x() as usize && ready[b + 1].load(Acquire) == 0 {}
    ready[b].store(1, Release);
}

//@ requires state.len() == 2 && state[0] == 0 && state[1] == 0 && grid_dim.x <= resident_blocks && n <= 100000
pub unsafe extern "ptx-kernel" fn job_not_counted(state: &[AtomicU32], x: &[u32], n: u32) {
    while state[1].load(Acquire) < n {
        if state[0].load(Relaxed) < n {
            let job = state[0].fetch_add(1, Relaxed);
            if job < n && x.get(job as usize) != Some(&u32::MAX) {
                state[1].fetch_add(1, Release);
            }
        }
    }
}

//@ requires block_dim.x == 64 && flag.len() == 1 && flag[0] == 0
pub unsafe extern "ptx-kernel" fn raised_after_the_barrier(flag: &[AtomicU32]) {
    while gpu::warp_id() == 1 && flag[0].load(Acquire) == 0 {}
    gpu::sync_threads();
    flag[0].store(1, Release);
}

pub unsafe extern "ptx-kernel" fn ends_as_time_passes(until: u32) {
    let mut now = 0u64;
    while now < until as u64 {
        core::arch::asm!("mov.u64 {}, %clock64;", out(reg64) now);
    }
}
