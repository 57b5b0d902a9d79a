//! Threads past the end return before the barrier, and nobody reads their cells.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ allow early_exit
//@ requires block_dim.x == 128 && out.len() >= x.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn early_exit_tail(x: &[i32], out: *mut i32) {
    let tile = gpu::shared!(i32; 128);
    let (t, i) = (gpu::thread_idx_x() as usize, gpu::global_x() as usize);
    if i >= x.len() {
        return;
    }
    unsafe {
        *tile.add(t) = x[i];
        gpu::sync_threads();
        *out.add(i) = if t > 0 { x[i].wrapping_sub(*tile.add(t - 1)) } else { x[i] };
    }
}
