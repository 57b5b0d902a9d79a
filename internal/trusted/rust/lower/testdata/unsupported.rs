//! Each kernel has one line that the lowering must refuse, with these words.
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#[path = "../../../../../testdata/kernels/gpu.rs"]
mod gpu;
use core::arch::asm;

pub unsafe extern "ptx-kernel" fn unions(x: *mut u32) {
    union Bits { word: u32, flag: bool }
    let bits = Bits { word: 2 }; // unsupported: the union
    *x = bits.flag as u32;
}

pub unsafe extern "ptx-kernel" fn partly_set_unions(x: *mut u32) {
    union Part { word: u32, byte: u8 }
    let part = Part { byte: 1 }; // unsupported: does not fill it
    *x = part.word;
}

pub unsafe extern "ptx-kernel" fn trait_objects(x: *mut u32) {
    let f: &dyn Fn() -> u32 = &|| 1;
    *x = f(); // unsupported: a trait object
}

pub unsafe extern "ptx-kernel" fn null_trait_objects(hook: *const dyn core::fmt::Debug, x: *mut u32) {
    *x = hook.is_null() as u32; // unsupported: the address of the parameter `hook`
}

pub unsafe extern "ptx-kernel" fn compared_trait_objects(a: &u32, b: &u32, x: *mut u32) {
    let (p, q): (*const dyn core::fmt::Debug, *const dyn core::fmt::Debug) = (a, b);
    *x = (p as *const u8 == q as *const u8) as u32; // unsupported: the address of a trait object
}

pub unsafe extern "ptx-kernel" fn pointers_two_tables_deep(tables: *const *const *mut u32) {
    ***tables = 1; // unsupported: a pointer that is stored in memory
}

pub unsafe extern "ptx-kernel" fn overwritten_tables(table: *mut *mut u32) {
    *table.cast::<usize>() = 4;
    **table = 1; // unsupported: which the kernel writes
}

pub unsafe extern "ptx-kernel" fn pointers_of_an_earlier_iteration(table: *const *mut u32, mut kept: *mut u32, n: usize) {
    for i in 0..n {
        let next = *table.add(i);
        *kept = *next; // unsupported: an earlier iteration
        kept = next;
    }
}

pub unsafe extern "ptx-kernel" fn copies_within_a_table(table: *const *mut u32, n: usize) {
    core::ptr::copy_nonoverlapping(*table, *table.add(n), 1); // unsupported: loaded from memory
}

pub unsafe extern "ptx-kernel" fn compared_stored_pointers(table: *const *mut u32) {
    assert!(*table != *table.add(1)); // unsupported: loaded from memory
}

pub unsafe extern "ptx-kernel" fn made_up_pointers(address: usize) {
    *(address as *mut u32) = 1; // unsupported: never a pointer
}

pub unsafe extern "ptx-kernel" fn function_parameters(f: fn()) {
    f(); // unsupported: a call through a pointer
}

pub unsafe extern "ptx-kernel" fn foreign_functions() {
    unsafe extern "C" { fn mystery(); }
    mystery(); // unsupported: the foreign function `mystery`
}

pub unsafe extern "ptx-kernel" fn recursion(x: *mut u32) {
    #[inline(never)]
    fn depth(n: u32) -> u32 { if n == 0 { 0 } else { 1 + depth(n / 2) } } // unsupported: recursive
    *x = depth(*x);
}

pub unsafe extern "ptx-kernel" fn dangling(x: *mut u32) {
    let p = { let local = 3; &raw const local };
    *x = *p; // unsupported: whose scope has ended
}

pub unsafe extern "ptx-kernel" fn unknown_instruction() {
    asm!("wgmma.fence.sync.aligned;"); // unsupported: wgmma
}

pub unsafe extern "ptx-kernel" fn barrier_that_denies_memory() {
    asm!("bar.sync 0;", options(nomem)); // unsupported: the option `nomem`
}

pub unsafe extern "ptx-kernel" fn generic_address_in_shared_load(x: *mut u32) {
    asm!("ld.shared.u32 {}, [{}];", out(reg32) _, in(reg64) x); // unsupported: another space
}

pub unsafe extern "ptx-kernel" fn incoherent_load(x: *mut u32) {
    asm!("ld.global.nc.u32 {}, [{}];", out(reg32) _, in(reg64) x); // unsupported: that the kernel writes
    *x.add(1) = 1;
}

pub unsafe extern "ptx-kernel" fn arrays_that_calls_may_share() {
    fn cell() -> *mut u32 { gpu::shared!(u32; 1) }
    *cell() = 1;
    *cell() = 2; // unsupported: a second call
}

pub unsafe extern "ptx-kernel" fn pointers_into_packed_locals(n: u32) {
    #[repr(C, packed)]
    struct Packed { tag: u8, value: u32 }
    let local = Packed { tag: 1, value: n };
    let _misaligned = (&raw const local.value).read(); // unsupported: which is packed
}

pub unsafe extern "ptx-kernel" fn pointers_into_overwritten_variants(n: u32) {
    let mut outcome: Result<u32, u32> = Ok(1);
    let whole = &raw mut outcome;
    let Ok(part) = (*whole).as_mut().map(core::ptr::from_mut) else { return };
    if n > 0 { *whole = Err(7); }
    assert!(*part == 1); // unsupported: has been overwritten
}

pub unsafe extern "ptx-kernel" fn pointers_read_as_references(x: *const u32) {
    let _unchecked = *(&raw const x).cast::<&u32>(); // unsupported: as a `&u32`
}

pub unsafe extern "ptx-kernel" fn functions_of_another_signature() {
    let f: fn(f32) -> f32 = core::mem::transmute(u32::reverse_bits as fn(u32) -> u32);
    f(1.0); // unsupported: as a `fn(f32) -> f32`
}

pub unsafe extern "ptx-kernel" fn atomics_at_an_address_of_a_shared_reference(x: &u32) {
    let address = core::ptr::from_ref(x) as usize;
    (*(address as *const core::sync::atomic::AtomicU32)).store(1, core::sync::atomic::Ordering::Relaxed); // unsupported: a shared reference
}

pub unsafe extern "ptx-kernel" fn structs_that_end_in_a_slice(x: &[u32]) {
    struct Tail<T: ?Sized> { count: u32, rest: T }
    assert!(size_of_val(&*(core::ptr::from_ref(x) as *const Tail<[u32]>)) == 4); // unsupported: has no fixed size
}

pub unsafe extern "ptx-kernel" fn writes_to_an_input(n: u32) {
    asm!("add.u32 {0}, {0}, 1;", in(reg32) n); // unsupported: must be `inout`
}

#[derive(Clone, Copy)]
pub struct Thousand<T>([T; 1000]);

pub unsafe extern "ptx-kernel" fn nested_arrays_in_memory(from: &Thousand<Thousand<Thousand<u8>>>) {
    let _billion = *from; // unsupported: fields and elements
}

pub unsafe extern "ptx-kernel" fn nested_arrays_in_locals() {
    let _billion = Thousand([Thousand([Thousand([0u8; 1000]); 1000]); 1000]); // unsupported: a local array
}

pub unsafe extern "ptx-kernel" fn endless_arrays_of_nothing(from: &[[u8; 0]; 1 << 40]) {
    let _made = [[0u8; 0]; 1 << 40];
    let _read = *from; // unsupported: fields and elements
}

pub unsafe extern "ptx-kernel" fn reads_after_a_late_output(p: *const u64) {
    asm!("ld.u64 {0}, [{1}];", lateout(reg64) _, in(reg64) p);
    asm!("mov.u64 {0}, 5; ld.u64 {0}, [{1}];", lateout(reg64) _, in(reg64) p); // unsupported: after a late output
}

pub unsafe extern "ptx-kernel" fn local_through_a_number() {
    let mut cell = 0u32;
    *(&raw mut cell as usize as *mut u32) = 1; // unsupported: may be the address of a local
}

pub unsafe extern "ptx-kernel" fn reads_stored_padding(x: *mut (u8, u32)) {
    *x = (1, 2); // unsupported: a value with padding
    let _word = x.cast::<u64>().read_unaligned();
}

pub unsafe extern "ptx-kernel" fn clobbers_words_with_padding(x: *mut u32, value: Option<u32>) {
    x.cast::<Option<u32>>().write(value); // unsupported: a value with padding
}

pub unsafe extern "ptx-kernel" fn overlays_shared_words_with_padding(x: *mut u64) {
    let word = gpu::shared!(u64; 1);
    *word = 0;
    *word.cast::<(u8, u32)>() = (1, 2); // unsupported: a value with padding
    *x = *word;
}

pub unsafe extern "ptx-kernel" fn copies_padding_as_bytes(x: *mut u8) {
    core::ptr::copy_nonoverlapping((&mut (1u8, 2u32) as *mut (u8, u32)).cast(), x, 8); // unsupported: a value with padding
}

pub unsafe extern "ptx-kernel" fn races_on_padding(x: *mut (u8, u32)) {
    let _whole = *x; // unsupported: a value with padding
    *x.cast::<u8>().add(7) = 0;
}

pub unsafe extern "ptx-kernel" fn printed_buffers(text: *const u8) {
    core::arch::nvptx::vprintf(c"%s".as_ptr().cast(), (&raw const text).cast()); // unsupported: no constant
}

pub unsafe extern "ptx-kernel" fn bytes_of_a_string(text: &mut str) {
    text.as_bytes_mut()[0] = 0xff; // unsupported: changing the bytes
}
