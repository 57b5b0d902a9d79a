use std::sync::Arc;

use cudarc::driver::{CudaFunction, CudaModule, CudaSlice, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg};

pub mod arguments;
pub mod flow;
pub mod structs;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Gpu {
    pub stream: Arc<CudaStream>,
    pub module: Arc<CudaModule>,
}

const BLOCK: u32 = 256;

fn blocks(count: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (count, 1, 1), block_dim: (BLOCK, 1, 1), shared_mem_bytes: 0 }
}

fn covering(n: usize) -> Result<LaunchConfig> {
    let n = u32::try_from(n).ok().filter(|&n| n <= 1 << 30).ok_or("too many elements")?;
    Ok(blocks(n.div_ceil(BLOCK)))
}

#[cfg(test)]
fn in_no_build(builder: &mut cudarc::driver::LaunchArgs) {
    unsafe { builder.launch(blocks(1)) }.unwrap(); // unknown
}
