//! Whichever thread first marks a vertex records itself as its parent.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires parent.len() >= seen.len()
//@ requires forall v in 0..seen.len(): seen[v] == 0
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn first_visitor(
    edges: &[u32],
    seen: &[AtomicU32],
    parent: *mut u32,
) {
    unsafe {
        let i = gpu::global_x();
        let Some(&vertex) = edges.get(i as usize) else { return };
        let Some(mark) = seen.get(vertex as usize) else { return };
        if mark.compare_exchange(0, 1, Ordering::Relaxed, Ordering::Relaxed).is_ok() {
            *parent.add(vertex as usize) = i;
        }
    }
}
