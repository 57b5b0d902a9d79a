//! `align_to` on a buffer.
//! expect: proved
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#![allow(warnings)]



//@ requires block_dim.x == 1 && grid_dim.x == 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn aligned_middle(o: &mut usize, a: &[u8]) { *o = a.align_to::<u32>().1.len(); }
