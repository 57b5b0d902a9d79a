//! Each thread reserves a slot for each of up to `degree` edges.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires count.len() >= 1 && count[0] == 0 && degree * grid_dim.x * block_dim.x <= out.len() && out.len() <= u32::MAX
//@ protocol counter(count, draws_each = degree)
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn expand_edges(degree: u32, count: &[AtomicU32], out: &mut [u32]) {
    let mut left = degree;
    while left != 0 {
        out[count[0].fetch_add(1, Ordering::Relaxed) as usize] = left;
        left -= 1;
    }
}
