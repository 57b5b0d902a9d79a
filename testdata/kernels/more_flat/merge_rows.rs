//! Merges two sorted rows.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires a.len() >= rows * n && b.len() >= rows * n && out.len() >= rows * 2 * n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn merge_rows(
    a: &[u32],
    b: &[u32],
    out: *mut u32,
    rows: usize,
    n: usize,
) {
    let r = gpu::global_x() as usize;
    if r >= rows {
        return;
    }
    let (a, b) = (&a[r * n..][..n], &b[r * n..][..n]);
    let (mut i, mut j) = (0, 0);
    for k in 0..2 * n {
        let v = if j >= n || (i < n && a[i] <= b[j]) {
            i += 1;
            a[i - 1]
        } else {
            j += 1;
            b[j - 1]
        };
        unsafe { *out.add(r * 2 * n + k) = v };
    }
}
