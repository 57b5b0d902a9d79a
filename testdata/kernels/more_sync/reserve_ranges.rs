//! Each thread reserves up to three slots with one addition, and fills them.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires used.len() >= 1 && used[0] == 0 && x.len() <= 1000000 && out.len() >= 3 * x.len()
#[allow(improper_ctypes_definitions)]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reserve_ranges(x: &[u32], used: *mut u32, out: *mut u32) {
    unsafe {
        let i = gpu::global_x() as usize;
        if i < x.len() {
            let copies = x[i] % 4;
            let first = gpu::device::fetch_add_relaxed(used, copies);
            for copy in 0..copies {
                *out.add((first + copy) as usize) = x[i];
            }
        }
    }
}
