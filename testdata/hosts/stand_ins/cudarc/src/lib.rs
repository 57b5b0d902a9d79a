pub mod driver {
    use std::{marker::PhantomData, ops::RangeBounds, sync::Arc};

    pub use std::fmt::Error as DriverError;
    type Result<T> = std::result::Result<T, DriverError>;

    pub unsafe trait DeviceRepr {}
    unsafe impl DeviceRepr for u32 {}
    unsafe impl DeviceRepr for i32 {}
    unsafe impl DeviceRepr for usize {}
    unsafe impl DeviceRepr for f32 {}

    pub mod sys {
        pub struct CUstreamCaptureMode;
    }

    pub struct CudaModule(());
    pub struct CudaFunction(());
    pub struct CudaStream(());
    pub struct CudaSlice<T>(Vec<T>);
    pub struct CudaView<'a, T>(PhantomData<&'a T>);
    pub struct CudaViewMut<'a, T>(PhantomData<&'a mut T>);
    pub struct LaunchArgs<'a>(Vec<&'a ()>);

    #[derive(Clone, Copy)]
    pub struct LaunchConfig {
        pub grid_dim: (u32, u32, u32),
        pub block_dim: (u32, u32, u32),
        pub shared_mem_bytes: u32,
    }

    impl LaunchConfig {
        pub fn for_num_elems(_: u32) -> Self { unimplemented!() }
    }

    impl CudaModule {
        pub fn load_function(self: &Arc<Self>, _: &str) -> Result<CudaFunction> { unimplemented!() }
    }

    impl CudaStream {
        pub fn alloc_zeros<T>(self: &Arc<Self>, _: usize) -> Result<CudaSlice<T>> { unimplemented!() }
        pub fn clone_htod<T, S: AsRef<[T]> + ?Sized>(self: &Arc<Self>, _: &S) -> Result<CudaSlice<T>> { unimplemented!() }
        pub fn memcpy_htod<T, S: AsRef<[T]> + ?Sized>(self: &Arc<Self>, _: &S, _: &mut CudaSlice<T>) -> Result<()> { unimplemented!() }
        pub fn begin_capture(&self, _: sys::CUstreamCaptureMode) -> Result<()> { unimplemented!() }
        pub fn synchronize(&self) -> Result<()> { unimplemented!() }
        pub fn launch_builder<'a>(&'a self, _: &'a CudaFunction) -> LaunchArgs<'a> { unimplemented!() }
    }

    impl<T> CudaSlice<T> {
        pub fn len(&self) -> usize { unimplemented!() }
        pub fn num_bytes(&self) -> usize { unimplemented!() }
        pub fn slice(&self, _: impl RangeBounds<usize>) -> CudaView<'_, T> { unimplemented!() }
        pub fn slice_mut(&mut self, _: impl RangeBounds<usize>) -> CudaViewMut<'_, T> { unimplemented!() }
        pub fn split_at_mut(&mut self, _: usize) -> (CudaViewMut<'_, T>, CudaViewMut<'_, T>) { unimplemented!() }
    }

    impl<'a, T> CudaView<'a, T> {
        pub fn len(&self) -> usize { unimplemented!() }
        pub unsafe fn transmute<S>(&self, _: usize) -> Option<CudaView<'a, S>> { unimplemented!() }
    }

    pub unsafe trait PushKernelArg<T> {
        fn arg(&mut self, _: T) -> &mut Self { self }
    }
    unsafe impl<'a, T: DeviceRepr> PushKernelArg<&'a T> for LaunchArgs<'a> {}
    unsafe impl<'a, T> PushKernelArg<&'a CudaSlice<T>> for LaunchArgs<'a> {}
    unsafe impl<'a, T> PushKernelArg<&'a mut CudaSlice<T>> for LaunchArgs<'a> {}
    unsafe impl<'a, T> PushKernelArg<&'a CudaView<'_, T>> for LaunchArgs<'a> {}
    unsafe impl<'a, T> PushKernelArg<&'a mut CudaViewMut<'_, T>> for LaunchArgs<'a> {}

    impl LaunchArgs<'_> {
        pub unsafe fn launch_cooperative(&mut self, _: LaunchConfig) -> Result<Option<()>> { unimplemented!() }
        pub unsafe fn launch(&mut self, _: LaunchConfig) -> Result<Option<()>> { unimplemented!() }
    }
}
