//! Where a server is reached.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;

use mirrorfuzz_suite::{Error, Result};

/// The environment variable that holds the token, for the server and for its clients.
pub const TOKEN_VARIABLE: &str = "MIRRORFUZZ_TOKEN";

/// A Unix socket, written as its path, or a loopback port, written as `http://127.0.0.1:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A Unix socket. Its permissions say who may ask.
    Socket(PathBuf),
    /// A port on this machine. Whoever has the token may ask.
    Loopback(SocketAddr),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if !text.is_empty() && !text.contains("://") && !text.contains('\n') {
            return Ok(Self::Socket(text.into()));
        }
        text.strip_prefix("http://")
            .and_then(|rest| rest.trim_end_matches('/').parse::<SocketAddr>().ok())
            .filter(|address| address.ip().is_loopback())
            .map(Self::Loopback)
            .ok_or_else(|| Error::bad_input("expected a socket's path or http://127.0.0.1:PORT"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => write!(f, "{}", path.display()),
            Self::Loopback(address) => write!(f, "http://{address}"),
        }
    }
}
