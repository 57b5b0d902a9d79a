// The last word of each kernel's name gives its verdict.
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
use core::arch::{asm, nvptx::*};
use core::slice::{from_raw_parts, from_raw_parts_mut};

fn wait() { unsafe { _syncthreads() } }

#[inline(never)]
fn second(s: &mut [u32]) -> Option<&mut u32> { s.get_mut(1) }
fn clear(slot: Option<&mut u32>) { if let Some(slot) = slot { *slot = 0 } }
fn set_and_clear(s: &mut [u32]) { s[1] = 1; clear(second(s)) }

//@ requires grid_dim.x * block_dim.x == 1 && a.len() >= 2
pub unsafe fn returned_reference_proved(a: *mut u32) { set_and_clear(from_raw_parts_mut(a, 2)) }

#[inline(never)]
fn pick(s: &[u32], i: usize) -> Option<&u32> { s.get(i) }
fn or_zero(slot: Option<&u32>) -> u32 { match slot { Some(slot) => *slot, None => 0 } }
fn read_returned(s: &[u32]) -> u32 { wait(); or_zero(pick(s, 0)) }
fn read_by_iterator(s: &[u32]) -> u32 { wait(); s.iter().fold(0, |a: u32, b: &u32| a ^ b) }
fn read_by_address(s: &[u32]) -> u32 { wait(); unsafe { *(s.as_ptr() as usize as *const u32) } }
fn read_by_asm(s: &[u32]) -> u32 { wait(); let v: u32; unsafe { asm!("ld.u32 {}, [{}+4];", out(reg32) v, in(reg64) s.as_ptr()) }; v }

unsafe fn filled<'a>(a: *mut u32) -> &'a [u32] { *a.add(_thread_idx_x() as usize) = 1; from_raw_parts(a, 2) }

//@ requires grid_dim.x == 1 && block_dim.x == 2 && a.len() >= 2
pub unsafe fn returned_reference_refuted(a: *mut u32) { read_returned(filled(a)); }

//@ requires grid_dim.x == 1 && block_dim.x == 2 && a.len() >= 2
pub unsafe fn iterator_refuted(a: *mut u32) { read_by_iterator(filled(a)); }

//@ requires grid_dim.x == 1 && block_dim.x == 2 && a.len() >= 2
pub unsafe fn address_refuted(a: *mut u32) { read_by_address(filled(a)); }

//@ requires grid_dim.x == 1 && block_dim.x == 2 && a.len() >= 2
pub unsafe fn asm_refuted(a: *mut u32) { read_by_asm(filled(a)); }

//@ requires grid_dim.x == 1 && block_dim.x == 2 && a.len() >= 2
pub unsafe fn closure_of_an_iterator_refuted(a: *mut u32) {
    from_raw_parts_mut(a, 2).iter_mut().for_each(|x: &mut u32| { if _thread_idx_x() == 0 { *x = 1 } wait(); let _seen: u32 = *x; })
}

#[repr(C)]
pub struct Pair { items: [u32; 2] }

impl Pair {
    fn put(&mut self, i: usize) { self.items[i] = 1 }
    fn get(&self, i: usize) -> u32 { self.items[i] }
    fn exchange(&mut self, i: usize) -> u32 { self.put(i); wait(); self.get(1 - i) }
}

//@ requires grid_dim.x == 1 && block_dim.x == 2 && pair.len() >= 1
pub unsafe fn methods_around_a_barrier_proved(pair: *mut Pair) {
    let t: usize = _thread_idx_x() as usize;
    (*pair).put(t);
    wait();
    (*pair).get(1 - t);
}

//@ requires grid_dim.x == 1 && block_dim.x == 2 && pair.len() >= 1
pub unsafe fn method_with_a_barrier_refuted(pair: *mut Pair) { (*pair).exchange(_thread_idx_x() as usize); }

fn subtract(row: &mut [f32], pivot: &[f32]) { for (x, p) in row.iter_mut().zip(pivot) { *x -= p } }

//@ requires grid_dim.x == 1 && n <= 10000 && p < n && m.len() >= n * n
pub unsafe fn rows_of_one_matrix_proved(m: *mut f32, n: usize, p: usize) {
    let r: usize = _thread_idx_x() as usize;
    if r < n && r != p { subtract(from_raw_parts_mut(m.add(r * n), n), from_raw_parts(m.add(p * n), n)) }
}
