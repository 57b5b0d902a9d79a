use crate::*;

pub struct Plan {
    stream: Arc<CudaStream>,
    double: CudaFunction,
    data: CudaSlice<f32>,
    n: usize,
    used: usize,
}

impl Plan {
    pub fn new(gpu: &Gpu, n: usize) -> Result<Self> {
        covering(n)?;
        Ok(Plan { stream: gpu.stream.clone(), double: gpu.module.load_function("double")?, data: gpu.stream.alloc_zeros(n)?, n, used: 0 })
    }

    pub fn all(&mut self) -> Result {
        let config = LaunchConfig::for_num_elems(self.n as u32);
        unsafe { self.stream.launch_builder(&self.double).arg(&mut self.data).arg(&self.n).launch(config) }?; // proved
        Ok(self.stream.synchronize()?)
    }

    pub fn rounded_down(&self) -> Result {
        let config = blocks(self.n as u32 / BLOCK);
        unsafe { self.stream.launch_builder(&self.double).arg(&self.data).arg(&self.n).launch(config) }?; // refuted
        Ok(())
    }

    pub fn grow(&mut self) {
        self.used += 1;
    }

    pub fn used(&self) -> Result {
        unsafe { self.stream.launch_builder(&self.double).arg(&self.data).arg(&self.used).launch(covering(self.used)?) }?; // unknown
        Ok(())
    }
}

pub struct Swapped {
    data: CudaSlice<f32>,
}

impl Swapped {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Swapped { data: gpu.stream.alloc_zeros(8)? })
    }

    pub fn exchange(&mut self, other: &mut CudaSlice<f32>) {
        std::mem::swap(&mut self.data, other);
    }

    pub fn run(&self, gpu: &Gpu) -> Result {
        let f = gpu.module.load_function("double")?;
        unsafe { gpu.stream.launch_builder(&f).arg(&self.data).arg(&8usize).launch(blocks(1)) }?; // unknown
        Ok(())
    }
}

pub struct Open {
    pub data: CudaSlice<f32>,
    pub n: usize,
}

pub fn anyone_can_build_it(gpu: &Gpu, open: &Open) -> Result {
    let f = gpu.module.load_function("double")?;
    unsafe { gpu.stream.launch_builder(&f).arg(&open.data).arg(&open.n).launch(covering(open.n)?) }?; // refuted
    Ok(())
}

pub struct Pair {
    first: CudaSlice<f32>,
    second: CudaSlice<f32>,
    common: Arc<CudaSlice<f32>>,
}

impl Pair {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Pair { first: gpu.stream.alloc_zeros(9)?, second: gpu.stream.alloc_zeros(9)?, common: Arc::new(gpu.stream.alloc_zeros(9)?) })
    }

    pub fn first(&self) -> &CudaSlice<f32> {
        &self.first
    }

    pub fn within(&self, gpu: &Gpu) -> Result {
        let f = gpu.module.load_function("shift")?;
        unsafe { gpu.stream.launch_builder(&f).arg(&self.first).arg(&self.second).arg(&8usize).launch(blocks(1)) }?; // proved
        Ok(())
    }

    pub fn other_may_be_self(&self, gpu: &Gpu, other: &Pair, buffer: &CudaSlice<f32>) -> Result {
        let f = gpu.module.load_function("shift")?;
        unsafe { gpu.stream.launch_builder(&f).arg(&self.first).arg(&other.first).arg(&8usize).launch(blocks(1)) }?; // unknown
        assert!(buffer.len() >= 8);
        unsafe { gpu.stream.launch_builder(&f).arg(&self.first).arg(buffer).arg(&8usize).launch(blocks(1)) }?; // unknown
        Ok(())
    }

    pub fn other_may_be_a_clone(&mut self, gpu: &Gpu, other: &Pair) -> Result {
        let f = gpu.module.load_function("shift")?;
        unsafe { gpu.stream.launch_builder(&f).arg(&other.first).arg(&mut self.first).arg(&8usize).launch(blocks(1)) }?; // proved
        unsafe { gpu.stream.launch_builder(&f).arg(&*other.common).arg(&*self.common).arg(&8usize).launch(blocks(1)) }?; // unknown
        Ok(())
    }
}

pub fn fields_do_not_overlap(gpu: &Gpu, both: &(Open, Open)) -> Result {
    let f = gpu.module.load_function("shift")?;
    assert!(both.0.data.len() > 8 && both.1.data.len() > 8);
    unsafe { gpu.stream.launch_builder(&f).arg(&both.0.data).arg(&both.1.data).arg(&8usize).launch(blocks(1)) }?; // proved
    Ok(())
}

pub struct WithLength(pub CudaSlice<f32>, pub usize);

unsafe impl<'a> PushKernelArg<&'a WithLength> for cudarc::driver::LaunchArgs<'a> {
    fn arg(&mut self, both: &'a WithLength) -> &mut Self {
        self.arg(&both.0).arg(&both.1)
    }
}

pub fn passed_by_its_own_impl(gpu: &Gpu, data: &WithLength) -> Result {
    let f = gpu.module.load_function("double")?;
    assert!(data.1 <= data.0.len().min(256));
    unsafe { gpu.stream.launch_builder(&f).arg(data).launch(blocks(1)) }?; // proved
    Ok(())
}

// Each struct below can hold a number above eight, though none that `new` returns does.

fn eight(gpu: &Gpu) -> (CudaFunction, CudaSlice<f32>) {
    (gpu.module.load_function("double").unwrap(), gpu.stream.alloc_zeros(8).unwrap())
}

pub struct Limit<'a> {
    pub n: &'a mut usize,
}

pub struct Borrowing<'a> {
    limit: Limit<'a>,
}

impl<'a> Borrowing<'a> {
    pub fn new(limit: Limit<'a>) -> Self {
        assert!(*limit.n <= 8);
        Borrowing { limit }
    }

    pub fn set(&mut self, n: usize) {
        *self.limit.n = n;
    }

    pub fn run(&self, gpu: &Gpu) {
        let ((f, data), n) = (eight(gpu), *self.limit.n);
        unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&n).launch(blocks(1)) }.unwrap(); // unknown
    }
}

struct Doubling {
    n: usize,
}

impl Clone for Doubling {
    fn clone(&self) -> Self {
        Doubling { n: 2 * self.n }
    }
}

#[derive(Clone)]
pub struct Cloned {
    doubling: Doubling,
    kept: usize,
}

impl Cloned {
    pub fn new() -> Self {
        Cloned { doubling: Doubling { n: 8 }, kept: 8 }
    }

    pub fn run(&self, gpu: &Gpu) {
        let (f, data) = eight(gpu);
        unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&self.kept).launch(blocks(1)) }.unwrap(); // proved
        unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&self.doubling.n).launch(blocks(1)) }.unwrap(); // unknown
    }
}

pub struct Slot(pub Option<LeftBehind>);

pub struct LeftBehind {
    n: usize,
}

impl LeftBehind {
    pub fn new(slot: &mut Slot) -> Self {
        slot.0 = Some(LeftBehind { n: 9 });
        LeftBehind { n: 8 }
    }

    pub fn run(&self, gpu: &Gpu) {
        let (f, data) = eight(gpu);
        unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&self.n).launch(blocks(1)) }.unwrap(); // unknown
    }
}

pub struct Chain {
    pub next: Option<Arc<Chain>>,
    n: usize,
}

impl Chain {
    pub fn new() -> Self {
        Chain { next: Some(Arc::new(Chain { next: None, n: 9 })), n: 8 }
    }

    pub fn run(&self, gpu: &Gpu) {
        let (f, data) = eight(gpu);
        unsafe { gpu.stream.launch_builder(&f).arg(&data).arg(&self.n).launch(blocks(1)) }.unwrap(); // unknown
    }
}

pub struct Unwound<'a> {
    gpu: &'a Gpu,
    n: usize,
}

impl<'a> Unwound<'a> {
    pub fn new(gpu: &'a Gpu, n: usize) -> Self {
        let unchecked = Unwound { gpu, n };
        assert!(n <= 8);
        unchecked
    }
}

impl Drop for Unwound<'_> {
    fn drop(&mut self) {
        let (f, data) = eight(self.gpu);
        unsafe { self.gpu.stream.launch_builder(&f).arg(&data).arg(&self.n).launch(blocks(1)) }.unwrap(); // unknown
    }
}
