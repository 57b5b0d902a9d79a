//! Launches the `saxpy` of `examples/demo` with cudarc, behind its guard: `cargo run -- demo.ptx`.

mod guard {
    include!(concat!(env!("OUT_DIR"), "/guard.rs"));
}

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

fn buffer<T>(stream: &CudaStream, slice: &impl DevicePtr<T>) -> guard::Buffer {
    guard::Buffer { address: slice.device_ptr(stream).0, bytes: slice.num_bytes() as u64 }
}

fn launch(config: LaunchConfig) -> guard::Launch {
    guard::Launch { grid: config.grid_dim, block: config.block_dim, dynamic_shared: config.shared_mem_bytes }
}

fn saxpy(stream: &CudaStream, kernel: &CudaFunction, a: f32, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>, n: usize) -> Result<(), Box<dyn Error>> {
    let config: LaunchConfig = LaunchConfig::for_num_elems(u32::try_from(n)?);
    guard::saxpy(&launch(config), a, buffer(stream, x), buffer(stream, y), n)?;
    // SAFETY: cuq proves the kernel for every launch that its guard accepts.
    unsafe { stream.launch_builder(kernel).arg(&a).arg(x).arg(y).arg(&n).launch(config) }?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let ptx: String = std::env::args().nth(1).ok_or("give the path of the kernels' PTX")?;
    let context: Arc<CudaContext> = CudaContext::new(0)?;
    let stream: Arc<CudaStream> = context.default_stream();
    let kernel: CudaFunction = context.load_module(Ptx::from_file(ptx))?.load_function("saxpy")?;
    let x: CudaSlice<f32> = stream.clone_htod(&[1.0, 2.0, 3.0])?;
    let mut y: CudaSlice<f32> = stream.clone_htod(&[10.0, 20.0, 30.0])?;

    saxpy(&stream, &kernel, 2.0, &x, &mut y, x.len())?;
    println!("{:?}", stream.clone_dtoh(&y)?);

    // A size in bytes is no count of elements. The guard stops this launch.
    if let Err(violation) = saxpy(&stream, &kernel, 2.0, &x, &mut y, x.num_bytes()) {
        println!("{violation}");
    }
    Ok(())
}
