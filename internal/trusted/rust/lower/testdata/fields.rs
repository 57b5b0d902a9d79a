//! Pointers that move among the fields of a local. The kernels run as those of identity.rs do.
#![feature(abi_ptx, adt_const_params, stdarch_nvptx)]
use core::mem::MaybeUninit;
use core::{ptr, slice};

#[repr(C)] #[derive(Clone, Copy)] pub struct Point { x: f32, y: f32, z: f32 }
#[repr(C)] struct Mixed { signed: i32, real: f32, rest: [u32; 2] }
#[repr(C, align(16))] struct Quad(u32, u32, u32, u32);
struct Padded { tag: u8, value: u32, parts: [u32; 2] }
struct Halves { low: [u16; 2], high: [u16; 2] }

pub unsafe extern "ptx-kernel" fn from_the_first_field(n: usize) {
    let p = Point { x: 1.0, y: 2.0, z: 3.0 };
    let first = &raw const p.x;
    assert!(*first.add(n - 62) == 3.0 && first.add(1) == &raw const p.y && *(&raw const p.z).sub(n - 62) == p.x);
    let _end = first.add(3);
    let _ = first.add(n - 60); // fault: memory
}

pub unsafe extern "ptx-kernel" fn through_a_macro(n: usize) {
    let mut p = Point { x: 1.0, y: 2.0, z: 3.0 };
    *ptr::addr_of_mut!(p.x).add(n - 62) = 4.0;
    assert!(p.z == 4.0);
}

pub unsafe extern "ptx-kernel" fn past_the_last_field(n: usize) {
    let p = Point { x: 1.0, y: 2.0, z: 3.0 };
    (&p.y as *const f32).add(n - 62).read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn fields_of_several_types(n: usize) {
    let mut m = Mixed { signed: -1, real: 1.0, rest: [7, 8] };
    let words = (&raw mut m).cast::<u32>();
    assert!(*words == u32::MAX && *words.add(1) == 1f32.to_bits());
    *words.add(n - 61) = 9;
    *words.add(n - 64) = u32::MAX - 1;
    assert!(m.rest == [7, 9] && m.signed == -2);
}

pub unsafe extern "ptx-kernel" fn parameters_and_arrays(p: Point, n: usize) {
    let mut all = [p; 3];
    all[n - 63].y = 5.0;
    let copy = all[1];
    assert!(slice::from_raw_parts(&raw const all[0].x, 9)[4] == 5.0 && copy.y == 5.0);
    ptr::copy_nonoverlapping([6.0, 7.0].as_ptr(), &raw mut all[1].z, 2);
    assert!(all[1].z == 6.0 && all[2].x == 7.0 && (&raw const p.x).add(2).read().to_bits() == p.z.to_bits());
    slice::from_raw_parts(&raw const all[0].y, 9); // fault: memory
}

pub unsafe extern "ptx-kernel" fn constants(n: usize) {
    static FIXED: Point = Point { x: 1.0, y: 2.0, z: 3.0 };
    let promoted = &Point { x: 4.0, y: 5.0, z: 6.0 };
    assert!(*(&raw const FIXED.x).add(n - 63) == 2.0 && *(&raw const promoted.x).add(n - 62) == 6.0);
}

pub unsafe extern "ptx-kernel" fn array_as_a_struct(n: usize) {
    let mut numbers = [1.0f32, 2.0, 3.0, 4.0];
    (*numbers.as_mut_ptr().add(n - 63).cast::<Point>()).z = 9.0;
    assert!(numbers[3] == 9.0);
}

pub unsafe extern "ptx-kernel" fn reference_to_an_array_field(n: usize) {
    let halves = Halves { low: [1, 2], high: [3, 4] };
    halves.low.as_ptr().add(n - 62).read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn array_beside_other_fields(n: usize) {
    let padded = Padded { tag: 1, value: 2, parts: [3, 4] };
    assert!(*(&raw const padded.parts).cast::<u32>().add(n - 63) == 4);
}

pub unsafe extern "ptx-kernel" fn fields_with_padding(n: usize) {
    let padded = Padded { tag: 1, value: 2, parts: [3, 4] };
    (&raw const padded.value).add(n).read(); // unsupported: among the fields
}

pub unsafe extern "ptx-kernel" fn more_alignment_than_the_local_has() {
    let numbers = [1u32; 4];
    numbers.as_ptr().cast::<Quad>().read(); // unsupported: more alignment
}

pub unsafe extern "ptx-kernel" fn misaligned_inside_a_local(n: usize) {
    let quads = [Quad(1, 2, 3, 4), Quad(5, 6, 7, 8)];
    assert!((&raw const quads[0].0).add(n - 60).cast::<Quad>().read().1 == 6);
    (&raw const quads[0].0).add(n - 63).cast::<Quad>().read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn bytes_past_the_end(n: usize) {
    let words = [1u32; 4];
    assert!(*words.as_ptr().cast::<u8>().add(n - 52) == 1);
    words.as_ptr().cast::<u8>().add(n - 48).read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn misaligned_among_bytes(n: usize) {
    let words = [1u32; 4];
    words.as_ptr().cast::<u8>().add(n - 62).cast::<u16>().read();
    words.as_ptr().cast::<u8>().add(n - 63).cast::<u16>().read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn padding_as_bytes() {
    let padded = Padded { tag: 1, value: 2, parts: [3, 4] };
    *(&raw const padded).cast::<u8>().add(15) == 0; // unsupported: as a `u8`
}

pub unsafe extern "ptx-kernel" fn field_that_is_not_filled(n: usize) {
    let mut padded = MaybeUninit::<Padded>::uninit();
    let p = padded.as_mut_ptr();
    (*p).value = 1;
    if n < 64 { (*p).tag = 2 }
    assert!((*p).value == 1);
    assert!((*p).tag == 2); // fault: memory
}

pub unsafe extern "ptx-kernel" fn element_that_is_not_filled(n: usize) {
    let mut padded = MaybeUninit::<Padded>::uninit();
    let p = padded.as_mut_ptr();
    ((*p).tag, (*p).value, (*p).parts[n - 64]) = (1, 2, 3);
    padded.assume_init(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn filled_and_emptied(n: usize) {
    let mut padded = MaybeUninit::new(Padded { tag: 1, value: 2, parts: [3, 4] });
    if n == 64 { (&raw mut (*padded.as_mut_ptr()).value).cast::<MaybeUninit<u32>>().write(MaybeUninit::uninit()) }
    let mut other = MaybeUninit::<Point>::uninit();
    (*other.as_mut_ptr()).x = 1.0;
    padded.assume_init(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn filled_with_an_invalid_field(n: usize) {
    let mut pair = MaybeUninit::<(core::num::NonZeroU32, u8)>::uninit();
    (&raw mut (*pair.as_mut_ptr()).0).cast::<u32>().write(n as u32 - 64);
    (*pair.as_mut_ptr()).1 = 1;
    pair.assume_init(); // fault: memory
}

#[derive(Clone, Copy)] pub union Lanes { word: u32, bytes: [u8; 4] }

pub unsafe extern "ptx-kernel" fn union_in_memory(x: *mut Lanes, n: usize) {
    if core::arch::nvptx::_thread_idx_x() > 0 { return }
    *x = Lanes { word: 0x0102_0304 };
    (*x).bytes[1] = 9;
    assert!((*x).word == 0x0102_0904 && x.read().bytes[3] == 1);
    (*x.add(n)).bytes[0] = 1; // fault: memory
}

pub unsafe extern "ptx-kernel" fn aligned_middle(x: &[u8], n: usize) {
    let (head, middle, tail) = x[1..n - 1].align_to::<u16>();
    assert!(head.len() == 1 && middle.len() == 30 && tail.len() == 1);
    let (head, middle, tail) = middle.align_to::<[u32; 3]>();
    assert!(head.len() == 1 && middle.len() == 4 && tail.len() == 5);
}

#[derive(PartialEq, Eq, core::marker::ConstParamTy)] pub enum Scope { Block, Device }
pub struct Count<const S: Scope> { low: u8, high: u32 }

pub unsafe extern "ptx-kernel" fn enum_as_a_const_parameter(count: Count<{ Scope::Device }>) {
    #[inline(never)]
    fn size<const S: Scope>(count: &Count<S>) -> usize { match S { Scope::Block => 0, Scope::Device => size_of_val(count) } }
    assert!(size(&count) == 8 && size(&Count::<{ Scope::Block }> { low: 1, high: 2 }) == 0);
}
