//! The library's one error type, sorted by whose fault it is.

use std::fmt::Display;
use std::io;
use std::path::Path;

use mirrorfuzz_oracle as oracle;

/// A message that names the file, the cause and, where there is one, the next step.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Wrong usage, or a file that is missing or damaged.
    BadInput,
    /// The input is sound, but no verdict was possible.
    NoVerdict,
    /// This machine cannot give one case what it asks for. Other cases can still be judged.
    Lacking,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The user's input is at fault.
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::BadInput, message: message.into() }
    }

    /// The harness or the machine is at fault.
    pub fn no_verdict(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::NoVerdict, message: message.into() }
    }

    /// A failure to `action` ("read", "write") a path.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        use io::ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull};
        let message = format!("cannot {action} {}: {cause}", path.display());
        match cause.kind() {
            OutOfMemory | QuotaExceeded | StorageFull => Self::no_verdict(message),
            _ if matches!(cause.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::EIO)) => {
                Self::no_verdict(message)
            }
            _ => Self::bad_input(message),
        }
    }

    /// The same error, with the file or line that it concerns in front.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Whether it concerns only one case, which asks for what this machine cannot give.
    pub fn is_lacking(&self) -> bool {
        self.kind == ErrorKind::Lacking
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<oracle::Error> for Error {
    fn from(error: oracle::Error) -> Self {
        match error {
            oracle::Error::BadProgram(message) | oracle::Error::BadCase(message) => {
                Self::bad_input(message)
            }
            oracle::Error::Lacking(message) => Self { kind: ErrorKind::Lacking, message },
            other => Self::no_verdict(other.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_without_disk_or_descriptors_is_no_fault_of_the_input() {
        let kind =
            |code| Error::io("read", "f".as_ref(), &io::Error::from_raw_os_error(code)).kind();
        assert_eq!([libc::ENOSPC, libc::EMFILE, libc::EIO].map(kind), [ErrorKind::NoVerdict; 3]);
        assert_eq!(kind(libc::ENOENT), ErrorKind::BadInput);
    }
}
