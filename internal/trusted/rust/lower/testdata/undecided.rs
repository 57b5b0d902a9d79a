//! Each `open_` kernel may leave a value that its type rules out. The others cannot.
#![feature(abi_ptx)]
use core::num::NonZeroU32;

#[repr(C)]
pub struct Entry { count: u32, state: Option<bool> }

//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn open_bool(x: &mut [bool; 4], n: u32) { x.as_mut_ptr().cast::<u32>().write_unaligned(n & 0x0102) }
//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn open_char(x: &mut char) { *(x as *mut char).cast::<u8>().add(3) = 9 }
//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn open_non_zero(x: &mut NonZeroU32) { *(x as *mut NonZeroU32).cast::<u32>() = 0 }
//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn open_niche(x: &mut Entry) { *(x as *mut Entry).cast::<u8>().add(4) = 9 }
//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn open_text(x: &[u8; 2]) { let _ = str::from_utf8_unchecked(x); }

//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn bools(x: &mut [bool; 4]) { x.as_mut_ptr().cast::<u32>().write_unaligned(0x0100_0100) }
//@ requires grid_dim.x == 1 && block_dim.x == 1
pub unsafe extern "ptx-kernel" fn beside_a_niche(x: &mut Entry) { *(x as *mut Entry).cast::<u32>() = 9 }
//@ requires forall i in 0..x.len(): x[i] < 128
pub unsafe extern "ptx-kernel" fn ascii(x: &[u8]) { let _ = str::from_utf8_unchecked(x); }
