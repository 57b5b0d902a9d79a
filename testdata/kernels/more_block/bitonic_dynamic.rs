//! A bitonic sort for any power-of-two block size.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires block_dim.x.is_power_of_two() && block_dim.x <= 256 && dynamic_shared >= 4 * block_dim.x && keys.len() >= grid_dim.x * block_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bitonic_dynamic(keys: *mut u32) {
    let s = gpu::dynamic_shared::<u32>();
    let (t, n) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    unsafe {
        let own = keys.add(gpu::global_x() as usize);
        *s.add(t) = *own;
        gpu::sync_threads();
        let mut k = 2;
        while k <= n {
            let mut j = k >> 1;
            while j > 0 {
                let p = t ^ j;
                if p > t && (*s.add(t) > *s.add(p)) == (t & k == 0) {
                    core::ptr::swap(s.add(t), s.add(p));
                }
                gpu::sync_threads();
                j >>= 1;
            }
            k <<= 1;
        }
        *own = *s.add(t);
    }
}
