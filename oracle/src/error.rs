//! What can go wrong apart from the program under test, whose failures are outcomes.

/// A reason why no outcome could be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program cannot be loaded: it is truncated, say, or imports what no host serves.
    #[error("{0}")]
    BadProgram(String),
    /// No program could be given this case: a path leaves its folder, or an argument holds a NUL.
    #[error("{0}")]
    BadCase(String),
    /// The case asks for something, such as a clock of its own, that this machine cannot give this kind
    /// of program. That follows from the case alone, so other cases still run.
    #[error("{0}")]
    Lacking(String),
    /// The machine failed us. A program under test cannot bring this about.
    #[error("{0}")]
    Harness(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Turns a failure to do something on this machine into an error that says what.
pub(crate) fn harness<E: std::fmt::Display>(action: &str) -> impl Fn(E) -> Error {
    move |cause| Error::Harness(format!("cannot {action}: {cause:#}"))
}
