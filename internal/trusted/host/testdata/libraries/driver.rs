//! A stand-in for libcuda. It prints each launch, whose arguments are a pointer and a usize.
#![allow(non_snake_case)]

use std::sync::Mutex;

macro_rules! succeed {
    ($($name:ident)*) => { $(#[no_mangle] extern "C" fn $name() -> u32 { 0 })* };
}

succeed! {
    cuInit cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 cuCtxGetCurrent cuCtxSetCurrent cuModuleLoadData
    cuModuleLoadDataEx cuModuleGetFunction cuModuleUnload cuMemFree_v2 cuMemsetD8_v2 cuMemsetD8Async cuMemcpyHtoD_v2
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoH_v2 cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2 cuStreamCreateWithPriority cuStreamDestroy_v2
    cuStreamSynchronize cuStreamWaitEvent cuEventCreate cuEventRecord cuEventDestroy_v2
}

#[no_mangle]
extern "C" fn cuDeviceGet(device: &mut i32) -> u32 {
    *device = 0;
    0
}

#[no_mangle]
extern "C" fn cuDeviceGetAttribute(value: &mut i32) -> u32 {
    *value = 0;
    0
}

/// Allocation i starts at (i + 1) << 32.
static SIZES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

#[no_mangle]
extern "C" fn cuMemAlloc_v2(address: &mut usize, bytes: usize) -> u32 {
    let mut sizes = SIZES.lock().unwrap();
    sizes.push(bytes);
    *address = sizes.len() << 32;
    0
}

#[no_mangle]
extern "C" fn cuLaunchKernel(_: usize, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, _: usize, args: &[&usize; 2]) -> u32 {
    let bytes = SIZES.lock().unwrap()[(args[0] >> 32) - 1];
    println!("[{bx} {by} {bz} {gx} {gy} {gz} {shared}] byte {} of {bytes}, {}", *args[0] as u32, args[1]);
    0
}
