//! All-pairs forces in tiles of the block's own size, with a partial last tile.
//! expect: proved

#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

#[path = "../gpu.rs"]
mod gpu;

//@ requires dynamic_shared >= 16 * block_dim.x && forces.len() >= bodies.len()
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn nbody_tiles(bodies: &[[f32; 4]], forces: *mut f32) {
    let tile = gpu::dynamic_shared::<[f32; 4]>();
    let (t, threads) = (gpu::thread_idx_x() as usize, gpu::block_dim_x() as usize);
    let i = gpu::global_x() as usize;
    let own = bodies.get(i).copied().unwrap_or([0.0; 4]);
    let (mut force, mut first) = (0.0, 0);
    while first < bodies.len() {
        unsafe {
            if first + t < bodies.len() {
                *tile.add(t) = bodies[first + t];
            }
            gpu::sync_threads();
            for j in 0..threads.min(bodies.len() - first) {
                let other = *tile.add(j);
                let dx = other[0] - own[0];
                force += other[3] * dx * gpu::rsqrt(dx * dx + 1e-9);
            }
            gpu::sync_threads();
        }
        first += threads;
    }
    if i < bodies.len() {
        unsafe { *forces.add(i) = force };
    }
}
