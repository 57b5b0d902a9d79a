use crate::*;

pub fn bytes_for_elements(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result {
    let (f, n) = (gpu.module.load_function("double")?, data.num_bytes());
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(covering(n)?) }?; // refuted
    Ok(())
}

pub fn mismatches(gpu: &Gpu, data: &mut CudaSlice<f32>, words: &mut CudaSlice<u32>) -> Result {
    let f = gpu.module.load_function("double")?;
    unsafe { gpu.stream.launch_builder(&f).arg(&mut *data).launch(blocks(1)) }?; // refuted
    unsafe { gpu.stream.launch_builder(&f).arg(&mut *data).arg(&0u32).launch(blocks(1)) }?; // refuted
    unsafe { gpu.stream.launch_builder(&f).arg(&0usize).arg(data).launch(blocks(1)) }?; // refuted
    unsafe { gpu.stream.launch_builder(&f).arg(words).arg(&0usize).launch(blocks(1)) }?; // refuted
    Ok(())
}

pub fn refused_by_the_driver(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result {
    let (f, n) = (gpu.module.load_function("double")?, data.len() + 1);
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(blocks(0)) }?; // proved
    Ok(())
}

pub fn inputs_may_be_the_same(gpu: &Gpu, a: &CudaSlice<f32>, b: &CudaSlice<f32>) -> Result {
    let n = a.len().min(b.len());
    let (f, config, mut out) = (gpu.module.load_function("add")?, covering(n)?, gpu.stream.alloc_zeros::<f32>(n)?);
    unsafe { gpu.stream.launch_builder(&f).arg(a).arg(b).arg(&mut out).arg(&(n as u32)).launch(config) }?; // proved
    Ok(())
}

pub fn views(gpu: &Gpu, data: &mut CudaSlice<f32>, n: usize) -> Result {
    let (f, config) = (gpu.module.load_function("shift")?, covering(n)?);
    let (from, to) = (data.slice(..=n), data.slice(n + 1..2 * n + 1));
    unsafe { gpu.stream.launch_builder(&f).arg(&from).arg(&to).arg(&n).launch(config) }?; // proved
    let to = data.slice(..n);
    unsafe { gpu.stream.launch_builder(&f).arg(&from).arg(&to).arg(&n).launch(config) }?; // refuted
    let (mut to, mut from) = data.split_at_mut(n);
    unsafe { gpu.stream.launch_builder(&f).arg(&mut from).arg(&mut to).arg(&n).launch(config) }?; // proved
    Ok(())
}

pub fn zeroed_once(gpu: &Gpu) -> Result {
    let (f, mut total) = (gpu.module.load_function("count")?, gpu.stream.alloc_zeros::<u32>(1)?);
    let square = LaunchConfig { block_dim: (16, 16, 1), ..blocks(1) };
    unsafe { gpu.stream.launch_builder(&f).arg(&mut total).launch(square) }?; // proved
    unsafe { gpu.stream.launch_builder(&f).arg(&mut total).launch(square) }?; // unknown
    Ok(())
}

#[repr(C)]
struct Extent {
    rows: u32,
    cols: u32,
}
unsafe impl DeviceRepr for Extent {}

#[repr(C)]
pub struct Point {
    x: f32,
    y: f32,
}

pub fn records(gpu: &Gpu, points: &mut CudaSlice<Point>, floats: &mut CudaSlice<f32>, rows: u32, cols: u32) -> Result {
    let (f, extent) = (gpu.module.load_function("clear")?, Extent { rows, cols });
    assert!(points.len() == floats.len() && points.len() == rows as usize * cols as usize);
    unsafe { gpu.stream.launch_builder(&f).arg(points).arg(&extent).arg(&0.5f32).launch(blocks(8)) }?; // proved
    unsafe { gpu.stream.launch_builder(&f).arg(floats).arg(&extent).arg(&0.5f32).launch(blocks(8)) }?; // refuted
    Ok(())
}

pub fn copied_into(gpu: &Gpu, values: &[f32], data: &mut CudaSlice<f32>) -> Result {
    gpu.stream.memcpy_htod(values, data)?;
    let (f, n) = (gpu.module.load_function("double")?, values.len());
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(covering(n)?) }?; // proved
    Ok(())
}

/// The size in bytes can wrap.
pub fn any_length(gpu: &Gpu, n: usize) -> Result {
    let (f, mut to) = (gpu.module.load_function("shift")?, gpu.stream.alloc_zeros::<f32>(n)?);
    let from = gpu.stream.alloc_zeros::<f32>(n.saturating_add(1))?;
    unsafe { gpu.stream.launch_builder(&f).arg(&from).arg(&mut to).arg(&n).launch(blocks(1)) }?; // unknown
    Ok(())
}

pub fn all_at_once(gpu: &Gpu, count: u32) -> Result {
    let (f, total) = (gpu.module.load_function("together")?, gpu.stream.alloc_zeros::<u32>(1)?);
    assert!(count <= 1 << 20);
    unsafe { gpu.stream.launch_builder(&f).arg(&total).launch_cooperative(blocks(count)) }?; // proved
    unsafe { gpu.stream.launch_builder(&f).arg(&total).launch(blocks(1)) }?; // proved
    unsafe { gpu.stream.launch_builder(&f).arg(&total).launch(blocks(2)) }?; // unknown
    unsafe { gpu.stream.launch_builder(&f).arg(&total).launch(blocks(count)) }?; // refuted
    Ok(())
}
