// exchange-1.85.mir comes from `rustc -O -Ztrim-diagnostic-paths=no --edition=2021 --crate-type=lib --emit=mir`. That release puts orderings in an intrinsic's name.
#![feature(core_intrinsics)]

pub unsafe fn exchange(cell: *mut u32) {
    std::intrinsics::atomic_cxchg_release_acquire(cell, 0, 1);
}
