// The files beside this one hold what cuq keeps of a crate, as the releases in their names print it.
#![no_std]
pub trait Pick { fn pick() -> u8; }
pub struct Holder(*mut u8);
impl Holder { pub fn pick() -> u8 { 1 } }
impl Pick for Holder { fn pick() -> u8 { 2 } }
impl Pick for *mut u8 { fn pick() -> u8 { 3 } }
unsafe extern "C" { #[link_name = "symbol"] pub fn foreign(); }
pub extern "C" fn exported() {}
