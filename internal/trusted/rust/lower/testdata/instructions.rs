// The last word of each kernel's name is its verdict.
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch, link_llvm_intrinsics, f16)]
use core::arch::{asm, nvptx::*};

macro_rules! ptx {
    ($text:literal $(, $operand:expr)*) => {{
        let result: u32;
        asm!($text, out(reg32) result $(, in(reg32) $operand)*);
        result
    }};
}

unsafe extern "C" {
    fn __nv_float2uint_rn(x: f32) -> u32;
    fn __nv_ffs(x: u32) -> u32;
    fn __nv_umulhi(x: u32, y: u32) -> u32;
    fn __nv_byte_perm(x: u32, y: u32, selector: u32) -> u32;
    fn __nv_ilogbf(x: f32) -> i32;
    #[link_name = "llvm.nvvm.redux.sync.umin"]
    fn least(x: u32, mask: u32) -> u32;
    #[link_name = "llvm.nvvm.fma.rz.ftz.f"]
    fn fma_towards_zero(x: f32, y: f32, z: f32) -> f32;
}

pub unsafe fn masked_result_proved(x: u32) { assert!(ptx!("fma.rn.relu.bf16x2 {}, {1}, {1}, {1};", x) & 7 < 8) }

pub unsafe fn open_result_unknown() { assert!(ptx!("add.rz.f32 {}, {}, 0f3F800000;", 1f32) == 2f32.to_bits()) }

pub unsafe fn old_value_is_gone_unknown(x: u32) {
    assert!(ptx!("{{ mov.u32 {0}, 0; add.f16x2 {0}, {1}, {1}; }}", x) == 0)
}

pub unsafe fn second_predicate_unknown(x: u32) {
    asm!("{{ .reg .pred p, q; mov.pred q, 0; setp.lt.f16x2 p|q, {0}, {0}; @q trap; }}", in(reg32) x)
}

pub unsafe fn skipped_under_a_guard_proved(x: u32) {
    assert!(x == 0 || ptx!("{{ .reg .pred p; mov.u32 {0}, 3; setp.eq.u32 p, {1}, 0; @p neg.f16x2 {0}, {1}; }}", x) == 3)
}

pub unsafe fn fault_beside_an_open_result_refuted(x: u32) { assert!(ptx!("tanh.approx.f16x2 {}, {};", x) & 1 < 2); assert!(x != 0) }

pub unsafe fn carry_of_another_block_unknown() {
    ptx!("add.cc.u32 {}, 1, 1;");
    assert!(ptx!("addc.u32 {}, 0, 0;") == 0)
}

pub unsafe fn guarded_carry_unknown(x: u32) {
    assert!(ptx!("{{ .reg .pred p; setp.eq.u32 p, {1}, 0; add.cc.u32 {0}, 0, 0; @p add.cc.u32 {0}, -1, 1; addc.u32 {0}, 0, 0; }}", x) == 0)
}

pub unsafe fn indices_proved(x: u32, y: u32) {
    assert!(ptx!("bfe.u32 {}, {}, 4, 4;", x) < 16 && ptx!("prmt.b32 {}, {}, 0, 0x4442;", x) < 256);
    assert!(ptx!("cvt.sat.u8.s32 {}, {};", x) < 256 && ptx!("lop3.b32 {}, {}, {}, 15, 0x80;", x, y) < 16);
}

pub unsafe fn signed_field_refuted(x: u32) { assert!(ptx!("bfe.s32 {}, {}, 4, 4;", !x) < 16) }

pub unsafe fn libdevice_proved() {
    assert!(__nv_float2uint_rn(2.5) == 2 && __nv_ffs(24) == 4 && __nv_ffs(0) == 0 && __nv_umulhi(1 << 31, 6) == 3);
    assert!(__nv_byte_perm(0x1122_3344, 0x55, 0x4012) == 0x5544_3322);
}

pub unsafe fn libdevice_unknown() { assert!(__nv_ilogbf(8.0) == 3 && fma_towards_zero(1.0, 1.0, 1.0) == 2.0) }

//@ requires block_dim.x == 32
pub unsafe fn reduction_proved() { assert!(least(_thread_idx_x(), !0) < 32) }

//@ requires block_dim.x == 32
pub unsafe fn sum_unknown() { assert!(ptx!("redux.sync.add.u32 {}, 1, -1;") == 32) }

//@ requires block_dim.x == 32
pub unsafe fn reduction_of_some_lanes_refuted() { if _thread_idx_x() < 16 { least(1, !0); } }

//@ requires block_dim.x == 32
pub unsafe fn match_outside_its_mask_refuted() { ptx!("match.any.sync.b32 {}, 1, 0xffff;"); }

//@ requires block_dim.x == 32
pub unsafe fn matching_lanes_unknown() { assert!(ptx!("match.any.sync.b32 {}, 1, -1;") == !0) }

//@ requires block_dim.x == 32
pub unsafe fn even_lanes_match_refuted() {
    assert!(ptx!("{{ .reg .b32 l; mov.u32 l, %laneid; and.b32 l, l, 1; match.any.sync.b32 {}, l, -1; }}") != 0x5555_5555)
}

//@ requires block_dim.x == 32
pub unsafe fn agreement_unknown() { assert!(ptx!("match.all.sync.b32 {}, 1, -1;") == !0) }

//@ requires block_dim.x == 32
pub unsafe fn convergence_refuted() { assert!(ptx!("activemask.b32 {};") == !0) }

//@ requires block_dim.x == 32 && grid_dim.x == 1 && out.len() >= 32
pub unsafe fn leader_of_active_lanes_refuted(out: *mut u32) {
    if ptx!("activemask.b32 {};").trailing_zeros() == _thread_idx_x() { *out = 1 }
}

//@ requires block_dim.x == 32
pub unsafe fn vote_of_active_lanes_unknown() { ptx!("vote.sync.ballot.b32 {}, 1, {};", ptx!("activemask.b32 {};")); }

//@ requires out.len() >= 1
pub unsafe fn packed_atomic_proved(out: *mut u32, x: u32) { asm!("red.global.add.noftz.f16x2 [{}], {};", in(reg64) out, in(reg32) x) }

//@ requires grid_dim.x == 1 && x.len() >= block_dim.x
pub unsafe fn f16_buffer_proved(x: *mut f16, scale: f16) {
    let own = x.add(_thread_idx_x() as usize);
    *own = (*own * scale + 0.5).max(0.0).mul_add(scale, 1.0).sqrt();
}

pub fn f16_parameter_refuted(x: &[f16], limit: f16) { assert!(x.is_empty() || x[0] <= limit) }

pub fn f16_sum_unknown() { assert!(core::hint::black_box(1f16) + 1.0 == 2.0) }

unsafe fn is_elected<const MASK: u32>() -> bool {
    let elected: u32;
    asm!("{{ .reg .pred p; elect.sync _|p, {}; selp.u32 {}, 1, 0, p; }}", const MASK, out(reg32) elected);
    elected != 0
}

//@ requires block_dim.x == 32 && grid_dim.x == 1 && out.len() >= 1
pub unsafe fn one_leader_proved(out: *mut u32) {
    if is_elected::<0xffff_ffff>() { *out = 1 }
    if is_elected::<0xffff_ffff>() { *out = 2 }
}

//@ requires block_dim.x == 64 && grid_dim.x == 1 && out.len() >= 1
pub unsafe fn leader_of_each_warp_refuted(out: *mut u32) { if is_elected::<0xffff_ffff>() { *out = 1 } }

//@ requires block_dim.x == 32
pub unsafe fn first_lane_leads_refuted() { assert!(is_elected::<0xffff_ffff>() == (_thread_idx_x() == 0)) }

//@ requires block_dim.x == 32
pub unsafe fn election_without_a_lane_refuted() { if _thread_idx_x() > 0 { is_elected::<0xffff_ffff>(); } }

//@ requires block_dim.x == 32 && grid_dim.x == 1 && out.len() >= 1
pub unsafe fn leader_of_two_lanes_proved(out: *mut u32) {
    if (_thread_idx_x() == 1 || _thread_idx_x() == 3) && is_elected::<0b1010>() { *out = 1 }
}

unsafe fn sum_after_a_late_output(n: u32) -> u32 {
    let sum: u32;
    asm!("mov.u32 {0}, 5; add.u32 {0}, {0}, {1};", lateout(reg32) sum, in(reg32) n);
    sum
}

pub unsafe fn late_output_proved(n: u32) { sum_after_a_late_output(n); }

pub unsafe fn late_output_unknown() { assert!(sum_after_a_late_output(1) == 6) }

pub fn address_of_a_local_proved(x: u32) { assert!(&raw const x as usize != 0) }

pub fn address_of_a_local_unknown(x: u32) { assert!(&raw const x as usize % 8 == 0) }

pub fn addresses_of_functions_unknown() { assert!(!core::ptr::fn_addr_eq(f16_sum_unknown as fn(), addresses_of_functions_unknown as fn())) }

pub unsafe fn value_of_an_empty_type_refuted() { core::mem::MaybeUninit::<core::convert::Infallible>::uninit().assume_init(); }
