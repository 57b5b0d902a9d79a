//! Each thread bisects a sorted table.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires ranks.len() >= queries.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn lower_bound(table: &[f32], queries: &[f32], ranks: *mut usize) {
    let i = gpu::global_x() as usize;
    let Some(&query) = queries.get(i) else { return };
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if table[middle] < query { low = middle + 1 } else { high = middle }
    }
    unsafe { *ranks.add(i) = low };
}
