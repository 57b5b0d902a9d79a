//! Walks a pointer until it equals the end of its row.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires a.len() >= rows * cols && out.len() >= rows
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn ptr_walk(a: *const f32, out: *mut f32, rows: usize, cols: usize) {
    let r = gpu::global_x() as usize;
    if r >= rows {
        return;
    }
    unsafe {
        let mut p = a.add(r * cols);
        let end = p.add(cols);
        let mut s = 0.0;
        while p != end {
            s += *p;
            p = p.add(1);
        }
        *out.add(r) = s;
    }
}
