//! The RWKV-6 recurrence: a block per head, a column of the 64 x 64 state per thread, and each token's vectors in shared memory.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;

macro_rules! shared {
    ($t:ty; $n:expr) => {{
        let p: *mut $t;
        core::arch::asm!(
            "{{ .shared .align 16 .b8 buf[{n}]; cvta.shared.u64 {p}, buf; }}",
            n = const core::mem::size_of::<$t>() * $n,
            p = out(reg64) p,
            options(nomem, nostack),
        );
        p
    }};
}

const HEAD: usize = 64;

#[repr(C, align(16))]
#[derive(Clone, Copy)]
struct Quad([f32; 4]);

//@ requires block_dim.x == HEAD && heads >= 1 && grid_dim.x == batch * heads && batch * steps * heads * HEAD <= i32::MAX
//@ requires r.len() >= batch * steps * heads * HEAD && k.len() >= batch * steps * heads * HEAD && v.len() >= batch * steps * heads * HEAD
//@ requires decay.len() >= batch * steps * heads * HEAD && y.len() >= batch * steps * heads * HEAD
//@ requires bonus.len() >= heads * HEAD && state.len() >= batch * heads * HEAD * HEAD
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn rwkv6_wkv(
    r: *const f32, k: *const f32, v: *const f32, decay: *const f32, bonus: *const f32, state: *mut f32, y: *mut f32,
    batch: u32, steps: u32, heads: u32,
) {
    let smem = shared!(f32; 4 * HEAD);
    let (s_r, s_k, s_w, s_u) = (smem, smem.add(HEAD), smem.add(2 * HEAD), smem.add(3 * HEAD));
    let tid = _thread_idx_x() as usize;
    let (b, head) = (_block_idx_x() / heads, _block_idx_x() % heads);
    debug_assert!(b < batch);
    let column = state.add(_block_idx_x() as usize * HEAD * HEAD + tid);
    let mut s = [0.0f32; HEAD];
    for (i, e) in s.iter_mut().enumerate() { *e = *column.add(i * HEAD); }
    *s_u.add(tid) = *bonus.add(head as usize * HEAD + tid);

    let channels = heads * HEAD as u32;
    let mut t = b * steps * channels + head * HEAD as u32 + tid as u32;
    while t < (b + 1) * steps * channels {
        let at = t as usize;
        _syncthreads();
        *s_r.add(tid) = *r.add(at);
        *s_k.add(tid) = *k.add(at);
        *s_w.add(tid) = *decay.add(at);
        _syncthreads();

        let value = *v.add(at);
        let mut sum = 0.0f32;
        for (j, four) in s.chunks_exact_mut(4).enumerate() {
            let quad = |p: *mut f32| p.cast::<Quad>().add(j).read().0;
            let (r4, k4, w4, u4) = (quad(s_r), quad(s_k), quad(s_w), quad(s_u));
            for e in 0..4 {
                let kv = k4[e] * value;
                sum += r4[e] * (u4[e] * kv + four[e]);
                four[e] = four[e] * w4[e] + kv;
            }
        }
        *y.add(at) = sum;
        t += channels;
    }
    for (i, &e) in s.iter().enumerate() { *column.add(i * HEAD) = e; }
}
