//! The mechanisms that keep a program from the rest of the machine.

use std::fmt;

/// What confines a program. It displays as the name by which results record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// The WebAssembly sandbox, for a module or a component.
    Wasm,
    LandlockSeccomp,
    SandboxExec,
    None,
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wasm => "wasm",
            Self::LandlockSeccomp => "landlock+seccomp",
            Self::SandboxExec => "sandbox-exec",
            Self::None => "none",
        })
    }
}
