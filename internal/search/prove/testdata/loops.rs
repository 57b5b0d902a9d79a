//! Loops that end, and in `endless_*` some that may not.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
use core::arch::nvptx::*;

macro_rules! kernels {
    ($($(#[$m:meta])* fn $name:ident($($arg:ident: $ty:ty),*) $body:block)*) => {$(
        #[allow(improper_ctypes_definitions, unused_mut, unused_unsafe)]
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(out: &core::sync::atomic::AtomicU32, $(mut $arg: $ty),*) {
            let result = unsafe { $body };
            out.store(result as u32, core::sync::atomic::Ordering::Relaxed);
        }
    )*};
}

kernels! {
    fn counted(x: &[u32]) {
        let mut sum = 0;
        for i in 0..x.len() { sum ^= x[i] }
        sum
    }
    fn inclusive(low: i32, high: i32) {
        let mut sum = 0;
        for i in low..=high { sum ^= i }
        sum
    }
    fn backwards(x: &[u32]) {
        let mut sum = 0;
        for v in x.iter().rev() { sum = sum * 3 + v }
        sum
    }
    fn stepped(n: u32, step: usize) {
        let mut sum = 0;
        for i in (0..n).step_by(step) { sum ^= i }
        sum
    }
    fn zipped(x: &[u32], y: &[u32]) {
        x.iter().zip(y).enumerate().fold(0, |sum, (i, (a, b))| sum + a * b + i as u32)
    }
    fn chunked(x: &[u32], size: usize) {
        x.chunks(size).map(|chunk| chunk.iter().sum::<u32>()).fold(0, u32::max)
    }
    fn chained(x: &[u32], y: &[u32]) {
        let mut sum = 0;
        for v in x.iter().chain(y).filter(|v| **v > 3) { sum += v }
        sum
    }
    fn strided(x: &[u32]) {
        let (mut i, mut sum) = (_thread_idx_x() as usize, 0);
        while i < x.len() { sum += x[i]; i += _block_dim_x() as usize }
        sum
    }
    fn triangular(n: u32) {
        let mut sum = 0;
        for i in 0..n { for j in i..n { sum += i ^ j } }
        sum
    }
    fn halving(n: u64) {
        let mut count = 0;
        while n > 0 { n /= 2; count += 1 }
        count
    }
    fn doubling(n: u32) {
        let mut size = 1u64;
        while size < n as u64 { size *= 2 }
        size
    }
    //@ requires base >= 2
    fn digits(n: u64, base: u64) {
        let mut sum = 0;
        while n != 0 { sum += n % base; n /= base }
        sum
    }
    fn lowest_bits(mask: u64) {
        let mut count = 0;
        while mask != 0 { mask &= mask - 1; count += 1 }
        count
    }
    fn shifted_out(mask: u64) {
        let (mut bit, mut count) = (1u64, 0);
        while bit != 0 { count += (mask & bit != 0) as u32; bit <<= 1 }
        count
    }
    fn bisection(x: &[u32], key: u32) {
        let (mut low, mut high) = (0, x.len());
        while low < high {
            let middle = (low + high) / 2;
            if x[middle] < key { low = middle + 1 } else { high = middle }
        }
        low
    }
    fn closed_bisection(x: &[u32], key: u32) {
        let (mut low, mut high) = (0, x.len() as i64 - 1);
        while low <= high {
            let middle = low + (high - low) / 2;
            if x[middle as usize] < key { low = middle + 1 } else { high = middle - 1 }
        }
        low
    }
    fn library_search(x: &[u32], key: u32) {
        x.partition_point(|v| *v < key)
    }
    fn euclid(a: u64, b: u64) {
        while b != 0 { (a, b) = (b, a % b) }
        a
    }
    fn signed_euclid(a: i32, b: i32) {
        while b != 0 { (a, b) = (b, a % b) }
        a
    }
    fn subtractions(a: u32, b: u32) {
        while a != b && a > 0 && b > 0 { if a > b { a -= b } else { b -= a } }
        a
    }
    fn swaps(a: u32, b: u32) {
        while a > 0 && b > 0 { if a > b { (a, b) = (b, a) } b -= a }
        a
    }
    fn root(n: u32) {
        let (mut x, mut y) = (n as u64, (n as u64 + 1) / 2);
        while y < x { x = y; y = (x + n as u64 / x) / 2 }
        x
    }
    fn merge(x: &[u32], y: &[u32]) {
        let (mut i, mut j) = (0, 0);
        while i < x.len() && j < y.len() { if x[i] < y[j] { i += 1 } else { j += 1 } }
        i
    }
    fn odometer(rows: u32, columns: u32) {
        let (mut row, mut column, mut sum) = (0, 0, 0);
        while row < rows {
            sum += row ^ column;
            if column < columns { column += 1 } else { row += 1; column = 0 }
        }
        sum
    }
    fn sift(heap: &[u32]) {
        let mut i = 0;
        while 2 * i + 2 < heap.len() { i = if heap[2 * i + 1] < heap[2 * i + 2] { 2 * i + 1 } else { 2 * i + 2 } }
        i
    }
    fn fenwick(tree: &[u32], i: usize) {
        let mut sum = 0;
        while i > 0 { sum += tree[i]; i -= i & i.wrapping_neg() }
        sum
    }
    fn probe(table: &[u32], key: u32) {
        let home = key as usize % table.len();
        let mut slot = home;
        while table[slot] != key {
            slot = (slot + 1) % table.len();
            if slot == home { break }
        }
        slot
    }
    fn masked_probe(table: &[u32; 1024], key: u32) {
        let home = key as usize & 1023;
        let mut slot = home;
        while table[slot] != key {
            slot = (slot + 1) & 1023;
            if slot == home { break }
        }
        slot
    }
    fn ring(head: u32, tail: u32) {
        let mut sum = 0;
        while head != tail { sum += head; head = head.wrapping_add(1) }
        sum
    }
    //@ requires capacity.is_power_of_two()
    fn hashed_probe(table: &[u32], capacity: u32, key: u32) {
        let home = key.wrapping_mul(0x9e37_79b1) & (capacity - 1);
        let mut slot = home;
        while table[slot as usize] != key {
            slot = (slot + 1) & (capacity - 1);
            if slot == home { break }
        }
        slot
    }
    //@ requires head < capacity && tail < capacity
    fn queue(head: u32, tail: u32, capacity: u32) {
        while head != tail { head = (head + 1) % capacity }
        head
    }
    //@ requires forall i in 0..next.len(): next[i] == -1 || next[i] > i
    fn list(next: &[i32], i: i32) {
        while i >= 0 { i = next[i as usize] }
        i
    }
    fn flagged(n: u32) {
        let (mut done, mut i) = (false, 0);
        while !done { i += 1; done = i >= n }
        i
    }
    fn line(x: i32, end: i32) {
        let step = if x < end { 1 } else { -1 };
        while x != end { x += step }
        x
    }

    fn endless_stride(n: u32, step: u32) {
        let mut i = 0;
        while i < n { i += step }
        i
    }
    fn endless_inclusive(n: u8) {
        let mut i = 0;
        while i <= n { i += 1 }
        i
    }
    fn endless_doubling(n: u32) {
        let mut size = 1;
        while size < n { size *= 2 }
        size
    }
    fn endless_bisection(x: &[u32], key: u32) {
        let (mut low, mut high) = (0, x.len());
        while low < high {
            let middle = (low + high) / 2;
            if x[middle] < key { low = middle } else { high = middle }
        }
        low
    }
    fn endless_inside(n: u32) {
        let mut sum = 0;
        for i in 0..n { while sum != i { sum += 2 } }
        sum
    }
}
