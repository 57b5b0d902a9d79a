//! Each thread finds the maximum of its own elements, and offers it once.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires best.len() == 1
//@ ensures forall i in 0..x.len(): best[0] >= x[i]
//@ ensures best[0] >= old(best[0])
//@ ensures best[0] == old(best[0]) || exists i in 0..x.len(): best[0] == x[i]
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn max_partial(x: &[u32], best: &[AtomicU32]) {
    let mut mine = 0;
    for i in (gpu::global_x() as usize..x.len()).step_by(gpu::grid_threads_x() as usize) {
        mine = mine.max(x[i]);
    }
    best[0].fetch_max(mine, Ordering::Relaxed);
}
