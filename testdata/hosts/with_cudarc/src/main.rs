//! A cast of a buffer and a graph each cost proofs in their whole crate, so they have one of their own.
use cudarc::driver::{sys::CUstreamCaptureMode, CudaSlice, LaunchConfig, PushKernelArg};
use with_cudarc::{Gpu, Result};

fn misaligned(gpu: &Gpu, bytes: &CudaSlice<u8>) -> Result {
    let (f, data) = (gpu.module.load_function("double")?, unsafe { bytes.slice(1..).transmute::<f32>(8) }.unwrap());
    let n = data.len().min(8);
    unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&n).launch(LaunchConfig::for_num_elems(8)) }?; // unknown
    Ok(())
}

fn replayed(gpu: &Gpu, mode: CUstreamCaptureMode) -> Result {
    let (f, mut total) = (gpu.module.load_function("count")?, gpu.stream.alloc_zeros::<u32>(1)?);
    gpu.stream.begin_capture(mode)?;
    unsafe { gpu.stream.launch_builder(&f).arg(&mut total).launch(LaunchConfig::for_num_elems(8)) }?; // unknown
    Ok(())
}

trait Shape {
    fn size() -> usize {
        8
    }
}

struct Tile;

impl Shape for Tile {}

fn named_like_a_struct<Tile: Shape>(gpu: &Gpu) -> Result {
    let (f, data, n) = (gpu.module.load_function("double")?, gpu.stream.alloc_zeros::<f32>(8)?, Tile::size());
    unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&n).launch(LaunchConfig::for_num_elems(8)) }?; // unknown
    Ok(())
}

fn main() {}
