//! Items that MIR prints alike. Each kernel runs as those of runs.rs do, unless a line says why it is refused.
#![feature(abi_ptx)]
use core::mem::{size_of_val, transmute};

trait Scratch { fn start() -> *mut u32; fn code(n: usize) -> usize; }
macro_rules! scratch {
    ($t:ty, $n:expr) => {
        impl Scratch for $t {
            fn start() -> *mut u32 { static mut BUFFER: [u32; $n] = [0; $n]; (&raw mut BUFFER).cast() }
            #[inline(never)]
            fn code(n: usize) -> usize {
                enum Code { Low = $n, High = 2 * $n }
                let (table, code) = ([1u8; $n], if n == 0 { Code::Low } else { Code::High });
                let first = move || table[0];
                code as usize + size_of_val(&first)
            }
        }
    };
}
scratch!(u64, 64);
scratch!(u8, 8);

pub unsafe extern "ptx-kernel" fn statics_of_impls_from_one_macro() {
    assert!(u64::start() != u8::start());
    let _ = u64::start().add(20);
    let _ = u8::start().add(20); // fault: memory
}

pub unsafe extern "ptx-kernel" fn types_of_impls_from_one_macro(n: usize) {
    assert!(u64::code(n) == 192 && u8::code(n) == 24);
}

macro_rules! block {
    ($n:expr) => {{
        const N: usize = $n;
        static mut CELLS: [u32; N] = [0; N];
        static TABLE: &[usize; 1] = &[N];
        #[inline(never)]
        fn twice() -> usize { const N: usize = 2 * $n; let f = || *&N; f() }
        mod inner { pub const M: usize = $n + 1; }
        (N, (&raw mut CELLS).cast::<u32>(), TABLE[0], twice(), inner::M)
    }};
}

pub unsafe extern "ptx-kernel" fn values_of_two_blocks() {
    let (a, b) = (block!(9), block!(3));
    assert!((a.0, a.2, a.3, a.4) == (9, 9, 18, 10) && (b.0, b.2, b.3, b.4) == (3, 3, 6, 4) && a.1 != b.1);
    let _ = a.1.add(5);
    let _ = b.1.add(5); // fault: memory
}

pub unsafe extern "ptx-kernel" fn types_of_two_blocks_that_agree(x: *mut u32) {
    { struct Pair(u32, u32); let pair = &*x.cast::<Pair>(); assert!(pair.1 == 0); }
    { struct Pair(u32, u32); let pair = &*x.cast::<Pair>(); assert!(pair.0 == 0); }
}

pub unsafe extern "ptx-kernel" fn enum_that_only_one_block_keeps(x: &mut [u32; 4], n: usize) {
    { enum E { A, B } let e = if n == 0 { E::A } else { E::B }; x[e as usize] = 1; } // unsupported: several items
    { enum E { A = 8, B = 9 } x[(if n == 0 { E::A } else { E::B }) as usize] = 1; }
}

pub unsafe extern "ptx-kernel" fn transmute_to_a_twin(x: *mut u32) {
    let first = { #[repr(C)] struct S { a: u16, b: u32 } S { a: 1, b: 2 } };
    #[repr(C)] struct S { a: u32, b: u16 }
    *x = transmute::<_, S>(first).a; // unsupported: several items
}

trait Marker {}
struct Source<T>(T);
impl Marker for Source<u16> {}
impl Iterator for Source<u8> { type Item = usize; fn next(&mut self) -> Option<usize> { Some(self.0 as usize) } }
impl<T> IntoIterator for Source<T> where Self: Marker {
    type Item = usize;
    type IntoIter = Source<u8>;
    fn into_iter(self) -> Source<u8> { Source(0) }
}
#[inline(never)]
fn first<I: IntoIterator<Item = usize, IntoIter = Source<u8>>>(source: I) -> usize {
    source.into_iter().next().unwrap()
}

pub unsafe extern "ptx-kernel" fn own_impl_where_no_blanket_fits() {
    assert!(first(Source(9u16)) == 0);
}

pub unsafe extern "ptx-kernel" fn own_impl_that_yields_to_a_blanket(x: *mut usize) {
    #[inline(never)]
    fn start<I: IntoIterator<IntoIter = Source<u8>>>(source: I) -> u8 { source.into_iter().0 } // unsupported: into_iter
    *x = start(Source(9u8)) as usize;
}

mod own {
    #[unsafe(no_mangle)] extern "C" fn __nv_sinf(x: f32) -> f32 { x }
    #[unsafe(export_name = "__nv_cosf")] extern "C" fn cosine(x: f32) -> f32 { x }
    fn __nv_expf(x: f32) -> f32 { x }
}
unsafe extern "C" { fn __nv_sinf(x: f32) -> f32; fn __nv_cosf(x: f32) -> f32; fn __nv_expf(x: f32) -> f32; }

pub unsafe extern "ptx-kernel" fn symbol_without_mangling(x: *mut f32) {
    *x = __nv_sinf(*x); // unsupported: defines the symbol
}

pub unsafe extern "ptx-kernel" fn symbol_by_attribute(x: *mut f32) {
    *x = __nv_cosf(*x); // unsupported: defines the symbol
}

pub unsafe extern "ptx-kernel" fn name_that_is_no_symbol(x: *const f32) {
    __nv_expf(*x);
}

pub unsafe extern "ptx-kernel" fn raw_identifiers() {
    struct Gear;
    impl Gear { #[inline(never)] fn r#match() -> u32 { r#loop::r#type() } }
    mod r#loop { #[inline(never)] pub fn r#type() -> u32 { 3 } }
    assert!(Gear::r#match() == 3);
}
