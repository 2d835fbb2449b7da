//! The bodies of requests and replies in the two APIs.

use serde_json::{Value, json};

use super::{Model, Reply, Stop};

/// The version of Anthropic's API that these bodies follow. It takes no `temperature`.
pub(super) const ANTHROPIC_VERSION: &str = "2026-10-21";

/// A limit on tokens that every server takes. A complaint about this one is about the prompt.
const SAFE_TOKENS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions, which llama.cpp, vLLM, Ollama and most hosts also speak.
    OpenAi,
    Anthropic,
}

/// The points on which servers differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    /// OpenAI's reasoning models refuse `max_tokens`; some other servers ignore its successor.
    pub completion_tokens: bool,
    /// Reasoning models refuse any temperature but their own.
    pub temperature: bool,
    /// Some servers refuse a limit beyond their model's reach, rather than lowering it.
    pub max_tokens: u32,
}

impl Dialect {
    fn limit_name(self) -> &'static str {
        if self.completion_tokens { "max_completion_tokens" } else { "max_tokens" }
    }

    /// The dialect to try next, if a server's complaint is about a parameter.
    pub fn after(self, api: Api, complaint: &str) -> Option<Self> {
        let complaint = complaint.to_ascii_lowercase();
        let renamed = self.without_refused(&complaint).filter(|_| api == Api::OpenAi);
        renamed.or_else(|| {
            let max_tokens = SAFE_TOKENS.max(self.max_tokens / 2);
            (complaint.contains("token") && max_tokens < self.max_tokens)
                .then_some(Self { max_tokens, ..self })
        })
    }

    fn without_refused(self, complaint: &str) -> Option<Self> {
        const REFUSALS: [&str; 6] = [
            "unsupported",
            "not support",
            "unknown",
            "unrecognized",
            "not permitted",
            "deprecated",
        ];
        if !REFUSALS.iter().any(|refusal| complaint.contains(refusal)) {
            None
        } else if self.temperature && complaint.contains("temperature") {
            Some(Self { temperature: false, ..self })
        } else {
            let other = Self { completion_tokens: !self.completion_tokens, ..self };
            complaint.contains(self.limit_name()).then_some(other)
        }
    }
}

impl Api {
    /// The variable in which the maker's own libraries look for a key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    /// The variable in which they look for another server's address.
    pub fn url_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
        }
    }

    pub(super) fn request(self, model: &Model, dialect: Dialect, prompt: &str) -> String {
        let mut body =
            json!({ "model": model.name, "messages": [{ "role": "user", "content": prompt }] });
        match self {
            Self::Anthropic => body["max_tokens"] = dialect.max_tokens.into(),
            Self::OpenAi => {
                body[dialect.limit_name()] = dialect.max_tokens.into();
                if dialect.temperature {
                    body["temperature"] = 0.into();
                }
            }
        }
        body.to_string()
    }

    /// `None` if the body is not a reply of this API.
    pub(super) fn reply(self, body: &Value) -> Option<Reply> {
        let (content, reason) = match self {
            Self::OpenAi => {
                let choice = &body["choices"][0];
                let message = choice.get("message").filter(|message| message.is_object())?;
                let refused = message["refusal"].as_str().is_some_and(|words| !words.is_empty());
                let reason =
                    if refused { Some("refusal") } else { choice["finish_reason"].as_str() };
                (&message["content"], reason)
            }
            Self::Anthropic => {
                (body.get("content").filter(|it| it.is_array())?, body["stop_reason"].as_str())
            }
        };
        let stop = match reason.unwrap_or_default() {
            "length" | "max_tokens" | "model_context_window_exceeded" | "pause_turn" => {
                Stop::CutOff
            }
            "content_filter" | "refusal" => Stop::Refused,
            "error" => return None,
            _ => Stop::Finished,
        };
        let text = match content {
            // Blocks of other types hold the model's reasoning.
            Value::Array(blocks) => (blocks.iter().filter(|block| block["type"] == "text"))
                .filter_map(|block| block["text"].as_str())
                .collect(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        Some(Reply { text, stop })
    }

    /// The tokens that a reply says were read and written.
    pub(super) fn usage(self, body: &Value) -> [u64; 2] {
        let sum = |names: &[&str]| {
            let counts = names.iter().filter_map(|name| body["usage"][name].as_u64());
            counts.fold(0, u64::saturating_add)
        };
        match self {
            Self::OpenAi => [sum(&["prompt_tokens"]), sum(&["completion_tokens"])],
            Self::Anthropic => [
                sum(&["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]),
                sum(&["output_tokens"]),
            ],
        }
    }
}

/// The words in an error's body. Both APIs put them in `error.message`; other servers vary.
pub(super) fn complaint(body: &Value) -> Option<&str> {
    [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]]
        .into_iter()
        .find_map(Value::as_str)
}

/// OpenAI says that the money has run out with the status of a rate limit, but waiting is no use.
pub(super) fn is_out_of_credit(body: &Value) -> bool {
    let error = &body["error"];
    error["code"] == "insufficient_quota"
        || error["type"] == "insufficient_quota"
        || error["type"] == "billing_error"
}
