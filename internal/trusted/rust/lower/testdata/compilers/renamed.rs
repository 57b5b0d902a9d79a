// renamed-1.102-nightly.mir comes from `rustc -O -Ztrim-diagnostic-paths=no --edition=2021 --crate-type=lib --emit=mir`.
// Each of these calls an intrinsic that 1.95 lacks.
pub fn renamed(x: f32, n: i32) {
    if (x.abs().max(4.0).min(4.0).sqrt().round_ties_even() as i32).min(n.max(2)) != 2 {
        panic!()
    }
}
