pub use std::fmt::Error as DriverError;

pub struct CudaStream;
pub struct DeviceBuffer<T>(Vec<T>);

pub struct LaunchConfig {
    pub grid_dim: (u32, u32, u32),
    pub block_dim: (u32, u32, u32),
    pub shared_mem_bytes: u32,
}

impl LaunchConfig {
    pub fn for_num_elems(_: u32) -> Self { unimplemented!() }
}

impl<T> DeviceBuffer<T> {
    pub fn from_host(_: &CudaStream, _: &[T]) -> Result<Self, DriverError> { unimplemented!() }
    pub fn cast_elem<A>(self) -> DeviceBuffer<A> { unimplemented!() }
    pub fn zeroed(_: &CudaStream, _: usize) -> Result<Self, DriverError> { unimplemented!() }
}

pub unsafe fn launch_kernel_on_stream(_: &CudaStream, _: LaunchConfig) -> Result<(), DriverError> { unimplemented!() }
