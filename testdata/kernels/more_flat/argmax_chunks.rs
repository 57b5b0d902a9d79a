//! Looks a table up at the position of a chunk's greatest value.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires k >= 1 && out.len() >= x.len() / k && table.len() >= k
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn argmax_chunks(x: &[f32], table: &[u32], out: *mut u32, k: usize) {
    let i = gpu::global_x() as usize;
    if let Some(row) = x.chunks_exact(k).nth(i) {
        let mut best = 0;
        for (j, v) in row.iter().enumerate() {
            if *v > row[best] {
                best = j;
            }
        }
        unsafe { *out.add(i) = table[best] };
    }
}
