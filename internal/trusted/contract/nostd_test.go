package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnAttributeOfTheCrateSaysNoStd(t *testing.T) {
	for source, want := range map[string]bool{
		"#![no_std]": true,
		"//! Kernels.\n#![allow(unused)]\n/* a/b */ # ! [ no_std ]":                   true,
		"#![doc = include_str!(\"../README.md\")] #![no_std]":                         true,
		"#![cfg_attr(\n    target_os = \"cuda\", // [sic]\n    no_std\n)]\nfn f() {}": true,
		"//@ requires n > 0\n#![no_std]":                                              true,
		"#![no_std]\nfn f() { \"never ends":                                           true,
		"#![no_std]\nfn f() { )":                                                      true,
		"":                                                                            false,
		"// #![no_std]\nfn main() {}":                                                 false,
		"/*\n#![no_std]\n*/ fn main() {}":                                             false,
		"#![doc = \"not no_std\"]":                                                    false,
		"const KERNEL: &str = r\"\n#![no_std]\";":                                     false,
	} {
		assert.Equal(t, want, IsNoStd(source), source)
	}
}
