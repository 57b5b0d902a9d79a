//! Direct 3x3 NCHW convolution with ReLU: a 32 x 8 tile of eight output channels per block, four input channels per stage.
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

const TW: usize = 32;
const TH: usize = 8;
const KB: usize = 8;
const CB: usize = 4;
const PW: usize = TW + 2;
const PH: usize = TH + 2;

#[repr(C)]
struct Stage { patch: [[[f32; PW]; PH]; CB], filter: [[[f32; 9]; CB]; KB] }

//@ requires block_dim.x == TW && block_dim.y == TH && block_dim.z == 1
//@ requires cin % CB == 0 && cout % KB == 0 && width <= 16384 && height <= 16384
//@ requires grid_dim.x == width.div_ceil(TW) && grid_dim.y == height.div_ceil(TH) && grid_dim.z == batch * (cout / KB)
//@ requires input.len() >= batch * cin * height * width && output.len() >= batch * cout * height * width
//@ requires filters.len() >= cout * cin * 9 && bias.len() >= cout
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn conv3x3_direct(
    input: *const f32, filters: *const f32, bias: *const f32, output: *mut f32, batch: u32, cin: u32, cout: u32, height: u32, width: u32,
) {
    let s = shared!(Stage; 1);
    let (cin, cout, h, w) = (cin as usize, cout as usize, height as usize, width as usize);
    let (tx, ty) = (_thread_idx_x() as usize, _thread_idx_y() as usize);
    let tid = ty * TW + tx;
    let (x0, y0) = (_block_idx_x() as usize * TW, _block_idx_y() as usize * TH);
    // Neighbouring blocks share their filters.
    let (n, k0) = ((_block_idx_z() % batch) as usize, (_block_idx_z() / batch) as usize * KB);

    let mut acc = [0.0f32; KB];
    for c0 in (0..cin).step_by(CB) {
        for i in (tid..CB * PH * PW).step_by(TW * TH) {
            let (c, py, px) = (i / (PH * PW), i / PW % PH, i % PW);
            let (y, x) = ((y0 + py).wrapping_sub(1), (x0 + px).wrapping_sub(1));
            (*s).patch[c][py][px] = if y < h && x < w { *input.add(((n * cin + c0 + c) * h + y) * w + x) } else { 0.0 };
        }
        for i in (tid..KB * CB * 9).step_by(TW * TH) {
            let (k, rest) = (i / (CB * 9), i % (CB * 9));
            (*s).filter[k][rest / 9][rest % 9] = *filters.add(((k0 + k) * cin + c0) * 9 + rest);
        }
        _syncthreads();
        for c in 0..CB {
            for dy in 0..3 {
                for dx in 0..3 {
                    let v = (*s).patch[c][ty + dy][tx + dx];
                    for (k, a) in acc.iter_mut().enumerate() { *a += v * (*s).filter[k][c][dy * 3 + dx]; }
                }
            }
        }
        _syncthreads();
    }

    let (x, y) = (x0 + tx, y0 + ty);
    if x < w && y < h {
        for (k, a) in acc.into_iter().enumerate() {
            *output.add(((n * cout + k0 + k) * h + y) * w + x) = (a + *bias.add(k0 + k)).max(0.0);
        }
    }
}
