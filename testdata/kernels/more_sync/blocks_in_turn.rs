//! Blocks add to a total in the order of their indices.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires turn.len() >= 1 && turn[0] == 0 && total.len() >= 1 && x.len() >= grid_dim.x
//@ allow ordered_blocks
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn blocks_in_turn(x: &[f32], turn: *mut u32, total: *mut f32) {
    unsafe {
        let block = gpu::block_idx_x();
        if gpu::thread_idx_x() == 0 {
            while gpu::device::load_acquire(turn) != block {}
            *total += x[block as usize];
            gpu::device::store_release(turn, block + 1);
        }
    }
}
