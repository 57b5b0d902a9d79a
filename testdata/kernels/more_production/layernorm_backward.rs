//! LayerNorm backward, a warp per row, with the weight gradients gathered in shared memory and flushed by atomics.
//! expect: proved
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]
use core::arch::nvptx::*;
use core::arch::asm;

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

#[inline(always)]
unsafe fn shfl_xor(mask: u32, v: f32, by: u32) -> f32 {
    let r: u32;
    asm!("shfl.sync.bfly.b32 {}, {}, {}, 31, {};", out(reg32) r, in(reg32) v.to_bits(), in(reg32) by, in(reg32) mask, options(nostack));
    f32::from_bits(r)
}

#[inline(always)]
unsafe fn warp_sum(mut v: f32) -> f32 {
    let mut by = 16;
    while by > 0 {
        v += shfl_xor(u32::MAX, v, by);
        by >>= 1;
    }
    v
}

#[inline(always)]
unsafe fn atomic_add(p: *mut f32, v: f32) {
    asm!("atom.add.f32 {}, [{}], {};", out(reg32) _, in(reg64) p, in(reg32) v, options(nostack));
}

const MAX_C: usize = 4096;

//@ requires block_dim.x % 32 == 0 && c <= MAX_C
//@ requires dinp.len() >= rows * c && dout.len() >= rows * c && inp.len() >= rows * c
//@ requires weight.len() >= c && dweight.len() >= c && dbias.len() >= c
//@ requires mean.len() >= rows && rstd.len() >= rows
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn layernorm_backward(
    dinp: *mut f32, dweight: *mut f32, dbias: *mut f32, dout: *const f32, inp: *const f32,
    weight: *const f32, mean: *const f32, rstd: *const f32, rows: u32, c: u32,
) {
    let (rows, c) = (rows as usize, c as usize);
    let s_dbias = shared!(f32; 2 * MAX_C);
    let s_dweight = s_dbias.add(c);
    let (tid, threads) = (_thread_idx_x() as usize, _block_dim_x() as usize);
    let (lane, warps) = (tid % 32, threads / 32);
    for i in (tid..c).step_by(threads) {
        *s_dbias.add(i) = 0.0;
        *s_dweight.add(i) = 0.0;
    }
    _syncthreads();

    let first = _block_idx_x() as usize * warps + tid / 32;
    for row in (first..rows).step_by(_grid_dim_x() as usize * warps) {
        let (dy, x, dx) = (dout.add(row * c), inp.add(row * c), dinp.add(row * c));
        let (mu, rs) = (*mean.add(row), *rstd.add(row));
        let (a, b) = (lane..c).step_by(32).fold((0.0f32, 0.0f32), |(a, b), i| {
            let g = *weight.add(i) * *dy.add(i);
            (a + g, b + g * (*x.add(i) - mu) * rs)
        });
        let (a, b) = (warp_sum(a) / c as f32, warp_sum(b) / c as f32);
        for i in (lane..c).step_by(32) {
            let (g, norm) = (*dy.add(i), (*x.add(i) - mu) * rs);
            atomic_add(s_dbias.add(i), g);
            atomic_add(s_dweight.add(i), norm * g);
            *dx.add(i) += (*weight.add(i) * g - a - norm * b) * rs;
        }
    }
    _syncthreads();
    for i in (tid..c).step_by(threads) {
        atomic_add(dbias.add(i), *s_dbias.add(i));
        atomic_add(dweight.add(i), *s_dweight.add(i));
    }
}
