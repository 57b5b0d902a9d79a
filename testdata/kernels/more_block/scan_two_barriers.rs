//! One block scans an array chunk by chunk, with a carry.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires dynamic_shared >= 4 * block_dim.x && data.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scan_two_barriers(data: *mut u32, n: usize) {
    if gpu::block_idx_x() != 0 {
        return;
    }
    let s = gpu::dynamic_shared::<u32>();
    let (t, threads) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    let mut carry = 0u32;
    let mut base = 0;
    unsafe {
        while base < n {
            *s.add(t) = if base + t < n { *data.add(base + t) } else { 0 };
            gpu::sync_threads();
            let mut d = 1;
            while d < threads {
                let v = if t >= d { *s.add(t - d) } else { 0 };
                gpu::sync_threads();
                *s.add(t) = (*s.add(t)).wrapping_add(v);
                gpu::sync_threads();
                d *= 2;
            }
            if base + t < n {
                *data.add(base + t) = (*s.add(t)).wrapping_add(carry);
            }
            carry = carry.wrapping_add(*s.add(threads - 1));
            gpu::sync_threads();
            base += threads;
        }
    }
}
