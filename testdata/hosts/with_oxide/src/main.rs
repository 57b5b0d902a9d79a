use cuda_core::{CudaStream, DeviceBuffer, DriverError, LaunchConfig};

// What `#[cuda_module]` makes of one kernel.
mod kernels {
    use super::*;

    //@ requires table.len() >= block_dim.x + first
    pub fn cuda_oxide_kernel_246e25db_copy_async_entry(table: &[f32], first: u32) {
        let _entry = table[cuda_device::threadIdx_x() as usize + first as usize];
    }

    //@ requires rows.len() >= 1
    pub fn cuda_oxide_kernel_246e25db_follow(rows: &[&f32]) {
        let _entry = *rows[0];
    }

    pub struct LoadedModule;

    impl LoadedModule {
        pub unsafe fn follow(&self, stream: &CudaStream, config: LaunchConfig, _: &DeviceBuffer<&f32>) -> Result<(), DriverError> {
            cuda_core::launch_kernel_on_stream(stream, config)
        }

        pub unsafe fn copy_async_entry(&self, stream: &CudaStream, config: LaunchConfig, _: &DeviceBuffer<f32>, _: u32) -> Result<(), DriverError> {
            cuda_core::launch_kernel_on_stream(stream, config)
        }
    }
}

fn main() {
    const N: usize = 256;
    let (stream, module) = (CudaStream, kernels::LoadedModule);
    let squares: Vec<f32> = (0..N).map(|i| (i * i) as f32).collect();
    println!("{:?}", &squares[..5]);
    let table = DeviceBuffer::from_host(&stream, &squares).expect("an upload");
    unsafe { module.copy_async_entry(&stream, LaunchConfig::for_num_elems(N as u32), &table, 0) }.unwrap(); // proved

    let mut pushed = Vec::new();
    for i in 0..300 {
        pushed.push(i as f32);
    }
    let table = DeviceBuffer::from_host(&stream, &pushed).unwrap();
    unsafe { module.copy_async_entry(&stream, LaunchConfig::for_num_elems(1), &table, 44) }.unwrap(); // proved

    let table = DeviceBuffer::from_host(&stream, &vec![1.0, 2.0, 3.0]).unwrap();
    unsafe { module.copy_async_entry(&stream, LaunchConfig::for_num_elems(3), &table, 0) }.unwrap(); // refuted

    let table = DeviceBuffer::<u32>::zeroed(&stream, N).unwrap().cast_elem();
    unsafe { module.copy_async_entry(&stream, LaunchConfig::for_num_elems(1), &table, 0) }.unwrap(); // proved

    let rows = DeviceBuffer::from_host(&stream, &vec![&squares[0]]).unwrap();
    unsafe { module.follow(&stream, LaunchConfig::for_num_elems(1), &rows) }.unwrap(); // unknown
}
