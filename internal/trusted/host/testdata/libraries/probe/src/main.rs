type Result = std::result::Result<(), Box<dyn std::error::Error>>;

fn with_cudarc() -> Result {
    use cudarc::driver::{CudaContext, DevicePtr, LaunchConfig, PushKernelArg};

    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let f = context.load_module(cudarc::nvrtc::Ptx::from_src(""))?.load_function("kernel")?;
    let config = LaunchConfig { grid_dim: (2, 3, 4), block_dim: (5, 6, 7), shared_mem_bytes: 8 };
    macro_rules! show {
        ($buffer:expr) => {{
            let buffer = &$buffer;
            show!(buffer, buffer.len(), config)
        }};
        ($buffer:expr, $number:expr, $config:expr) => {
            unsafe { stream.launch_builder(&f).arg($buffer).arg(&$number).launch($config) }?
        };
    }
    let mut data = stream.alloc_zeros::<f32>(10)?;
    show!(&data, data.num_bytes(), LaunchConfig::for_num_elems(1025));
    show!(unsafe { stream.alloc::<u16>(3) }?);
    show!(stream.clone_htod(&[1u8, 2, 3])?);
    show!(stream.clone_dtod(&data.slice(4..))?);
    show!(data.clone());
    show!(data.as_view());
    show!(data.slice(2..7).slice(1..=2));
    show!(data.slice(..=9));
    show!(data.slice_mut(3..).as_view());
    show!(data.split_at(4).1);
    show!(data.split_at_mut(4).0.as_view());
    show!(&data, data.try_slice(..11).is_some() as usize, config);
    show!(&data, data.try_slice(10..10).is_some() as usize, config);
    show!(&data, data.try_split_at(11).is_some() as usize, config);
    stream.memcpy_htod(&[0.0; 9], &mut data)?;
    let tail = data.slice(6..);
    show!(&tail.device_ptr(&stream).0, stream.clone_dtoh(&tail)?.len(), config);
    Ok(())
}

fn with_cust() -> Result {
    use cust::function::{BlockSize, GridSize};
    use cust::memory::DeviceBox;
    use cust::prelude::*;

    let (module, stream) = (Module::from_ptx("", &[])?, Stream::new(StreamFlags::DEFAULT, None)?);
    let (f, mut data) = (module.get_function("kernel")?, DeviceBuffer::<u16>::zeroed(10)?);
    data.copy_from(&[0; 10])?;
    let (part, uploaded, single) = (data.index(2..7), [1.0f64; 3].as_slice().as_dbuf()?, DeviceBox::new(&1u32)?);
    let (copied, raw) = (DeviceBuffer::from_slice(&data.as_host_vec()?)?, unsafe { DeviceBuffer::<u8>::uninitialized(7) }?);
    unsafe {
        launch!(f<<<2, 3, 4, stream>>>(data.as_device_ptr(), data.len()))?;
        launch!(f<<<(2, 3), (4, 5, 6), 0, stream>>>(part.as_device_ptr(), part.len()))?;
        launch!(module.kernel<<<GridSize::xy(7, 8), BlockSize::from(9), 0, stream>>>(uploaded.as_device_ptr(), uploaded.len()))?;
        launch!(f<<<1, 1, 0, stream>>>(single.as_device_ptr(), 1usize))?;
        launch!(f<<<1, 1, 0, stream>>>(copied.as_device_ptr(), copied.len()))?;
        launch!(f<<<1, 1, 0, stream>>>(raw.as_device_ptr().as_raw(), raw.len()))?;
    }
    Ok(())
}

fn main() -> Result {
    with_cudarc()?;
    with_cust()
}
