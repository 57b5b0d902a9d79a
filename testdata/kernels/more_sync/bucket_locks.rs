//! Each key adds its weight to a bucket, under that bucket's lock.
//! expect: proved ptx

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

use core::sync::atomic::{AtomicU32, Ordering, fence};

//@ requires locks.len() == 64 && sums.len() >= 64 && weights.len() >= keys.len()
//@ requires forall b in 0..64: locks[b] == 0
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bucket_locks(
    keys: &[u32],
    weights: &[f32],
    locks: &[AtomicU32],
    sums: *mut f32,
) {
    unsafe {
        let stride = (gpu::grid_dim_x() * gpu::block_dim_x()) as usize;
        let mut i = gpu::global_x() as usize;
        while i < keys.len() {
            let bucket = (keys[i] % 64) as usize;
            while locks[bucket].swap(1, Ordering::Relaxed) == 1 {}
            fence(Ordering::Acquire);
            *sums.add(bucket) += weights[i];
            locks[bucket].store(0, Ordering::Release);
            i += stride;
        }
    }
}
