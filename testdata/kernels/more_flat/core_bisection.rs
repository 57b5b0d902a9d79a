//! The bisection of `core`, whose unchecked indices need an invariant on a sum.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires out.len() >= q.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn core_bisection(t: &[u32], q: &[u32], out: *mut usize) {
    let i = gpu::global_x() as usize;
    if i < q.len() {
        unsafe { *out.add(i) = t.partition_point(|&v| v < q[i]) };
    }
}
