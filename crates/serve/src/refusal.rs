//! Why a request gets no answer, in words that an agent may read.

use hyper::StatusCode;
use mirrorfuzz_suite::{Error, ErrorKind, Watch};

/// A refused request. MCP passes on only the message.
#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

pub(super) type Answer<T = serde_json::Value> = Result<T, Refusal>;

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn malformed(cause: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause.to_string())
    }

    pub fn too_large(limit: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a request holds at most {limit} bytes"))
    }

    pub fn cancelled() -> Self {
        Self::new(StatusCode::REQUEST_TIMEOUT, "the request was cancelled")
    }

    /// Our own failure. Its cause may name the oracle's files, so only the operator hears it.
    pub fn internal(cause: impl ToString, watch: &Watch) -> Self {
        watch.note(&format!("error: {}", cause.to_string()));
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the server failed, through no fault of the request; its operator can see why",
        )
    }

    /// An error from work on what the agent sent.
    pub fn of(error: &Error, watch: &Watch) -> Self {
        match error.kind() {
            ErrorKind::BadInput => Self::malformed(error),
            ErrorKind::Lacking => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error.to_string()),
            _ => Self::internal(error, watch),
        }
    }
}
