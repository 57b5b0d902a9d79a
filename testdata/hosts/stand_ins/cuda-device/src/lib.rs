#![no_std]
#![allow(non_snake_case)]

#[inline(never)]
pub fn threadIdx_x() -> u32 { unreachable!() }
