//! Keys go into buckets of a fixed capacity, each with a counter of its own.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires filled.len() == 16 && table.len() >= 16 * 32
//@ requires forall b in 0..16: filled[b] == 0
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bucket_slots(
    keys: &[u32],
    filled: &[AtomicU32],
    table: *mut u32,
) {
    unsafe {
        let Some(&key) = keys.get(gpu::global_x() as usize) else { return };
        let bucket = (key % 16) as usize;
        let slot = filled[bucket].fetch_add(1, Ordering::Relaxed) as usize;
        if slot < 32 {
            *table.add(bucket * 32 + slot) = key;
        }
    }
}
