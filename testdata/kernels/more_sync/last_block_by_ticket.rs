//! A block learns that it is the last from its ticket, which it reads in shared memory.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires count.len() >= 1 && count[0] == 0 && partials.len() >= grid_dim.x && out.len() >= block_dim.x
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn last_block_by_ticket(
    count: *mut u32,
    partials: *mut u32,
    out: *mut u32,
) {
    unsafe {
        let last = gpu::shared!(u32; 1);
        if gpu::thread_idx_x() == 0 {
            *partials.add(gpu::block_idx_x() as usize) = gpu::block_idx_x();
            *last = gpu::device::fetch_add_acq_rel(count, 1);
        }
        gpu::sync_threads();
        if *last == gpu::grid_dim_x() - 1 {
            *out.add(gpu::thread_idx_x() as usize) =
                *partials.add((gpu::thread_idx_x() % gpu::grid_dim_x()) as usize);
        }
    }
}
