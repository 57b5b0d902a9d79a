//! The block loops until a flag in shared memory says that nothing is left to do.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x == 64 && values.len() >= 64 * grid_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn relax_until_stable(values: *mut u32) {
    let (tile, again) = (gpu::shared!(u32; 64), gpu::shared!(u32; 1));
    let t = gpu::thread_idx_x() as usize;
    unsafe {
        let own = values.add(gpu::global_x() as usize);
        *tile.add(t) = *own;
        loop {
            gpu::sync_threads();
            let least = (*tile.add(t)).min(*tile.add((t + 1) % 64));
            if t == 0 {
                *again = u32::from(*tile != *tile.add(63));
            }
            gpu::sync_threads();
            *tile.add(t) = least;
            if *again == 0 {
                break;
            }
        }
        *own = *tile.add(t);
    }
}
