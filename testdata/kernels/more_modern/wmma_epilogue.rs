//! A warp stores a matrix to shared memory, and after a barrier its lanes scale it into the output.
//! expect: proved
//! arch: sm_80
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
use core::arch::{asm, nvptx::*};

macro_rules! wmma_store {
    ($layout:literal, $p:expr, $value:expr) => {
        asm!(concat!("wmma.store.d.sync.aligned.", $layout, ".m16n16k16.f32 [{p}], {{{v}, {v}, {v}, {v}, {v}, {v}, {v}, {v}}}, 16;"),
            p = in(reg64) $p, v = in(reg32) $value, options(nostack))
    };
}

//@ requires block_dim.x == 32 && block_dim.y == 1 && block_dim.z == 1 && grid_dim.x == 1 && grid_dim.y == 1 && grid_dim.z == 1
//@ requires out.len() >= 256 && out.is_aligned_to(32)
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn wmma_epilogue(out: *mut f32, value: f32) {
    unsafe {
        let lane = _thread_idx_x() as usize;
        let tile: *mut f32;
        asm!("{{ .shared .align 32 .b8 buf[1024]; cvta.shared.u64 {p}, buf; }}", p = out(reg64) tile, options(nomem, nostack));
        wmma_store!("row", tile, value);
        _syncthreads();
        for i in 0..8 {
            *out.add(32 * i + lane) = 2.0 * *tile.add(32 * i + lane);
        }
    }
}
