//! Writes the guard again whenever the kernels change, so that it keeps to their contracts.

use std::error::Error;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

const KERNELS: &str = "../demo";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={KERNELS}");
    let path: PathBuf = PathBuf::from(std::env::var("OUT_DIR")?).join("guard.rs");
    let status: ExitStatus = Command::new("cuq").args(["guard", KERNELS]).stdout(std::fs::File::create(path)?).status()?;
    if status.success() { Ok(()) } else { Err(format!("cuq guard failed with {status}").into()) }
}
