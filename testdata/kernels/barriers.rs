//! Thin wrappers over the inline PTX of barriers that count. Bulk copies need `sm_90` and PTX ISA 8.0.

// Each kernel uses only a few of these.
#![allow(dead_code)]

use core::arch::asm;

#[inline(always)]
pub unsafe fn bar_sync(id: u32, threads: u32) {
    unsafe { asm!("bar.sync {}, {};", in(reg32) id, in(reg32) threads, options(nostack)) }
}

#[inline(always)]
pub unsafe fn bar_arrive(id: u32, threads: u32) {
    unsafe { asm!("bar.arrive {}, {};", in(reg32) id, in(reg32) threads, options(nostack)) }
}

#[inline(always)]
pub unsafe fn init(bar: *mut u64, count: u32) {
    unsafe { asm!("mbarrier.init.b64 [{}], {};", in(reg64) bar, in(reg32) count, options(nostack)) }
}

#[inline(always)]
pub unsafe fn inval(bar: *mut u64) {
    unsafe { asm!("mbarrier.inval.b64 [{}];", in(reg64) bar, options(nostack)) }
}

/// Returns a token for the phase.
#[inline(always)]
pub unsafe fn arrive(bar: *mut u64) -> u64 {
    let token;
    unsafe { asm!("mbarrier.arrive.b64 {}, [{}];", out(reg64) token, in(reg64) bar, options(nostack)) }
    token
}

#[inline(always)]
pub unsafe fn arrive_expect(bar: *mut u64, bytes: u32) {
    unsafe { asm!("mbarrier.arrive.expect_tx.b64 _, [{}], {};", in(reg64) bar, in(reg32) bytes, options(nostack)) }
}

#[inline(always)]
pub unsafe fn wait_token(bar: *mut u64, token: u64) {
    let mut done = 0u32;
    while done == 0 {
        unsafe {
            asm!("{{ .reg .pred p; mbarrier.test_wait.b64 p, [{1}], {2}; selp.u32 {0}, 1, 0, p; }}",
                out(reg32) done, in(reg64) bar, in(reg64) token, options(nostack))
        }
    }
}

#[inline(always)]
pub unsafe fn wait(bar: *mut u64, parity: u32) {
    let mut done = 0u32;
    while done == 0 {
        unsafe {
            asm!("{{ .reg .pred p; mbarrier.try_wait.parity.b64 p, [{1}], {2}; selp.u32 {0}, 1, 0, p; }}",
                out(reg32) done, in(reg64) bar, in(reg32) parity, options(nostack))
        }
    }
}

/// True in one lane of the warp.
#[inline(always)]
pub unsafe fn elect() -> bool {
    let elected: u32;
    unsafe { asm!("{{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 {}, 1, 0, p; }}", out(reg32) elected, options(nostack)) }
    elected != 0
}

#[inline(always)]
pub fn fence_proxy() {
    unsafe { asm!("fence.proxy.async;", options(nostack)) }
}

#[inline(always)]
pub unsafe fn bulk_load<T>(dst: *mut T, src: *const T, bytes: u32, bar: *mut u64) {
    unsafe {
        asm!("{{ .reg .u64 s, g, m; cvta.to.shared.u64 s, {0}; cvta.to.global.u64 g, {1}; cvta.to.shared.u64 m, {3};",
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [g], {2}, [m]; }}",
            in(reg64) dst, in(reg64) src, in(reg32) bytes, in(reg64) bar, options(nostack))
    }
}
