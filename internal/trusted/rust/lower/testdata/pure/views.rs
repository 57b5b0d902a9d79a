//! Locals at other types, unions, and values that are filled in parts.
use super::mix;
use core::mem::MaybeUninit;
use core::num::{NonZeroI8, NonZeroU32};
use core::slice;

#[derive(Clone, Copy)] #[repr(C)] struct Header { kind: u8, flags: i8, port: i16, length: u32 }
#[derive(Clone, Copy)] #[repr(C)] union Word { byte: i8, bytes: [u8; 8], halves: [i32; 2], real: f64, whole: u64, header: Header }

pub fn words_as_bytes(a: u64, b: u64, c: u64) -> u64 {
    let mut words = [a as i32, b as i32, -7];
    let bytes = unsafe { slice::from_raw_parts_mut(words.as_mut_ptr().cast::<u8>(), 12) };
    bytes[c as usize % 12] ^= bytes[a as usize % 13];
    let half = unsafe { *words.as_ptr().cast::<i16>().add(b as usize % 6) };
    mix([words[0] as u64, words[1] as u64, words[2] as u64, half as u64])
}

pub fn number_as_bytes(a: u64, b: u64, c: u64) -> u64 {
    let mut x = a;
    unsafe { *(&raw mut x).cast::<i8>().add(b as usize % 8) = c as i8 };
    x
}

pub fn struct_as_bytes(a: u64, b: u64, c: u64) -> u64 {
    let mut header = Header { kind: a as u8, flags: b as i8, port: c as i16, length: (a >> 8) as u32 };
    unsafe { (*(&raw mut header).cast::<[u8; 8]>())[b as usize % 8] = 0x93 };
    mix([header.kind as u64, header.flags as u64, header.port as u64, header.length as u64])
}

pub fn unaligned_numbers_in_bytes(a: u64, b: u64, c: u64) -> u64 {
    let mut bytes = a.to_be_bytes();
    unsafe {
        bytes.as_mut_ptr().add(b as usize % 7).cast::<i16>().write_unaligned(c as i16);
        let text = b"abcdefgh".as_ptr().add(a as usize % 5).cast::<u32>().read_unaligned();
        mix([bytes.as_ptr().add(c as usize % 5).cast::<i32>().read_unaligned() as u64, text as u64])
    }
}

pub fn unions(a: u64, b: u64, c: u64) -> u64 {
    const ONE: Word = Word { real: 1.0 };
    let mut all = [Word { whole: a }, Word { halves: [b as i32, -2] }, ONE];
    all[c as usize % 3].byte = b as i8;
    let word = all[a as usize % 3];
    unsafe { mix([word.whole, word.halves[c as usize % 2] as u64, word.header.port as u64, all[2].bytes[b as usize % 8] as u64]) }
}

struct Record { id: u8, pair: (i16, bool), table: [u32; 3], next: Option<u16>, spare: MaybeUninit<u8> }

pub fn filled_by_field(a: u64, b: u64, c: u64) -> u64 {
    let mut slots = [const { MaybeUninit::<Record>::uninit() }; 2];
    let p = slots[a as usize % 2].as_mut_ptr();
    let record = unsafe {
        (&raw mut (*p).pair.1).write(b > c);
        (&raw mut (*p).pair.0).write(b as i16);
        (&raw mut (*p).next).write((c as u16).checked_sub(9));
        (*p).id = (*p).pair.0 as u8;
        for i in 0..3 { (&raw mut (*p).table).cast::<u32>().add(i).write(c as u32 ^ i as u32) }
        p.read()
    };
    let copy = unsafe { MaybeUninit::new(record).assume_init() };
    let items: u64 = [(a, 1), (b, 2)].into_iter().map(|(x, y)| x % 9 * y).sum();
    mix([copy.id as u64, copy.pair.0 as u64, copy.pair.1 as u64, copy.table[b as usize % 3] as u64, copy.next.unwrap_or(3) as u64, items])
}

pub fn constants_of_core(a: u64, _: u64, _: u64) -> u64 {
    let c = char::from_u32(a as u32).unwrap_or(char::REPLACEMENT_CHARACTER).min(char::MAX);
    mix([c as u64, NonZeroU32::new(a as u32).unwrap_or(NonZeroU32::MIN).get() as u64, NonZeroI8::MIN.get() as u64, f32::MIN_EXP as u64])
}

pub fn c_strings(a: u64, _: u64, _: u64) -> u64 {
    let text = if a % 2 == 0 { c"%u\n" } else { c"other" };
    mix([text.to_bytes_with_nul()[a as usize % 5] as u64, text.count_bytes() as u64, unsafe { *text.as_ptr() } as u64])
}

trait Table { fn at(i: u64) -> u8; }
macro_rules! table { ($t:ty, $v:expr) => { impl Table for $t { fn at(i: u64) -> u8 { static ALL: [u8; 2] = $v; ALL[i as usize % 2] } } } }
table!(u8, [3, 1]);
table!(u16, [5, 9]);

pub fn statics_in_methods(a: u64, b: u64, _: u64) -> u64 { mix([u8::at(a) as u64, u16::at(b) as u64]) }

struct Log<'a>(&'a core::cell::Cell<u64>, u64);
impl Drop for Log<'_> { fn drop(&mut self) { self.0.set(mix([self.0.get(), self.1])) } }

impl Log<'_> {
    fn guarded(&self, n: u64) {
        struct Guard<'a, T: Copy + Into<u64>>(&'a core::cell::Cell<u64>, T);
        impl<T: Copy + Into<u64>> Drop for Guard<'_, T> { fn drop(&mut self) { self.0.set(self.0.get() ^ self.1.into()) } }
        let _guards = (Guard(self.0, n), Guard(self.0, 3u8));
    }
}

pub fn drops(a: u64, b: u64, c: u64) -> u64 {
    let log = core::cell::Cell::new(0);
    let mut items = [Log(&log, a), Log(&log, b), Log(&log, 5)].into_iter();
    if c % 2 == 0 { items.next().unwrap().guarded(c) }
    if c % 3 == 0 { items.next_back(); }
    drop(items);
    log.get()
}

pub fn only_variants(a: u64, _: u64, _: u64) -> u64 {
    #[derive(Clone, Copy)] enum Only { Value = -7 }
    #[inline(never)] fn number(only: Only) -> u64 { only as u64 }
    number(Only::Value) ^ a
}

#[derive(Clone, Copy)] struct Shape { rows: u64, pitch: u64, dims: [u64; 2], limit: Option<(u8, u8)> }

#[inline(never)] fn twice(mut f: impl FnMut(u64) -> u64) -> u64 { mix([f(0), f(1)]) }

#[inline(never)] fn moved<T: Copy + Into<u64>>(pair: (T, T), shape: &Shape) -> u64 {
    twice(move |i| mix([pair.1.into(), pair.0.into(), shape.rows, i]))
}

pub fn captured_fields(a: u64, b: u64, c: u64) -> u64 {
    let mut shape = Shape { rows: a, pitch: b, dims: [c, 7], limit: Some((1, a as u8)) };
    let by_reference = twice(|i| { shape.rows ^= shape.dims[i as usize]; shape.pitch ^ c });
    let by_value = twice(move |i| mix([c, shape.limit.unwrap().1 as u64, shape.pitch, shape.rows, i]));
    mix([by_reference, by_value, moved((a as u8, b as u8), &shape), moved((b as u32, c as u32), &shape)])
}
