//! An acquire load of a flag, a plain store, and a release store of the flag. That is no lock: two
//! threads can both load the flag before either stores it. So it is proved for a launch of one
//! thread, and the plain stores race in any larger one.

#![no_std]

use core::sync::atomic::{AtomicU32, Ordering};

//@ requires data.len() >= 1
//@ requires grid_dim.x * block_dim.x == 1
pub unsafe fn publish_one_thread(flag: &AtomicU32, data: *mut u32) {
    unsafe { publish(flag, data) }
}

//@ requires data.len() >= 1
pub unsafe fn publish(flag: &AtomicU32, data: *mut u32) {
    let seen = flag.load(Ordering::Acquire);
    unsafe { *data = seen };
    flag.store(1, Ordering::Release);
}
