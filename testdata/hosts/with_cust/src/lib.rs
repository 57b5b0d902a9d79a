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
