//! Each kernel's name ends in the verdict that the searches must reach.
#![feature(asm_experimental_arch, stdarch_nvptx)]
use core::arch::{asm, nvptx::*};

macro_rules! shared {
    ($n:expr) => {{
        let p: *mut u32;
        asm!("{{ .shared .align 32 .b8 buf[{n}]; cvta.shared.u64 {p}, buf; }}", n = const 4 * $n, p = out(reg64) p);
        p
    }};
}

unsafe fn me() -> usize { _thread_idx_x() as usize }

unsafe fn window(p: *const u32) -> u32 {
    let a;
    asm!("{{ .reg .u64 s; cvta.to.shared.u64 s, {1}; cvt.u32.u64 {0}, s; }}", out(reg32) a, in(reg64) p);
    a
}

unsafe fn load(address: u32) -> u32 {
    let v;
    asm!("ld.shared.u32 {}, [{}];", out(reg32) v, in(reg32) address);
    v
}

// Addresses of the shared space.

//@ requires block_dim.x == 1
pub unsafe fn addresses_of_two_arrays_proved() {
    let (a, b) = (shared!(2), shared!(2));
    let (first, second) = (window(a), window(b));
    (*a.add(1), *b) = (1, 2);
    load(first + 4);
    load(second);
}

//@ requires block_dim.x == 1
pub unsafe fn address_past_its_array_refuted() {
    let a = shared!(1);
    *a = 1;
    load(window(a) + 4);
}

//@ requires block_dim.x == 1
pub unsafe fn generic_address_cut_short_refuted() {
    let a = shared!(1);
    *a = 1;
    load(a as u32);
}

// Asynchronous copies.

unsafe fn copy(to: *mut u32, from: *const u32) {
    asm!("{{ .reg .u64 s; cvta.to.shared.u64 s, {}; cp.async.ca.shared.global [s], [{}], 4; }}", in(reg64) to, in(reg64) from)
}
unsafe fn commit() { asm!("cp.async.commit_group;") }
unsafe fn wait<const N: usize>() { asm!("cp.async.wait_group {};", const N) }

//@ requires block_dim.x == 1 && x.len() >= 1
pub unsafe fn wait_without_commit_refuted(x: *const u32) -> u32 {
    let a = shared!(1);
    copy(a, x);
    wait::<0>();
    *a
}

//@ requires block_dim.x == 1 && x.len() >= 1
pub unsafe fn empty_group_counts_proved(x: *const u32) -> u32 {
    let a = shared!(1);
    copy(a, x);
    commit();
    commit();
    wait::<1>();
    *a
}

//@ requires block_dim.x == 1 && x.len() >= 1
pub unsafe fn two_copies_to_one_place_refuted(x: *const u32) {
    let a = shared!(1);
    for _ in 0..2 { copy(a, x) }
}

//@ requires block_dim.x == 2 && x.len() >= 1
pub unsafe fn read_between_two_barriers_refuted(x: *const u32) {
    let a = shared!(1);
    if me() == 0 { copy(a, x) }
    _syncthreads();
    if me() == 1 { a.read_volatile(); }
    _syncthreads();
    asm!("cp.async.wait_all;");
}

//@ requires block_dim.x == 2 && x.len() >= 1
pub unsafe fn last_copy_of_a_group_is_read_refuted(x: *const u32) {
    let a = shared!(4);
    for i in 0..4 { if me() == 0 { copy(a.add(i), x) } }
    _syncthreads();
    if me() == 1 { a.add(3).read_volatile(); }
}

//@ requires block_dim.x == 2 && grid_dim.x == 1 && x.len() >= 1
pub unsafe fn source_changes_in_flight_refuted(x: *mut u32) {
    let a = shared!(1);
    if me() == 0 { copy(a, x) }
    _syncthreads();
    if me() == 1 { *x = 1 }
}

//@ requires block_dim.x == 1 && x.len() == 1 && x.is_aligned_to(16)
pub unsafe fn part_of_a_source_proved(x: *const u32) -> u32 {
    let a = shared!(4);
    asm!("cp.async.cg.shared.global [{}], [{}], 16, 4; cp.async.wait_all;", in(reg32) window(a), in(reg64) x);
    *a.add(3)
}

//@ requires block_dim.x == 1 && x.len() == 1 && x.is_aligned_to(16)
pub unsafe fn part_beyond_a_source_refuted(x: *const u32) {
    asm!("cp.async.cg.shared.global [{}], [{}], 16, 5;", in(reg32) window(shared!(4)), in(reg64) x);
}

#[inline(always)]
unsafe fn three_stages<const PENDING: usize>(x: *const u32, tiles: usize) {
    let ring = shared!(3 * 64);
    let fetch = |tile: usize| {
        if tile < tiles {
            for j in 0..2 { copy(ring.add(tile % 3 * 64 + j * 32 + me()), x.add(tile * 64 + j * 32 + me())) }
        }
        commit();
    };
    for tile in 0..2 { fetch(tile) }
    for tile in 0..tiles {
        wait::<PENDING>();
        _syncthreads();
        fetch(tile + 2);
        ring.add(tile % 3 * 64 + 63 - me()).read_volatile();
    }
}

//@ requires block_dim.x == 32 && x.len() >= 64 * tiles
pub unsafe fn three_stages_proved(x: *const u32, tiles: usize) { three_stages::<1>(x, tiles) }

//@ requires block_dim.x == 32 && x.len() >= 64 * tiles
pub unsafe fn three_stages_with_a_weak_wait_refuted(x: *const u32, tiles: usize) { three_stages::<2>(x, tiles) }

// Matrices.

unsafe fn transpose() { asm!("movmatrix.sync.aligned.m8n8.trans.b16 {}, {};", out(reg32) _, in(reg32) 0) }

unsafe fn store_matrix(p: *mut f32, stride: u32) {
    asm!("wmma.store.d.sync.aligned.row.m16n16k16.f32 [{}], {{{1}, {1}, {1}, {1}, {1}, {1}, {1}, {1}}}, {2};", in(reg64) p, in(reg32) 0, in(reg32) stride)
}

//@ requires block_dim.x == 64
pub unsafe fn one_warp_of_two_proved() { if me() < 32 { transpose() } }

//@ requires block_dim.x == 32
pub unsafe fn matrix_in_both_arms_refuted() { if me() < 16 { transpose() } else { transpose() } }

//@ allow early_exit
//@ requires block_dim.x == 32
pub unsafe fn matrix_after_an_exit_refuted() { if me() > 0 { transpose() } }

//@ requires block_dim.x == 32 && grid_dim.x == 1 && c.len() == 15 * 20 + 16 && c.is_aligned_to(32)
pub unsafe fn padded_matrix_proved(c: *mut f32) { store_matrix(c, 20) }

//@ requires block_dim.x == 32 && grid_dim.x == 1 && c.len() == 15 * 20 + 15 && c.is_aligned_to(32)
pub unsafe fn matrix_past_its_buffer_refuted(c: *mut f32) { store_matrix(c, 20) }

//@ requires block_dim.x == 32 && grid_dim.x == 1 && c.len() >= 1024 && c.is_aligned_to(32)
pub unsafe fn odd_stride_refuted(c: *mut f32) { store_matrix(c, 17) }

//@ requires block_dim.x == 32 && grid_dim.x == 1 && c.len() >= 1024 && c.is_aligned_to(32)
pub unsafe fn lanes_give_different_matrices_refuted(c: *mut f32) { store_matrix(c.add(me() % 2 * 256), 16) }

//@ requires block_dim.x == 32
pub unsafe fn rows_of_other_lanes_need_a_barrier_refuted() -> u32 {
    let a = shared!(32);
    asm!("stmatrix.sync.aligned.m8n8.x1.shared.b16 [{}], {{{}}};", in(reg32) window(a.add(me() % 8 * 4)), in(reg32) 0);
    *a.add(me())
}

// Stored pointers.

pub struct Pair { from: *const u32, other: *const u32, to: *mut u32 }

//@ requires block_dim.x == 1 && grid_dim.x == 1 && p[0].from.len() >= 1 && p[0].other.len() >= 2 && p[0].to.len() >= 1
pub unsafe fn fields_behind_a_reference_proved(p: &Pair) { *p.to = *p.from ^ *p.other.add(1) }

//@ requires block_dim.x == 1 && grid_dim.x == 1 && p[0].from.len() >= 1 && p[0].other.len() >= 2
pub unsafe fn length_of_another_field_refuted(p: &Pair) -> u32 { *p.from.add(1) }

//@ requires block_dim.x == 1
pub fn stored_slices_proved(rows: &[&[u32]]) -> u32 { rows.iter().filter_map(|row| row.first()).fold(0, |a, b| a ^ b) }

//@ requires block_dim.x == 2 && grid_dim.x == 1 && table.len() == 2 && forall k in 0..2: table[k].len() >= 1
pub unsafe fn each_its_own_entry_proved(table: *const *mut u32) { **table.add(me()) = 1 }

//@ requires block_dim.x == 2 && grid_dim.x == 1 && table.len() == 2 && forall k in 0..2: table[k].len() >= 1
pub unsafe fn both_one_entry_refuted(table: *const *mut u32) { **table.add(1) = 1 }

//@ requires table.len() == 1
pub unsafe fn stored_null_refuted(table: *const *const u32) { assert!(!(*table).is_null()) }

//@ requires table.len() == 1 && (table[0].is_null() || table[0].len() >= 1)
pub unsafe fn optional_stored_pointer_proved(table: *const *const u32) -> u32 { if (*table).is_null() { 0 } else { **table } }

// Barriers that count.

//@ requires block_dim.x == 64
pub unsafe fn count_of_the_whole_block_proved() {
    let a = shared!(1);
    if me() < 32 {
        if me() == 0 { *a = 1 }
        asm!("bar.sync 1, 64;");
    } else {
        asm!("bar.sync 1, 64;");
        a.read_volatile();
    }
}

//@ requires block_dim.x == 64
pub unsafe fn store_after_arriving_refuted() {
    let a = shared!(1);
    if me() < 32 {
        asm!("bar.arrive 1, 64;");
        if me() == 0 { *a = 1 }
    } else {
        asm!("bar.sync 1, 64;");
        a.read_volatile();
    }
}

//@ requires block_dim.x == 1
pub unsafe fn mbarrier_before_init_refuted() { asm!("mbarrier.arrive.b64 _, [{}];", in(reg64) shared!(2)) }

//@ requires block_dim.x == 1
pub unsafe fn mbarrier_initialised_twice_unknown() { asm!("mbarrier.init.b64 [{0}], 1; mbarrier.init.b64 [{0}], 1;", in(reg64) shared!(2)) }

unsafe fn one_arrival() -> *mut u32 {
    let bar = shared!(2);
    asm!("mbarrier.init.b64 [{}], 1;", in(reg64) bar);
    bar
}

unsafe fn arrive(bar: *mut u32) { asm!("mbarrier.arrive.b64 _, [{}];", in(reg64) bar) }

unsafe fn await_phase(bar: *mut u32) {
    let mut done = 0u32;
    while done == 0 {
        asm!("{{ .reg .pred p; mbarrier.try_wait.parity.b64 p, [{1}], 0; selp.u32 {0}, 1, 0, p; }}", out(reg32) done, in(reg64) bar)
    }
}

/// `before` runs ahead of the copy, and `meanwhile` between it and the wait.
unsafe fn start_bulk_copy<B: Fn(*mut u32), M: Fn(*mut u32)>(x: *const u32, expected: u32, before: B, meanwhile: M) -> (*mut u32, *mut u32) {
    let (tile, bar) = (shared!(8), shared!(2));
    if me() == 0 { asm!("mbarrier.init.b64 [{}], 1; fence.proxy.async;", in(reg64) bar) }
    _syncthreads();
    if me() == 0 {
        before(tile);
        asm!("mbarrier.arrive.expect_tx.b64 _, [{}], {};", in(reg64) bar, in(reg32) expected);
        asm!("{{ .reg .u64 g; cvta.to.global.u64 g, {1};",
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{0}], [g], 32, [{2}]; }}",
            in(reg32) window(tile), in(reg64) x, in(reg32) window(bar));
        meanwhile(tile);
    }
    (tile, bar)
}

unsafe fn bulk_copy<B: Fn(*mut u32), M: Fn(*mut u32)>(x: *const u32, expected: u32, before: B, meanwhile: M) -> u32 {
    let (tile, bar) = start_bulk_copy(x, expected, before, meanwhile);
    await_phase(bar);
    tile.add(7).read_volatile()
}

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn bulk_copy_proved(x: *const u32) -> u32 { bulk_copy(x, 32, |_| {}, |_| {}) }

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn own_read_before_the_wait_unknown(x: *const u32) -> u32 { bulk_copy(x, 32, |_| {}, |tile| { tile.add(5).read_volatile(); }) }

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn too_few_bytes_expected_unknown(x: *const u32) -> u32 { bulk_copy(x, 16, |_| {}, |_| {}) }

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn store_without_a_proxy_fence_unknown(x: *const u32) -> u32 { bulk_copy(x, 32, |tile| *tile = 0, |_| {}) }

//@ requires block_dim.x == 1
pub unsafe fn phase_that_nobody_awaits_unknown() {
    let bar = one_arrival();
    arrive(bar);
    arrive(bar);
}

//@ requires block_dim.x == 1
pub unsafe fn plain_read_of_an_mbarrier_unknown() -> u32 { one_arrival().read_volatile() }

//@ requires block_dim.x == 1
pub unsafe fn arrival_after_inval_refuted() {
    let bar = one_arrival();
    asm!("mbarrier.inval.b64 [{}];", in(reg64) bar);
    arrive(bar);
}

//@ requires block_dim.x == 64
pub unsafe fn one_warp_arrives_twice_unknown() { if me() < 32 { asm!("bar.arrive 1, 64; bar.arrive 1, 64;") } }

//@ requires block_dim.x == 96
pub unsafe fn warps_give_different_counts_unknown() {
    if me() < 32 { asm!("bar.arrive 1, 96;") } else if me() < 64 { asm!("bar.arrive 1, 64;") }
}

//@ requires block_dim.x == 128
pub unsafe fn one_barrier_for_a_part_and_the_whole_unknown() {
    if me() < 64 { asm!("barrier.sync 1, 64;") }
    asm!("barrier.sync 1, 128;")
}

unsafe fn token_of(bar: *mut u32) -> u64 {
    let token: u64;
    asm!("mbarrier.arrive.b64 {}, [{}];", out(reg64) token, in(reg64) bar);
    token
}

/// Both threads arrive at the first of two mbarriers, and `awaited` gives the one that they wait for.
unsafe fn with_token<A: Fn(*mut u32) -> *mut u32>(awaited: A) {
    let bars = shared!(4);
    if me() == 0 { asm!("mbarrier.init.b64 [{0}], 2; mbarrier.init.b64 [{0}+8], 2;", in(reg64) bars) }
    _syncthreads();
    let (token, mut done) = (token_of(bars), 0u32);
    let bar = awaited(bars);
    while done == 0 {
        asm!("{{ .reg .pred p; mbarrier.test_wait.b64 p, [{1}], {2}; selp.u32 {0}, 1, 0, p; }}", out(reg32) done, in(reg64) bar, in(reg64) token)
    }
}

//@ requires block_dim.x == 2
pub unsafe fn own_token_proved() { with_token(|bars| bars) }

//@ requires block_dim.x == 2
pub unsafe fn token_of_another_mbarrier_unknown() { with_token(|bars| { arrive(bars.add(2)); bars.add(2) }) }

//@ requires block_dim.x == 2
pub unsafe fn token_from_before_a_barrier_unknown() { with_token(|bars| { _syncthreads(); bars }) }

//@ requires block_dim.x == 1
pub unsafe fn bits_of_a_token_refuted() { assert!(token_of(one_arrival()) != 0) }

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn copy_that_outlives_its_block_unknown(x: *const u32) { start_bulk_copy(x, 32, |_| {}, |_| {}); }

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn copy_known_by_a_failed_wait_unknown(x: *const u32) -> u32 {
    let ((tile, bar), mut open) = (start_bulk_copy(x, 32, |_| {}, |_| {}), 1u32);
    while me() == 0 && open != 0 {
        asm!("{{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [{1}], 1; selp.u32 {0}, 1, 0, p; }}", out(reg32) open, in(reg64) bar)
    }
    if me() == 0 { tile.read_volatile() } else { 0 }
}

//@ requires block_dim.x == 2 && x.len() >= 8 && x.is_aligned_to(16)
pub unsafe fn copy_known_by_a_vote_unknown(x: *const u32) -> u32 {
    let (tile, bar) = start_bulk_copy(x, 32, |_| {}, |_| {});
    if me() == 1 { await_phase(bar) }
    asm!("{{ .reg .pred p; setp.eq.u32 p, 0, 0; vote.sync.all.pred p, p, 3; }}");
    tile.read_volatile()
}
