// Each kernel's name gives its dialect, and the last word of its name the verdict.
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, float_minimum_maximum)]
use core::arch::{asm, nvptx::*};

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == a % b
pub fn stock_remainder_refuted(y: &mut f32, a: f32, b: f32) { *y = a % b }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == a % b
pub fn rustcuda_remainder_refuted(y: &mut f64, a: f64, b: f64) { *y = a % b }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == a % 1.0
pub fn stock_fraction_proved(y: &mut f32, a: f32) { *y = a % 1.0 }

pub fn stock_constant_remainder_proved() {
    const REST: f32 = 1e10 % 3.0;
    assert!(REST == 1.0 && 7.5f32 % 2.5 == 0.0);
}

pub fn stock_hidden_constant_remainder_unknown() { assert!(core::hint::black_box(1e10f32) % 3.0 == 1.0) }

pub unsafe fn stock_barrier_on_remainder_proved(a: f32, b: f32) { if a % b > 1.0 { _syncthreads() } }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == a * b + c
pub fn stock_sum_proved(y: &mut f32, a: f32, b: f32, c: f32) { *y = a * b + c }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == a * b + c
pub fn oxide_sum_refuted(y: &mut f32, a: f32, b: f32, c: f32) { *y = a * b + c }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == c - -(a * b)
pub fn rustcuda_negated_refuted(y: &mut f64, a: f64, b: f64, c: f64) { *y = c - -(a * b) }

pub fn oxide_rounding_error_refuted(a: f32, b: f32, scale: bool) {
    let product = if scale { a * b } else { a };
    let error = product - product;
    assert!(error == 0.0 || error.is_nan());
}

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == old(y[0]) * a + b
pub unsafe fn oxide_through_memory_unknown(y: &mut f32, a: f32, b: f32) { *y *= a; *y += b }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == a / 2.0 + b
pub fn oxide_half_unknown(y: &mut f32, a: f32, b: f32) { *y = a / 2.0 + b }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == (old(y[0]) + a / b) * b
pub fn oxide_product_last_proved(y: &mut f32, a: f32, b: f32) { *y += a / b; *y *= b }

pub unsafe fn oxide_barrier_on_sum_proved(a: f32, b: f32) { if (a * b + 1.0) as u32 > 3 { _syncthreads() } }

//@ requires grid_dim.x * block_dim.x == 1
pub fn stock_byte_index_proved(table: &mut [u32; 256], x: f32) { table[x as u8 as usize] = 1 }

//@ requires grid_dim.x * block_dim.x == 1
pub fn rustcuda_byte_index_unknown(table: &mut [u32; 256], x: f32) { table[x as u8 as usize] = 1 }

//@ requires grid_dim.x * block_dim.x == 1
pub fn rustcuda_byte_stored_proved(y: &mut u8, x: f32) { *y = (x * 255.0) as u8 }

//@ requires grid_dim.x * block_dim.x == 1
pub fn rustcuda_guarded_index_proved(table: &mut [u32], x: f32) { if (x as usize) < table.len() { table[x as usize] = 1 } }

//@ requires grid_dim.x * block_dim.x == 1
pub fn rustcuda_unguarded_index_refuted(table: &mut [u32; 4], x: f32) { table[x as usize] = 1 }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == x as u32
pub fn rustcuda_saturation_unknown(y: &mut u32, x: f32) { *y = x as u32 }

pub fn stock_checked_bytes_proved(a: u8, b: i8) { assert!(a.checked_mul(16).is_none() || a < 16); assert!(b.saturating_add(1) >= b) }
pub fn rustcuda_checked_product_refuted(a: u8) { assert!(a.checked_mul(16).is_none() || a < 16) }
//@ requires b >= 126
pub fn rustcuda_saturating_sum_refuted(b: i8) { assert!(b.saturating_add(1) >= b) }
pub fn rustcuda_unsigned_sum_proved(a: u8) { assert!(a.saturating_add(1) >= a) }

//@ requires n < 4
pub fn rustcuda_wide_shift_unknown(x: u32, n: u32) { assert!((x as u128) >> (32 * n) <= x as u128 || n > 0) }
pub fn rustcuda_wide_product_proved(a: u64) { assert!((a as u128 * 10) >> 64 < 10) }

#[inline(never)]
fn serve() -> ! { loop {} }
pub fn stock_endless_call_proved() { serve() }
pub fn oxide_endless_call_refuted() { serve() }

pub fn rustcuda_maximum_refuted(a: f32) { assert!(!a.is_nan() || a.maximum(1.0).is_nan()) }
pub fn oxide_zeroes_refuted() { assert!(0f32.max(-0.0).is_sign_positive()) }

pub fn stock_nan_bits_unknown() { let zero = 0f32; assert!((zero / zero).to_bits() == 0x7fff_ffff) }
pub fn stock_nan_twice_unknown(a: f64, b: f64) { assert!((a + b).to_bits() == (a + b).to_bits()) }
pub fn stock_nan_of_max_unknown(a: f32, b: f32) { assert!(a.max(b).to_bits() == a.max(b).to_bits()) }

//@ requires grid_dim.x * block_dim.x == 1 && x.len() >= 1
pub unsafe fn stock_nan_through_memory_unknown(x: *mut f32) { let zero = 0f32; *x = zero / zero; assert!(*x.cast::<i32>() == i32::MAX) }

pub unsafe fn stock_nan_only_compared_proved(a: f32, b: f32) { if (-(a / b)).abs().max(a) < b { _syncthreads() } }

unsafe fn exp2(x: f32) -> f32 { let y; asm!("ex2.approx.f32 {}, {};", out(reg32) y, in(reg32) x); y }

pub unsafe fn stock_guessed_check_unknown(a: f32) { assert!(exp2(a) < 2.0) }

pub unsafe fn stock_guessed_flag_unknown(a: f32) { let mut n = 0; while n < 3 && exp2(a) < n as f32 { n += 1 } assert!(n > 0) }

//@ requires y.len() >= 1
pub unsafe fn stock_guessed_race_unknown(y: *mut f32, a: f32) { if exp2(a) > 0.5 { *y = a } }

//@ requires grid_dim.x == 1 && y.len() >= block_dim.x
pub unsafe fn stock_guessed_barrier_unknown(y: *mut f32, a: f32) {
    *y.add(_thread_idx_x() as usize) = a;
    if exp2(a) < 0.0 { _syncthreads() }
    let _first = *y;
}

//@ requires y.len() >= 1
pub unsafe fn stock_race_after_a_guess_refuted(y: *mut f32, mut a: f32) { while exp2(a) > 2.0 && a < 9.0 { a /= 2.0 } *y = exp2(a) }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures y[0] == 3.0
pub unsafe fn stock_guessed_result_unknown(y: &mut f32) { *y = exp2(1.5849625) * 1.0000001 }

//@ requires grid_dim.x * block_dim.x == 1
//@ ensures forall i in 0..2: y[i] == 3.0
pub unsafe fn stock_result_beside_a_guess_refuted(y: &mut [f32; 2], a: f32) { *y = [exp2(a), 2.0] }
