// The dumps beside this file come from `rustc --edition=2021 --crate-type=lib --emit=mir`, under the versions in their names.
use std::sync::atomic::{AtomicU32, Ordering};

pub unsafe fn tally(x: &[u32], weights: *const u32, total: *const AtomicU32) {
    for i in 0..x.len() {
        (*total).fetch_add(x[i] ^ *weights.add(i), Ordering::Release);
    }
}
