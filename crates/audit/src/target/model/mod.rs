//! Gets a model's replies to prompts, from the cache or over its API.

mod answers;
mod api;
mod asker;
mod client;
mod endpoint;
mod pace;

use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

pub use api::Api;
pub(super) use asker::{Asker, Heard};
use serde::{Deserialize, Serialize};

/// Reasoning counts toward the limit, and often takes several times the tokens of the answer.
const MAX_TOKENS: u32 = 32_768;

#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub api: Api,
    /// The server's address; by default, that of the API's maker.
    pub base_url: Option<String>,
    /// The key, which a local server may not need.
    pub key: Option<String>,
    /// The most tokens in one reply, reasoning included. A server that refuses it is asked for fewer.
    pub max_tokens: u32,
    /// The time for one request.
    pub timeout: Duration,
    /// How often a request that failed is sent again.
    pub retries: u32,
    /// Requests under way at once.
    pub concurrency: NonZeroUsize,
    /// The most requests to start in a minute.
    pub per_minute: Option<NonZeroU32>,
    /// The most requests to send in all, repeats included.
    pub max_requests: Option<usize>,
    /// The file of answers; by default, one for each model in the cache folder.
    pub answers: Option<PathBuf>,
    /// Whether to send nothing, and use the file of answers alone.
    pub offline: bool,
    /// Whether to ask again what the file already answers.
    pub refresh: bool,
}

impl Model {
    /// A model at the maker of `api`, with the limits that suit a hosted service.
    pub fn new(name: String, api: Api) -> Self {
        Self {
            name,
            api,
            base_url: None,
            key: None,
            max_tokens: MAX_TOKENS,
            timeout: Duration::from_secs(600),
            retries: 5,
            concurrency: NonZeroUsize::new(4).expect("not zero"),
            per_minute: None,
            max_requests: None,
            answers: None,
            offline: false,
            refresh: false,
        }
    }
}

/// Leaves out the key, and the address, whose query may hold one.
impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("name", &self.name).field("api", &self.api).finish_non_exhaustive()
    }
}

/// What a run asked, and what that cost.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Requests {
    pub questions: usize,
    /// Those that the cache answered.
    pub cached: usize,
    /// Requests that were sent, repeats included.
    pub sent: usize,
    /// Tokens that the server counted in them.
    pub input_tokens: u64,
    /// Tokens that it counted in its replies.
    pub output_tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reply {
    pub text: String,
    pub stop: Stop,
}

/// Why the model stopped writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stop {
    Finished,
    CutOff,
    Refused,
}
