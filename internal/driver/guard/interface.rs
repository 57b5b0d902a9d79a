// Written by `cuq guard`. Do not edit it: run that again when a kernel or a contract changes.

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code)]
pub struct Launch {
    /// The blocks in the grid, along x, y and z.
    pub grid: (u32, u32, u32),
    /// The threads in a block, along x, y and z.
    pub block: (u32, u32, u32),
    /// The bytes of dynamic shared memory.
    pub dynamic_shared: u32,
}

/// The device memory behind a pointer, a reference or a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code)]
pub struct Buffer {
    /// The address that the kernel gets.
    pub address: u64,
    /// The bytes from there on that the kernel may use.
    pub bytes: u64,
}

/// Why a launch is not one that the kernel's verdict covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code)]
pub struct Violation {
    /// The kernel's path in its crate.
    pub kernel: &'static str,
    /// The clause of the contract, or the assumption.
    pub clause: &'static str,
    /// Whether the clause is false. If not, its numbers or ranges are too large to tell.
    pub is_false: bool,
}

impl core::fmt::Display for Violation {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let verb = if self.is_false { "breaks" } else { "is too large to check against" };
        write!(f, "the launch of `{}` {} `{}`", self.kernel, verb, self.clause)
    }
}

impl core::error::Error for Violation {}
