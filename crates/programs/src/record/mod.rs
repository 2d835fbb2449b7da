//! Turns the calls that a project's own tests make of a program into cases.
//!
//! A [`Session`] puts a script in the program's place. For each call that script starts [`stand_in`],
//! which notes all that the call might depend on and runs the real program. Afterwards [`replay`] runs
//! each case, and keeps of its variables and files only those that matter.

mod call;
mod files;
mod replay;
mod session;
mod streams;

pub use call::{Call, stand_in};
pub use replay::{Recorded, Recording, replay};
pub use session::Session;
