//! Each wait is for the count of the round's first barrier.
//! expect: refuted race

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires grid_dim.x <= resident_blocks && grid_dim.x <= 1024 && rounds <= 1000 && block_dim.x == 64
//@ requires count.len() >= 1 && count[0] == 0 && cells.len() >= grid_dim.x * 64
//@ requires block_dim.y == 1 && block_dim.z == 1 && grid_dim.y == 1 && grid_dim.z == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn grid_rounds_bug(count: *mut u32, cells: *mut u32, rounds: u32) {
    unsafe {
        let (me, all) = (gpu::global_x(), gpu::grid_threads_x());
        let meet = |number: u32| {
            gpu::sync_threads();
            if gpu::thread_idx_x() == 0 {
                gpu::device::fence();
                gpu::device::fetch_add_relaxed(count, 1);
                while gpu::device::load_acquire(count) < number * gpu::grid_dim_x() {}
            }
            gpu::sync_threads();
        };
        for round in 0..rounds {
            let value = *cells.add((all - 1 - me) as usize);
            meet(2 * round + 1);
            *cells.add(me as usize) = value;
            meet(2 * round + 1);
        }
    }
}
