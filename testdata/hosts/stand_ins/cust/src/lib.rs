pub mod error {
    pub type CudaResult<T> = Result<T, std::fmt::Error>;
}

pub mod prelude {
    use crate::error::CudaResult;
    pub use crate::launch;

    pub struct Module(());
    pub struct Function(());
    pub struct Stream(());
    pub struct DeviceBuffer<T>(Vec<T>);
    pub struct DeviceSlice<T>(*mut T);
    pub struct DevicePointer<T>(*mut T);

    pub trait Size {}
    impl Size for u32 {}
    impl Size for (u32, u32) {}
    impl Size for (u32, u32, u32) {}

    impl Module {
        pub fn get_function<T: AsRef<str>>(&self, _: T) -> CudaResult<Function> { unimplemented!() }
    }

    impl Stream {
        pub unsafe fn launch<G: Size, B: Size>(&self, _: &Function, _: G, _: B, _: u32, _: &[*mut std::ffi::c_void]) -> CudaResult<()> { unimplemented!() }
    }

    impl<T> DeviceBuffer<T> {
        pub fn from_slice(_: &[T]) -> CudaResult<Self> { unimplemented!() }
        pub fn zeroed(_: usize) -> CudaResult<Self> { unimplemented!() }
    }

    impl<T> std::ops::Deref for DeviceBuffer<T> {
        type Target = DeviceSlice<T>;
        fn deref(&self) -> &DeviceSlice<T> { unimplemented!() }
    }

    impl<T> DeviceSlice<T> {
        pub fn len(&self) -> usize { unimplemented!() }
        pub fn as_device_ptr(&self) -> DevicePointer<T> { unimplemented!() }
    }
}

#[macro_export]
macro_rules! launch {
    ($f:ident <<<$grid:expr, $block:expr, $shared:expr, $stream:ident>>>($($arg:expr),*)) => {
        $stream.launch(&$f, $grid, $block, $shared, &[$(&$arg as *const _ as *mut ::std::ffi::c_void),*])
    };
}
