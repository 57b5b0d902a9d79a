use cust::error::CudaResult;
use cust::prelude::*;

pub fn uploaded(module: &Module, stream: &Stream, values: &[f32]) -> CudaResult<()> {
    assert!(values.len() <= 1 << 30);
    let (f, data) = (module.get_function("double")?, DeviceBuffer::from_slice(values)?);
    let blocks = (data.len() as u32 + 127) / 128;
    unsafe { launch!(f<<<blocks, 128, 0, stream>>>(data.as_device_ptr(), data.len())) } // proved
}

pub fn grid_and_block_swapped(module: &Module, stream: &Stream, n: u16) -> CudaResult<()> {
    let (f, data) = (module.get_function("double")?, DeviceBuffer::<f32>::zeroed(n.into())?);
    unsafe { launch!(f<<<(1, n as u32), (1, 1, 1), 0, stream>>>(data.as_device_ptr(), data.len())) } // refuted
}

pub fn freed(module: &Module, stream: &Stream) -> CudaResult<()> {
    let f = module.get_function("double")?;
    let address = DeviceBuffer::<f32>::zeroed(32)?.as_device_ptr();
    unsafe { launch!(f<<<1, 32, 0, stream>>>(address, 32usize)) } // unknown
}

pub fn freed_by_its_last_owner(module: &Module, stream: &Stream) -> CudaResult<()> {
    let (f, data) = (module.get_function("double")?, std::sync::Arc::new(DeviceBuffer::<f32>::zeroed(32)?));
    let address = data.as_device_ptr();
    unsafe { launch!(f<<<1, 32, 0, stream>>>(address, 32usize)) }?; // proved
    drop(data);
    unsafe { launch!(f<<<1, 32, 0, stream>>>(address, 32usize)) } // unknown
}

/// A slice is `Copy`, so `from` can be a part of `to`.
pub fn slices(module: &Module, stream: &Stream, from: &DeviceSlice<f32>, to: &mut DeviceBuffer<f32>) -> CudaResult<()> {
    assert!(from.len() > 8 && to.len() > 8);
    let (f, fresh) = (module.get_function("shift")?, DeviceBuffer::<f32>::zeroed(8)?);
    unsafe { launch!(f<<<1, 32, 0, stream>>>(from.as_device_ptr(), fresh.as_device_ptr(), 8usize)) }?; // proved
    unsafe { launch!(f<<<1, 32, 0, stream>>>(from.as_device_ptr(), to.as_device_ptr(), 8usize)) } // unknown
}
