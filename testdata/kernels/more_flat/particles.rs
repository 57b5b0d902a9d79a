//! An array of structs, updated in place through a method.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

#[derive(Clone, Copy)]
pub struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    alive: u32,
}

impl Particle {
    fn advance(&mut self, dt: f32) {
        for (p, v) in self.position.iter_mut().zip(self.velocity) {
            *p += v * dt;
        }
    }
}

//@ requires all.len() >= n
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn particles(all: *mut Particle, n: usize, dt: f32) {
    let mut i = gpu::global_x() as usize;
    loop {
        if i >= n {
            break;
        }
        let particle = unsafe { &mut *all.add(i) };
        if particle.alive != 0 {
            particle.advance(dt);
        }
        i += gpu::grid_threads_x() as usize;
    }
}
