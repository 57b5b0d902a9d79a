//! Places for a `.shared` array. The kernels run as those of identity.rs do.
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]
#[path = "../../../../../testdata/kernels/gpu.rs"]
mod gpu;
use gpu::*;

fn t() -> usize { thread_idx_x() as usize }

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn loop_that_is_unrolled(out: *mut u32) {
    for pass in 0..2 {
        let tile = shared!(u32; 64); // unsupported: copies into several
        if pass == 0 { *tile.add(t()) = 1 } else { *out.add(t()) = *tile.add(63 - t()) }
        sync_threads();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn loop_that_stays(out: *mut u32, n: usize) {
    for pass in 0..n {
        let (first, second) = (shared!(u32; 64), shared!(u32; 64));
        (*first.add(t()), *second.add(t())) = (pass as u32, 1);
        sync_threads();
        *out.add(t()) += *first.add(63 - t()) + *second;
        sync_threads();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn between_two_tests_of_one_condition(out: *mut u32) {
    let leads = t() == 0;
    if leads { out.write_volatile(1) }
    let cell = shared!(u32; 1);
    if leads { cell.write_volatile(2) }
    sync_threads();
    *out.add(t()) = *cell;
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn arms_that_are_merged(out: *mut u32) {
    if t() < 32 {
        shared!(u32; 32).add(t()).write_volatile(1); // unsupported: merges with another
    } else {
        *out.add(t()) = *shared!(u32; 32).add(t() - 32);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn arms_with_different_arrays() {
    if t() < 16 { *shared!(u32; 16).add(t()) = 1 } else { *shared!(u32; 64).add(t()) = 2 }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn arms_after_a_loop(out: *mut u32, n: usize) {
    for i in 0..n { out.add(i).read_volatile(); }
    if t() < 32 { *shared!(u32; 64).add(t()) = 1 } else { *shared!(u32; 64).add(t()) = 2 } // unsupported: may copy, or merge
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn function_that_stays_a_call() {
    #[inline(never)]
    fn tile() -> *mut u32 { shared!(u32; 64) }
    for _ in 0..2 { *tile().add(t()) = 1 }
}
