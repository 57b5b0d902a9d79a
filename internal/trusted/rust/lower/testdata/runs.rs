//! Each kernel runs as one block of 64 threads, with zeroed buffers of 64 elements, 256 bytes of
//! dynamic shared memory and n = 64. It must end without a fault, unless a line says which one it has.
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, link_llvm_intrinsics)]
#[path = "../../../../../testdata/kernels/gpu.rs"]
mod gpu;
use core::arch::asm;
use core::cell::{Cell, UnsafeCell};
use core::mem::{self, MaybeUninit};
use core::num::NonZeroU32;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::*, fence};
use core::{hint, ptr, slice};
use gpu::*;

fn t() -> usize { thread_idx_x() as usize }

#[derive(Clone, Copy, PartialEq)]
pub enum Op { Nop, Add(u32), Scale { by: u16, twice: bool } }
#[derive(Clone, Copy)]
pub struct Record { tag: u8, value: u32, parts: [u16; 3] }
#[repr(C, packed)]
pub struct Packed { tag: u8, value: u32 }
pub struct View<'a> { data: &'a mut [u32], n: usize }

// ---- Data in memory ----

pub unsafe extern "ptx-kernel" fn structs_and_enums(records: &mut [Record], ops: &mut [Op], options: &mut [Option<u16>]) {
    records[t()] = Record { tag: 1, value: t() as u32, parts: [2, 3, 4] };
    ops[t()] = if t() % 2 == 0 { Op::Add(t() as u32) } else { Op::Scale { by: 7, twice: true } };
    options[t()] = (t() > 9).then_some(5);
    sync_threads();
    let record = records[63 - t()];
    assert!(record.tag == 1 && record.value as usize == 63 - t() && record.parts[t() % 3] as usize == 2 + t() % 3);
    assert!(ops[4] == Op::Add(4) && ops[5] == Op::Scale { by: 7, twice: true } && options[9].is_none() && options[10] == Some(5));
}

pub unsafe extern "ptx-kernel" fn slice_operations(view: View, other: &mut [u32]) {
    if t() == 0 {
        view.data.iter_mut().zip(0..).for_each(|(x, i)| *x = i);
        other[..view.n].copy_from_slice(view.data);
        other.copy_within(0..40, 3);
        other.as_mut_ptr().add(50).write_bytes(1, 2);
        other.chunks_exact_mut(4).nth(15).unwrap().reverse();
        assert!(other[42] == 39 && other[51] == 0x0101_0101 && other[60] == 63 && other[4..9] == view.data[1..6]);
    }
}

pub unsafe extern "ptx-kernel" fn unaligned_access(packed: *mut Packed, bytes: *mut u8) {
    (*packed.add(t())).value = 7;
    assert!((&raw const (*packed.add(t())).value).read_unaligned() == 7);
    if t() == 0 {
        bytes.add(1).cast::<u32>().write_unaligned(0x0403_0201);
        assert!(*bytes.add(2) == 2);
    }
}

pub unsafe extern "ptx-kernel" fn addresses_as_numbers(x: *mut u32, y: *mut u32) {
    let (first, second) = (x as usize, y as usize);
    *((second + 4 * t()) as *mut u32) = 9;
    assert!(*y.add(t()) == 9 && first != second && x != y && !x.is_null());
    *x.wrapping_add(1000).wrapping_sub(1000 - t()) = 1;
}

static TICKETS: AtomicU32 = AtomicU32::new(0);
static HELD: AtomicBool = AtomicBool::new(false);
static mut TOTAL: u32 = 0;

pub unsafe extern "ptx-kernel" fn statics_and_locks(out: *mut u32) {
    *out.add(TICKETS.fetch_add(1, Relaxed) as usize) = 1;
    while HELD.compare_exchange_weak(false, true, Acquire, Relaxed).is_err() { hint::spin_loop() }
    TOTAL += 2;
    fence(Release);
    HELD.store(false, Relaxed);
    sync_threads();
    assert!(TOTAL == 128);
}

pub unsafe extern "ptx-kernel" fn shared_buffers() {
    let (mut front, mut back) = (shared!(u32; 64), dynamic_shared::<u32>());
    *front.add(t()) = t() as u32;
    for _ in 0..3 {
        sync_threads();
        *back.add(t()) = *front.add((t() + 1) % 64);
        mem::swap(&mut front, &mut back);
    }
    assert!((*front.cast::<MaybeUninit<u32>>().add(t())).assume_init() as usize == (t() + 3) % 64);
}

#[inline(always)]
unsafe fn broadcast(value: u32) -> u32 {
    let cell = shared!(u32; 1);
    if t() == 0 { *cell = value; }
    sync_threads();
    *cell
}

pub unsafe extern "ptx-kernel" fn inlined_calls_have_their_own_arrays() {
    assert!(broadcast(3) + broadcast(4) == 7);
}

// ---- Warps and inline PTX ----

unsafe extern "C" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.laneid"]
    fn thread_idx_z() -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    fn butterfly(mask: u32, value: u32, bits: u32, control: u32) -> u32;
}

pub unsafe extern "ptx-kernel" fn shuffles() {
    let (own, lane) = (thread_idx_x(), lane_id());
    assert!(shuffle(FULL_MASK, own, 37) == own - lane + 5);
    assert!(shuffle_up(FULL_MASK, own, 3) == if lane < 3 { own } else { own - 3 });
    assert!(shuffle_down(FULL_MASK, own, 3) == if lane > 28 { own } else { own + 3 });
    assert!(shuffle_xor(FULL_MASK, own, 6) == own ^ 6 && butterfly(FULL_MASK, own, 1, 31) == own ^ 1 && thread_idx_z() == lane);
    let (got, moved): (u32, u32);
    asm!("{{ .reg .pred p; shfl.sync.down.b32 {0}|p, {2}, 2, 0x181f, -1; selp.u32 {1}, 1, 0, p; }}", out(reg32) got, out(reg32) moved, in(reg32) own);
    assert!((got, moved) == if lane % 8 < 6 { (own + 2, 1) } else { (own, 0) });
}

macro_rules! ask {
    ($instruction:literal, $vote:expr) => {{
        let answer: u32;
        asm!(concat!("{{ .reg .pred p, q; setp.ne.u32 p, {1}, 0; ", $instruction, "; selp.u32 {0}, 1, 0, q; }}"), out(reg32) answer, in(reg32) $vote as u32);
        answer == 1
    }};
}

pub unsafe extern "ptx-kernel" fn votes() {
    assert!(ballot(FULL_MASK, t() % 2 == 1) == 0xaaaa_aaaa);
    assert!(ask!("vote.sync.all.pred q, p, -1", t() < 40) == (t() < 32));
    assert!(ask!("vote.sync.any.pred q, !p, -1", t() < 40) == (t() >= 32));
    assert!(ask!("vote.sync.uni.pred q, p, -1", t() > 40) == (t() < 32));
    assert!(ask!("bar.red.or.pred q, 0, p", t() == 50) && !ask!("bar.red.and.pred q, 0, p", t() != 50));
    let (count, below): (u32, u32);
    asm!("{{ .reg .pred p; setp.lt.u32 p, {1}, 10; bar.red.popc.u32 {0}, 0, p; }}", out(reg32) count, in(reg32) thread_idx_x());
    asm!("mov.u32 {}, %lanemask_lt;", out(reg32) below);
    assert!(count == 10 && below.count_ones() == lane_id());
}

macro_rules! ptx {
    ($text:literal $(, $operand:expr)* => $t:ty) => {{
        let result: $t;
        asm!($text, out(reg32) result $(, in(reg32) $operand)*);
        result
    }};
}

pub unsafe extern "ptx-kernel" fn register_arithmetic() {
    let (x, y) = (0x9e37_79b9u32.wrapping_mul(thread_idx_x()), thread_idx_x() + 1);
    assert!(ptx!("mad.lo.u32 {}, {}, {}, 5;", x, y => u32) == x * y + 5);
    assert!(ptx!("mul.hi.s32 {}, {}, {};", x, y => i32) == (x as i32 as i64 * y as i64 >> 32) as i32);
    assert!(ptx!("shl.b32 {}, {}, {};", x, y => u32) == x.unbounded_shl(y) && ptx!("shr.s32 {}, {}, {};", x, y => i32) == (x as i32).unbounded_shr(y));
    assert!(ptx!("div.s32 {}, {}, {};", x, y => i32) == x as i32 / y as i32 && ptx!("rem.u32 {}, {}, {};", x, y => u32) == x % y);
    assert!(ptx!("min.s32 {}, {}, {};", x, y => i32) == (x as i32).min(y as i32) && ptx!("abs.s32 {}, {};", x => i32) == (x as i32).abs());
    assert!(ptx!("brev.b32 {}, {};", x => u32) == x.reverse_bits() && ptx!("clz.b32 {}, {};", x => u32) == x.leading_zeros());
    assert!(ptx!("cvt.s32.s8 {}, {};", x => i32) == x as i8 as i32 && ptx!("cvt.rn.f32.s32 {}, {};", x => f32) == x as i32 as f32);
    assert!(ptx!("cvt.rmi.s32.f32 {}, {};", -0.5 * y as f32 => i32) == -((y as i32 + 1) / 2));
    assert!(ptx!("{{ .reg .b16 a, b; mov.b32 {{a, b}}, {1}; mov.b32 {0}, {{b, a}}; }}", x => u32) == x.rotate_left(16));
    assert!(ptx!("{{ .reg .pred p; mov.u32 {0}, 4; setp.gt.u32 p, {1}, 9; @!p add.u32 {0}, {0}, 1; }}", y => u32) == 4 + (y <= 9) as u32);
    assert!(sqrt((y * y) as f32) == y as f32 && fma(2.0, 3.0, y as f32) == (y + 6) as f32);
}

pub unsafe extern "ptx-kernel" fn memory_instructions(x: *mut u32, total: *mut f32) {
    let (first, second): (u32, u32);
    asm!(
        "{{ .shared .align 8 .b8 pairs[512]; .reg .u64 at; mov.u64 at, pairs; add.u64 at, at, {offset};",
        "st.shared.v2.u32 [at], {{{own}, 7}}; ld.shared.u32 {0}, [at]; ld.shared.u32 {1}, [at+4]; }}",
        out(reg32) first, out(reg32) second, offset = in(reg64) 8 * t(), own = in(reg32) thread_idx_x(),
    );
    asm!("atom.inc.u32 _, [{}+4], 9;", in(reg64) x);
    asm!("red.global.max.u32 [{}], {};", in(reg64) x, in(reg32) thread_idx_x());
    device::fetch_add_f32(total, 0.5);
    sync_threads();
    assert!(first == thread_idx_x() && second == 7 && *x == 63 && *x.add(1) == 4 && *total == 32.0);
}

// ---- Faults ----

pub unsafe extern "ptx-kernel" fn offset_past_the_end(x: *mut u32) {
    let _unused = x.add(t() + 2); // fault: memory
}

pub unsafe extern "ptx-kernel" fn unused_reference(x: *mut u32) {
    let _unused = &*x.add(t() + 1); // fault: memory
}

pub unsafe extern "ptx-kernel" fn slice_too_long(x: *mut u32, n: usize) {
    let _unused = slice::from_raw_parts(x, n + 1); // fault: memory
}

pub unsafe extern "ptx-kernel" fn unchecked_index(x: &[u32]) {
    let _unused = x.get_unchecked(t() + 1); // fault: memory
}

pub unsafe extern "ptx-kernel" fn local_array_overrun(out: *mut u32) {
    let local = [*out; 8];
    let _unused = *local.as_ptr().add(t() / 8 + 1); // fault: memory
}

pub unsafe extern "ptx-kernel" fn misaligned(x: *mut u32) {
    x.byte_add(2).read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn misaligned_vector(x: *mut u32) {
    asm!("ld.v2.u32 {{{}, {}}}, [{}+4];", out(reg32) _, out(reg32) _, in(reg64) x); // fault: memory
}

pub unsafe extern "ptx-kernel" fn null_pointer(x: *mut u32) {
    let p = if t() == 7 { ptr::null() } else { x.cast_const() };
    p.read(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn write_through_shared_reference(x: &[u32]) {
    *x.as_ptr().cast_mut().add(t()) = 1; // fault: memory
}

pub unsafe extern "ptx-kernel" fn uninitialised_local(out: *mut u32) {
    let mut local = MaybeUninit::uninit();
    if t() != 9 { local.write(1); }
    *out.add(t()) = local.assume_init(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn invalid_bool() {
    let _unused: bool = mem::transmute(t() as u8); // fault: memory
}

pub unsafe extern "ptx-kernel" fn invalid_enum(x: *mut u64) {
    *x.add(t()) = 7;
    let _unused = *x.add(t()).cast::<core::cmp::Ordering>(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn unchecked_overflow() {
    (t() as u8).unchecked_mul(5); // fault: memory
}

pub unsafe extern "ptx-kernel" fn unreachable_code() {
    if t() == 3 { hint::unreachable_unchecked() } // fault: memory
}

pub unsafe extern "ptx-kernel" fn overlapping_copy(x: *mut u32) {
    if t() == 0 { ptr::copy_nonoverlapping(x, x.add(1), 2) } // fault: memory
}

pub unsafe extern "ptx-kernel" fn shared_pointer_in_global_load() {
    let cell = shared!(u32; 64).add(t());
    asm!("st.global.u32 [{}], 1;", in(reg64) cell); // fault: memory
}

pub unsafe extern "ptx-kernel" fn division_overflow(n: i32) {
    let _unused = i32::MIN / (n - 65); // fault: panic
}

pub unsafe extern "ptx-kernel" fn guarded_trap() {
    asm!("{{ .reg .pred p; setp.eq.u32 p, {}, 5; @p trap; }}", in(reg32) thread_idx_x()); // fault: panic
}

pub unsafe extern "ptx-kernel" fn volatile_race(x: *mut u32) {
    x.write_volatile(1); // fault: race
}

pub unsafe extern "ptx-kernel" fn two_calls_are_two_barriers() {
    #[inline(never)]
    unsafe fn wait() { sync_threads() } // fault: barrier
    if t() < 32 { wait() } else { wait() }
}

pub unsafe extern "ptx-kernel" fn assertion() {
    let own = t();
    assert!(own < 9); // fault: panic
}

pub unsafe extern "ptx-kernel" fn assertion_with_operands() {
    let own = t();
    assert_ne!(own, 9, "thread {own}"); // fault: panic
}

pub unsafe extern "ptx-kernel" fn explicit_panic(x: *mut u32) {
    match t() {
        0 => *x = 1,
        1 => {}
        _ => panic!("too many threads"), // fault: panic
    }
}

pub unsafe extern "ptx-kernel" fn unreachable_macro() {
    if t() > 1 {
        unreachable!() // fault: panic
    }
}

pub unsafe extern "ptx-kernel" fn number_read_as_bool(flags: *mut bool) {
    *flags.add(t()).cast::<u8>() = 2;
    let _unused = *flags.add(t()); // fault: memory
}

#[repr(C)]
pub struct Flagged { byte: u8, flag: bool }

pub unsafe extern "ptx-kernel" fn bool_overwritten_from_its_neighbour(all: *mut Flagged) {
    *(&raw mut (*all.add(t())).byte).add(1) = 2; // fault: memory
}

pub unsafe extern "ptx-kernel" fn bools_from_either_space(flags: *mut bool) {
    let own = if t() % 2 == 0 { flags } else { shared!(u8; 64).cast() }.add(t());
    *own = t() > 9;
    assert!(*own == (t() > 9));
}

// ---- Locals at other types ----

pub unsafe extern "ptx-kernel" fn local_read_as_char(n: u32) {
    let code = 0xd800 + n;
    let _unused = *(&raw const code).cast::<char>(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn char_written_as_number(n: u32) {
    let mut letter = 'a';
    *(&raw mut letter).cast::<u32>() = n;
    assert!(letter == '@');
    *(&raw mut letter).cast::<u32>() = 0xd800 + n; // fault: memory
}

pub unsafe extern "ptx-kernel" fn zero_copied_as_nonzero(zero: u32) {
    let _unused: NonZeroU32 = mem::transmute_copy(&zero); // fault: memory
}

pub unsafe extern "ptx-kernel" fn zero_assumed_to_be_nonzero(zero: u32) {
    let held: MaybeUninit<NonZeroU32> = mem::transmute(zero);
    let _unused = held.assume_init(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn null_assumed_to_be_nonnull() {
    let held: MaybeUninit<ptr::NonNull<u32>> = mem::transmute(ptr::null::<u32>());
    let _unused = held.assume_init(); // fault: memory
}

pub unsafe extern "ptx-kernel" fn invalid_chars_in_a_wrapper(n: u32) {
    let _unused: Cell<[char; 2]> = mem::transmute([n, 0xd800]); // fault: memory
}

pub unsafe extern "ptx-kernel" fn null_in_a_wrapper() {
    let _unused: Cell<ptr::NonNull<u32>> = mem::transmute(ptr::null::<u32>()); // fault: memory
}

pub unsafe extern "ptx-kernel" fn null_in_an_array(x: *const u32) {
    let _unused: [ptr::NonNull<u32>; 2] = mem::transmute([x, ptr::null()]); // fault: memory
}

// ---- References and addresses ----

pub unsafe extern "ptx-kernel" fn struct_without_cells_as_atomic(pair: &(u32, u32)) {
    (*ptr::from_ref(pair).cast::<AtomicU32>()).fetch_add(1, Relaxed); // fault: memory
}

pub unsafe extern "ptx-kernel" fn addresses_wrap_around(x: *const u8) {
    assert!(x.wrapping_sub(1) < x && x.wrapping_sub(1 << 62) > x);
    assert!(ptr::null::<u8>().wrapping_sub(1) == ptr::without_provenance(usize::MAX));
    assert!((x as usize).wrapping_sub(1 << 62) as *const u8 == x.wrapping_sub(1 << 62));
}

pub unsafe extern "ptx-kernel" fn wrappers_keep_a_length(x: &UnsafeCell<[u32]>, y: &mut [u32]) {
    assert!(x.get().len() == 64 && size_of_val(x) == 256);
    let cells = Cell::from_mut(y);
    assert!(size_of_val(cells) == 256);
    cells.as_slice_of_cells()[t()].set(1);
}

pub unsafe extern "ptx-kernel" fn unchecked_range_within_the_buffer(x: &[u32], y: &mut [u32]) {
    assert!(x[..4].get_unchecked(2..).len() == 2);
    let _unused = y[..4].get_unchecked_mut(2..=4); // fault: memory
}

macro_rules! same_spelling {
    ($other:ident) => {
        pub unsafe extern "ptx-kernel" fn parameters_of_one_name(x: &u32, $other: &u32) {
            assert!(!ptr::eq(x, $other));
        }
    };
}
same_spelling!(x);

pub unsafe extern "ptx-kernel" fn padded_records_in_shared_words(records: &mut [Record]) {
    let tile = shared!(u32; 192).cast::<Record>();
    *tile.add(t()) = records[t()];
    sync_threads();
    records[t()] = *tile.add(63 - t());
}

unsafe extern "C" {
    static mut RING: [u32; 64];
    #[link_name = "RING"] static mut SAME_RING: [u32; 64];
    static TABLE: [u32; 4];
}

//@ foreign RING: shared
//@ foreign SAME_RING: shared
pub unsafe extern "ptx-kernel" fn foreign_shared_static() {
    let t = core::arch::nvptx::_thread_idx_x() as usize;
    RING[t] = 5;
    core::arch::nvptx::_syncthreads();
    assert!(SAME_RING[63 - t] == 5);
}

//@ foreign RING: shared
pub unsafe extern "ptx-kernel" fn foreign_shared_static_starts_uninitialised(x: *mut u32) {
    *x = RING[0]; // fault: memory
}

//@ foreign TABLE: global
pub unsafe extern "ptx-kernel" fn foreign_static_that_is_not_mut() {
    *(&raw const TABLE[0]).cast_mut() = TABLE[1]; // fault: memory
}

pub unsafe extern "ptx-kernel" fn foreign_static_without_a_clause() {
    RING[0] = 1; // unsupported: foreign RING: shared
}
