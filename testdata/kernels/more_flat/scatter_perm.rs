//! Scatters through a permutation, which the contract says is one.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires perm.len() == x.len() && out.len() >= x.len()
//@ requires forall i in 0..perm.len(): perm[i] < x.len()
//@ requires forall i in 0..perm.len(): forall j in 0..perm.len(): i != j ==> perm[i] != perm[j]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scatter_perm(x: &[f32], perm: &[u32], out: *mut f32) {
    let mut i = gpu::global_x() as usize;
    while i < x.len() {
        unsafe { *out.add(perm[i] as usize) = x[i] };
        i += gpu::grid_threads_x() as usize;
    }
}
