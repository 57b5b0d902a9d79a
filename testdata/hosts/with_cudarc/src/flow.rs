use crate::*;

fn checked_by_its_callers(gpu: &Gpu, name: &str, data: &mut CudaSlice<f32>, n: usize) -> Result {
    let f = gpu.module.load_function(name)?;
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(covering(n)?) }?; // proved
    Ok(())
}

pub fn halves(gpu: &Gpu, data: &mut CudaSlice<f32>, whole: bool) -> Result {
    let n = if whole { data.len() } else { data.len() / 2 };
    checked_by_its_callers(gpu, "double", data, n)
}

fn also_called_by_pointer(gpu: &Gpu, data: &mut CudaSlice<f32>, n: usize) -> Result {
    let f = gpu.module.load_function("double")?;
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(covering(n)?) }?; // unknown
    Ok(())
}

pub fn leaks_a_function(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result<fn(&Gpu, &mut CudaSlice<f32>, usize) -> Result> {
    also_called_by_pointer(gpu, data, 0)?;
    Ok(also_called_by_pointer)
}

pub unsafe fn left_to_the_caller(gpu: &Gpu, data: &mut CudaSlice<f32>, n: usize) -> Result {
    let f = gpu.module.load_function("double")?;
    gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(covering(n)?)?; // unknown
    Ok(())
}

pub fn in_pieces(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result {
    let f = gpu.module.load_function("double")?;
    for start in (0..data.len()).step_by(4096) {
        let n = (data.len() - start).min(4096);
        let mut piece = data.slice_mut(start..start + n);
        unsafe { gpu.stream.launch_builder(&f).arg(&mut piece).arg(&n).launch(blocks(16)) }?; // proved
    }
    Ok(())
}

pub fn grows_in_a_loop(gpu: &Gpu, data: &mut CudaSlice<f32>, rounds: u32) -> Result {
    let (f, mut n) = (gpu.module.load_function("double")?, data.len());
    for _ in 0..rounds {
        unsafe { gpu.stream.launch_builder(&f).arg(&mut *data).arg(&n).launch(covering(n)?) }?; // refuted
        n += 1;
    }
    Ok(())
}

pub fn fails_late(gpu: &Gpu, rounds: usize) -> Result {
    let (f, mut data) = (gpu.module.load_function("double")?, gpu.stream.alloc_zeros::<f32>(100)?);
    for n in 0..rounds {
        unsafe { gpu.stream.launch_builder(&f).arg(&mut data).arg(&n).launch(blocks(1)) }?; // unknown
    }
    Ok(())
}

pub fn listed_sizes(gpu: &Gpu) -> Result {
    let f = gpu.module.load_function("double")?;
    for n in [64, 256, 512] {
        let mut data = gpu.stream.clone_htod(&vec![1.0f32; n])?;
        unsafe { gpu.stream.launch_builder(&f).arg(&mut data).arg(&n).launch(blocks(2)) }?; // proved
    }
    Ok(())
}

pub fn back_and_forth(gpu: &Gpu, values: &[f32], rounds: u32) -> Result {
    let (f, n) = (gpu.module.load_function("shift")?, values.len().checked_sub(1).ok_or("empty")?);
    let (mut from, mut to) = (gpu.stream.clone_htod(values)?, gpu.stream.clone_htod(values)?);
    for _ in 0..rounds {
        unsafe { gpu.stream.launch_builder(&f).arg(&from).arg(&mut to).arg(&n).launch(covering(n)?) }?; // proved
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}

pub fn closures(gpu: &Gpu, data: &CudaSlice<f32>) -> Result {
    let (f, n) = (gpu.module.load_function("double")?, data.len());
    let config = covering(n)?;
    let called = |n: usize| unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(config) }; // proved
    called(n)?;
    let given_away = |n: usize| unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(config) }.map(drop); // unknown
    given_away(n)?;
    Ok((0..9).try_for_each(given_away)?)
}

pub fn changed_by_a_closure(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result {
    let (f, mut n) = (gpu.module.load_function("double")?, 0usize);
    (0..9).for_each(|_| n += 1);
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(blocks(1)) }?; // unknown
    Ok(())
}

pub fn changed_through_a_pointer(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result {
    let (f, mut n) = (gpu.module.load_function("double")?, 1usize);
    let pointer = &raw mut n;
    n -= 1;
    unsafe { *pointer = 9 };
    unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(blocks(1)) }?; // unknown
    Ok(())
}

/// The copy panics unless the lengths agree, which cuq does not know.
pub fn checked_out_of_sight(gpu: &Gpu, values: &[f32], scratch: &mut [f32]) -> Result {
    scratch.copy_from_slice(values);
    let (f, mut data, n) = (gpu.module.load_function("double")?, gpu.stream.clone_htod(values)?, scratch.len());
    unsafe { gpu.stream.launch_builder(&f).arg(&mut data).arg(&n).launch(covering(n)?) }?; // unknown
    Ok(())
}

pub fn too_many_threads(gpu: &Gpu, a: &mut CudaSlice<f32>, b: &mut CudaSlice<f32>, threads: u32) -> Result {
    let (f, n) = (gpu.module.load_function("shift")?, b.len());
    assert!(a.len() > n && threads.is_power_of_two());
    let config = LaunchConfig { grid_dim: (n.div_ceil(threads as usize).try_into()?, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 };
    unsafe { gpu.stream.launch_builder(&f).arg(a).arg(b).arg(&n).launch(config) }?; // refuted
    Ok(())
}

fn through_a_closure(gpu: &Gpu, data: &CudaSlice<f32>, n: usize) -> Result {
    let f = gpu.module.load_function("double")?;
    let launch = || unsafe { gpu.stream.launch_builder(&f).arg(data).arg(&n).launch(blocks(1)) }; // refuted
    Ok(launch().map(drop)?)
}

pub fn careful_caller(gpu: &Gpu, data: &mut CudaSlice<f32>) -> Result {
    checked_by_its_callers(gpu, "double", data, 0)?;
    through_a_closure(gpu, data, 0)
}

pub fn careless_caller(gpu: &Gpu, data: &CudaSlice<f32>) -> Result {
    through_a_closure(gpu, data, 1)
}
