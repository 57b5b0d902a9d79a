//! Undefined operations that stay inside their allocation. The kernels run as those of identity.rs do.
#![feature(abi_ptx, stdarch_nvptx, slice_swap_unchecked, ascii_char)]
use core::arch::nvptx::{_syncthreads, _thread_idx_x, vprintf};
use core::cell::Cell;
use core::num::NonZeroU32;
use core::ptr::{self, NonNull};
use core::slice::{self, SliceIndex};
use core::sync::atomic::{AtomicU32, Ordering::*};

pub unsafe extern "ptx-kernel" fn element(x: &[u32], n: usize) {
    x[..4].get_unchecked(n - 61);
    x[..4].get_unchecked(n - 60); // fault: memory
}

pub unsafe extern "ptx-kernel" fn mutable_element(n: usize) {
    let mut x = [0; 8];
    x[..4].get_unchecked_mut(n - 61);
    x[..4].get_unchecked_mut(n - 60); // fault: memory
}

pub unsafe extern "ptx-kernel" fn inclusive_range(x: &[u32], n: usize) {
    x[..4].get_unchecked(..=n - 61);
    x[..4].get_unchecked(..=n - 60); // fault: memory
}

pub unsafe extern "ptx-kernel" fn range_of_a_string(x: &[u8], n: usize) {
    let text = str::from_utf8_unchecked(&x[..4]);
    text.get_unchecked(1..n - 60);
    text.get_unchecked(1..n - 59); // fault: memory
}

pub unsafe extern "ptx-kernel" fn range_in_a_generic_function(x: &[u32], n: usize) {
    #[inline(never)]
    unsafe fn take<I: SliceIndex<[u32], Output = [u32]>>(x: &[u32], i: I) { x.get_unchecked(i); } // fault: memory
    take(&x[..4], 0..n - 59);
}

pub unsafe extern "ptx-kernel" fn split(x: &[u32], n: usize) {
    x[..4].split_at_unchecked(n - 60);
    x[..4].split_at_unchecked(n - 59); // fault: memory
}

pub unsafe extern "ptx-kernel" fn swap(n: usize) {
    let mut x = [0; 8];
    x[..4].swap_unchecked(0, n - 61);
    x[..4].swap_unchecked(0, n - 60); // fault: memory
}

pub unsafe extern "ptx-kernel" fn chunks(x: &[u32], n: usize) {
    x[..n - 60].as_chunks_unchecked::<2>();
    x[..n - 59].as_chunks_unchecked::<2>(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn null_slice(n: usize) {
    slice::from_raw_parts(ptr::without_provenance::<u32>(4), n - 64);
    slice::from_raw_parts(ptr::null::<u32>(), n - 64); // fault: memory
}

pub unsafe extern "ptx-kernel" fn long_slice(x: *const u32, n: usize) {
    slice::from_raw_parts(x, n);
    slice::from_raw_parts(x, n << 56); // fault: memory
}

pub unsafe extern "ptx-kernel" fn null_pointer(x: *mut u32, n: usize) {
    NonNull::new_unchecked(if n == 0 { ptr::null_mut() } else { x });
    NonNull::new_unchecked(if n == 0 { x } else { ptr::null_mut() }); // fault: memory
}

pub unsafe extern "ptx-kernel" fn zero(n: u32) {
    NonZeroU32::new_unchecked(n - 63);
    NonZeroU32::new_unchecked(n - 64); // fault: memory
}

pub unsafe extern "ptx-kernel" fn surrogate(n: u32) {
    char::from_u32_unchecked(0xd7ff - 64 + n);
    char::from_u32_unchecked(0xd800 - 64 + n); // fault: memory
}

pub unsafe extern "ptx-kernel" fn negation(n: i8) {
    n.unchecked_neg();
    n.wrapping_add(64).unchecked_neg(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn shift(n: u32) {
    1u64.unchecked_shl(n - 1);
    1u64.unchecked_shl(n); // fault: memory
}

pub unsafe extern "ptx-kernel" fn overlapping_copy(n: usize) {
    let mut x = [0u32; 8];
    let p = x.as_mut_ptr();
    ptr::copy_nonoverlapping(p, p.add(4), n - 60);
    ptr::copy_nonoverlapping(p, p.add(3), n - 60); // fault: memory
}

pub unsafe extern "ptx-kernel" fn overlapping_swap(x: *mut u32, n: usize) {
    ptr::swap_nonoverlapping(x, x.add(3), n - 60); // unsupported: the precondition
}

pub unsafe extern "ptx-kernel" fn precondition_without_a_meaning(n: u8) {
    n.as_ascii_unchecked(); // unsupported: the precondition
}

pub unsafe extern "ptx-kernel" fn wrapped_count(x: *mut u32, n: usize) {
    let _ = x.add(4).sub(n - 60);
    let _ = x.add(4).sub(n - 65); // fault: memory
}

pub unsafe extern "ptx-kernel" fn wrapped_count_of_bytes(x: *mut u32, n: usize) {
    let _ = NonNull::new_unchecked(x).byte_sub(n - 68); // fault: memory
}

pub unsafe extern "ptx-kernel" fn wrapped_count_forwards(x: *mut u32, n: usize) {
    let _ = x.add(4).add(n - 65); // fault: memory
}

pub unsafe extern "ptx-kernel" fn immutable_variable(n: u32) {
    let (mut open, cell, closed) = (1, Cell::new(1), (1, 2));
    (&raw const open).cast_mut().write(n);
    (*&raw const cell).set(n);
    (&raw const closed.1).cast_mut().write(n); // fault: memory
}

pub unsafe extern "ptx-kernel" fn immutable_parameter(n: u32) {
    unsafe fn open(mut a: u32) { (&raw const a).cast_mut().write(0) }
    open(n + 1);
    (&raw const n).cast_mut().write(0); // fault: memory
}

pub unsafe extern "ptx-kernel" fn immutable_variable_through_a_macro(n: u32) {
    let closed = [1, 2];
    ptr::addr_of!(closed[1]).cast_mut().write(n); // fault: memory
}

pub unsafe extern "ptx-kernel" fn immutable_static(n: u32) {
    static FIXED: u32 = 1;
    (&raw const FIXED).cast_mut().write(n); // fault: memory
}

pub unsafe extern "ptx-kernel" fn update_of_a_local() {
    AtomicU32::new(0).fetch_add(1, Relaxed); // unsupported: an atomic operation on a local
}

pub unsafe extern "ptx-kernel" fn load_of_a_local() {
    AtomicU32::new(0).load(Acquire); // unsupported: an atomic operation on a local
}

pub unsafe extern "ptx-kernel" fn field_of_a_former_variant(x: *mut Option<u32>) {
    let Some(field) = &mut *x else { return };
    let field: *const u32 = field;
    *x = None;
    field.read(); // unsupported: may have been overwritten
}

pub unsafe extern "ptx-kernel" fn variant_that_another_thread_replaces(x: *mut Option<u32>) {
    let field = (*x).as_ref().map(ptr::from_ref);
    _syncthreads();
    if _thread_idx_x() == 0 { *x = None }
    _syncthreads();
    field.map(|p| p.read()); // unsupported: may have been overwritten
}

pub unsafe extern "ptx-kernel" fn fields_of_current_variants(x: *mut Option<u32>, fixed: &[Option<u32>]) {
    let (own, other) = (&mut *x.add(_thread_idx_x() as usize), fixed[0].as_ref());
    for _ in 0..2 {
        match own { Some(field) => *field += 1, None => *own = Some(1) }
        _syncthreads();
    }
    *own.get_or_insert(9) += other.map_or(1, |field| *field);
    assert!(*own == Some(3));
}

pub unsafe extern "ptx-kernel" fn printing(n: u32) {
    #[repr(C)]
    struct Arguments(u32, *const u8, f64);
    let arguments = Arguments(n, if n > 1 { "a\0".as_ptr() } else { c"bc".as_ptr().cast() }, 1.0);
    vprintf(c"%u %s %5.2f%%".as_ptr().cast(), (&raw const arguments).cast());
    {
        #[repr(C)]
        struct Namesake(u32, u64);
        vprintf(c"%u %llu".as_ptr().cast(), core::mem::transmute(&Namesake(n, 1)));
    }
    {
        #[repr(C)]
        struct Namesake(*const u8);
        let arguments = Namesake("a\0".as_ptr());
        vprintf(b"%s\0".as_ptr(), &arguments as *const Namesake as *const _);
    }
    vprintf("open".as_ptr(), ptr::null()); // fault: memory
}

pub unsafe extern "ptx-kernel" fn printing_past_the_arguments(n: u32) {
    let arguments = [n, n];
    vprintf(c"%u %u".as_ptr().cast(), arguments.as_ptr().cast());
    vprintf(c"%u %llu".as_ptr().cast(), arguments.as_ptr().cast()); // fault: memory
}
