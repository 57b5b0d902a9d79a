package main

import (
	"fmt"
	"strings"
)

const header = "#![no_std]\n#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]\n#![allow(unused)]\nuse core::arch::nvptx::*;\n"

const index = "let i = (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize;"

// crateOf has kernels that differ in their stride, so that no two have the same goals.
func crateOf(count int) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&text, `//@ requires x.len() >= %[1]d * n && y.len() >= n
pub unsafe extern "ptx-kernel" fn stride_%[1]d(x: *const f32, y: *mut f32, n: usize) {
    unsafe { %[2]s if i < n { *y.add(i) += *x.add(%[1]d * i); } }
}
`, n, index)
	}
	return header + text.String()
}

func unrolled(count int) string {
	var body strings.Builder
	for n := range count {
		fmt.Fprintf(&body, "*y.add(%[1]d * i + %[2]d) = *x.add(%[1]d * i + %[2]d);\n", count, n)
	}
	return header + fmt.Sprintf(`//@ requires x.len() >= %[1]d * n && y.len() >= %[1]d * n
pub unsafe extern "ptx-kernel" fn copy(x: *const f32, y: *mut f32, n: usize) { unsafe { %s if i < n { %s } } }
`, count, index, &body)
}

func chain(arms int) string {
	var body strings.Builder
	for n := range arms {
		fmt.Fprintf(&body, "if v < %d { *y.add(i) = %d; } else\n", 7*n+1, n)
	}
	return header + fmt.Sprintf(`//@ requires x.len() >= n && y.len() >= n
pub unsafe extern "ptx-kernel" fn bin(x: *const u32, y: *mut u32, n: usize) { unsafe { %s if i < n { let v = *x.add(i); %s {} } } }
`, index, &body)
}

func reduction(threads, exponent int) string {
	return header + fmt.Sprintf(`//@ requires block_dim.x == %[1]d && x.len() == %[2]d && sums.len() >= grid_dim.x
pub unsafe extern "ptx-kernel" fn reduce(x: &[f32], sums: *mut f32) {
    unsafe {
        let tile: *mut f32;
        core::arch::asm!("{{ .shared .align 4 .b32 tile[%[1]d]; cvta.shared.u64 {}, tile; }}", out(reg64) tile);
        %[3]s
        let t = _thread_idx_x() as usize;
        *tile.add(t) = if i < x.len() { x[i] } else { 0.0 };
        let mut half = %[1]d / 2;
        while half > 0 {
            _syncthreads();
            if t < half { *tile.add(t) += *tile.add(t + half); }
            half /= 2;
        }
        if t == 0 { *sums.add(_block_idx_x() as usize) = *tile; }
    }
}
`, threads, 1<<exponent, index)
}

// dump is MIR with one kernel, and closures that nothing calls until it has about that many bytes.
func dump(size int) string {
	var text strings.Builder
	body := func(name string, statements int) {
		fmt.Fprintf(&text, "fn %s(_1: u32) -> u32 {\n    let mut _0: u32;\n\n    bb0: {\n%s        return;\n    }\n}\n\n",
			name, strings.Repeat("        _0 = BitXor(copy _1, const 12345_u32); // scope 0 at src/lib.rs:10:5: 10:25\n", statements))
	}
	body("mix", 1)
	for n := 0; text.Len() < size; n++ {
		body(fmt.Sprintf("unused::{closure#%d}", n), 100)
	}
	return text.String()
}
