//! `y = a * x + y` as a plain sequential loop. Every thread that runs it writes all of `y`, so it
//! is proved for a launch of one thread, and races in any larger one.

#![no_std]

//@ requires x.len() >= n && y.len() >= n
//@ requires grid_dim.x * block_dim.x == 1
pub unsafe fn saxpy_one_thread(a: f32, x: *const f32, y: *mut f32, n: i32) {
    unsafe { saxpy(a, x, y, n) }
}

//@ requires x.len() >= n && y.len() >= n
pub unsafe fn saxpy(a: f32, x: *const f32, y: *mut f32, n: i32) {
    let mut i = 0;
    while i < n {
        unsafe { *y.add(i as usize) = a * *x.add(i as usize) + *y.add(i as usize) };
        i += 1;
    }
}
