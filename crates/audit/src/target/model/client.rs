//! Sends one prompt until it is answered, or until trying again is no use.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use mirrorfuzz_programs::web;
use mirrorfuzz_suite::{Error, Result, Watch, text};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, StatusCode};

use super::api::{self, ANTHROPIC_VERSION, Dialect};
use super::endpoint::Endpoint;
use super::pace::{self, Pace};
use super::{Api, Model, Reply, Requests, Stop};

const LARGEST_BODY: u64 = 16 << 20;

/// A server that asks for a longer wait has met a daily limit, and the run is better resumed.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// A shorter key is a placeholder, such as `none`, and would be found in innocent text.
const SHORTEST_SECRET: usize = 8;

/// Why a prompt has no reply.
#[derive(Debug)]
pub(super) enum Trouble {
    /// This one failed, but the next may not.
    Failed(String),
    /// No more may be sent for now.
    Stopped(String),
    /// None can succeed.
    Fatal(Error),
}

/// Why one request has no reply.
enum Setback {
    /// It may pass, after a wait that the server may have named.
    Passing(String, Option<Duration>),
    /// The server does not take the request as it stands.
    Rejected(String),
    Lasting(Trouble),
}

pub(super) struct Client<'a> {
    model: &'a Model,
    endpoint: &'a Endpoint,
    agent: Agent,
    pace: Pace<'a>,
    learnt: Mutex<Learnt>,
    watch: &'a Watch,
}

struct Learnt {
    dialect: Dialect,
    tokens: [u64; 2],
}

impl<'a> Client<'a> {
    pub fn new(model: &'a Model, endpoint: &'a Endpoint, watch: &'a Watch) -> Result<Self> {
        endpoint.check_key(model.api, model.key.as_deref())?;
        if model.key.is_some() && !endpoint.encrypted && !endpoint.loopback {
            watch.note(&format!("warning: the key goes to {} unencrypted", endpoint.shown));
        }
        let config = web::config(endpoint.loopback)?
            .http_status_as_error(false)
            // A redirect would take the prompt, which holds source code, to a server nobody named.
            .max_redirects(0)
            .timeout_global(Some(model.timeout))
            .timeout_connect(Some(model.timeout.min(Duration::from_secs(10))));
        let dialect = Dialect {
            completion_tokens: endpoint.official,
            temperature: true,
            max_tokens: model.max_tokens,
        };
        Ok(Self {
            model,
            endpoint,
            agent: config.build().new_agent(),
            pace: Pace::new(model.per_minute, model.max_requests, watch),
            learnt: Mutex::new(Learnt { dialect, tokens: [0; 2] }),
            watch,
        })
    }

    pub fn ask(&self, prompt: &str) -> Result<Reply, Trouble> {
        let mut dialect = self.learnt().dialect;
        let mut tried = vec![dialect];
        let (mut failures, mut was_empty) = (0, false);
        loop {
            self.pace.admit().map_err(Trouble::Stopped)?;
            match self.request(prompt, dialect) {
                Ok(reply) => {
                    self.learnt().dialect = dialect;
                    let empty = reply.stop == Stop::Finished && reply.text.trim().is_empty();
                    // Once may be the server's fault. Twice is the model's answer.
                    if !empty || was_empty || failures >= self.model.retries {
                        return Ok(reply);
                    }
                    was_empty = true;
                }
                Err(Setback::Lasting(trouble)) => return Err(trouble),
                Err(Setback::Rejected(cause)) => {
                    dialect = (dialect.after(self.model.api, &cause))
                        .filter(|next| !tried.contains(next))
                        .ok_or(Trouble::Failed(cause))?;
                    tried.push(dialect);
                }
                Err(Setback::Passing(cause, wait)) => {
                    self.wait_out(cause, wait, failures)?;
                    failures += 1;
                }
            }
        }
    }

    fn wait_out(
        &self,
        cause: String,
        asked: Option<Duration>,
        failures: u32,
    ) -> Result<(), Trouble> {
        let wait = asked.unwrap_or_else(|| pace::back_off(failures));
        if wait > LONGEST_WAIT {
            let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
            return Err(Trouble::Stopped(format!("the server asks to wait {wait} ({cause})")));
        }
        let gives_up = failures >= self.model.retries;
        if asked.is_some() || !gives_up {
            self.pace.pause(wait);
        }
        if gives_up {
            return Err(Trouble::Failed(cause));
        }
        self.watch.status(&format!("{cause}; trying again in {:.1} s", wait.as_secs_f64()));
        Ok(())
    }

    fn request(&self, prompt: &str, dialect: Dialect) -> Result<Reply, Setback> {
        let api = self.model.api;
        let (status, headers, body) = self
            .exchange(&api.request(self.model, dialect, prompt))
            .map_err(|it| self.lost(&it))?;
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        if !status.is_success() {
            return Err(self.refusal(status, &headers, &json, &body));
        }
        for (total, more) in self.learnt().tokens.iter_mut().zip(api.usage(&json)) {
            *total = total.saturating_add(more);
        }
        let Some(reply) = api.reply(&json) else {
            let cause = format!("not a reply of this API: {}", self.quote(&json, &body));
            return Err(Setback::Passing(cause, None));
        };
        Ok(Reply { text: self.redact(&reply.text), ..reply })
    }

    fn exchange(&self, body: &str) -> Result<(StatusCode, HeaderMap, String), ureq::Error> {
        let mut request = self.agent.post(&self.endpoint.url).content_type("application/json");
        if let Some(key) = &self.model.key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        if self.model.api == Api::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        let (head, body) = request.send(body)?.into_parts();
        let body = body.into_with_config().limit(LARGEST_BODY).read_to_vec()?;
        Ok((head.status, head.headers, String::from_utf8_lossy(&body).into_owned()))
    }

    /// Sorts out a request that got no whole response.
    fn lost(&self, cause: &ureq::Error) -> Setback {
        let unreachable = web::is_unreachable(cause);
        let cause = match cause {
            ureq::Error::Timeout(_) => "no reply in time; see --timeout".to_owned(),
            other => self.redact(&other.to_string()),
        };
        // Later on, a server that is gone may only be restarting.
        if unreachable && self.pace.sent() == 1 {
            let message = format!("cannot reach {}: {cause}", self.endpoint.shown);
            return Setback::Lasting(Trouble::Fatal(Error::no_verdict(message)));
        }
        Setback::Passing(cause, None)
    }

    /// Sorts out an error status, as the makers' own libraries do.
    fn refusal(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        json: &Value,
        body: &str,
    ) -> Setback {
        let code = status.as_u16();
        let cause = format!("status {code}: {}", self.quote(json, body));
        let wrong = |message: String| {
            Setback::Lasting(Trouble::Fatal(Error::bad_input(message).at(&self.endpoint.shown)))
        };
        let advice = headers.get("x-should-retry").and_then(|value| value.to_str().ok());
        let passing =
            || Setback::Passing(cause.clone(), pace::asked_wait(headers, SystemTime::now()));
        match code {
            _ if code == 402 || api::is_out_of_credit(json) => Setback::Lasting(Trouble::Stopped(
                format!("the account is out of credit ({cause})"),
            )),
            _ if advice == Some("true") => passing(),
            300..=399 => wrong(format!("status {code}, a redirect; pass the final address")),
            // The body of this one tends to quote a part of the key.
            401 if self.model.key.is_some() => wrong("the server refuses the key".into()),
            401 => wrong(format!("the server wants a key; set {}", self.model.api.key_variable())),
            403..=405 => wrong(format!("{cause}; check --model, --api and --base-url")),
            // The limit on one reply is above the account's tokens for a minute, so no wait helps.
            429 if cause.contains("too large") => Setback::Rejected(cause),
            408 | 409 | 429 | 500.. if advice != Some("false") => passing(),
            _ => Setback::Rejected(cause),
        }
    }

    /// The start of what a server said, fit for a message.
    fn quote(&self, json: &Value, body: &str) -> String {
        let words = self.redact(api::complaint(json).unwrap_or(body));
        text::one_line(words[..words.floor_char_boundary(300)].trim().as_bytes())
    }

    /// Servers and proxies echo requests, so all that comes back is searched for secrets.
    fn redact(&self, text: &str) -> String {
        let query = self.endpoint.url.split_once('?').map_or("", |(_, query)| query);
        let in_query = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
        let secrets = self.model.key.as_deref().into_iter().chain(in_query);
        secrets
            .filter(|secret| secret.len() >= SHORTEST_SECRET)
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }

    /// Lets no further request go.
    pub fn close(&self) {
        self.pace.close();
    }

    pub fn add_costs(&self, requests: &mut Requests) {
        requests.sent = self.pace.sent();
        [requests.input_tokens, requests.output_tokens] = self.learnt().tokens;
    }

    pub fn notes(&self) -> Vec<String> {
        let Dialect { temperature, max_tokens, .. } = self.learnt().dialect;
        let varies = "the model refuses a temperature of 0, so its answers vary from run to run";
        let lowered = format!("the server allows only {max_tokens} tokens for a reply");
        let notes = [(!temperature, varies.into()), (max_tokens < self.model.max_tokens, lowered)];
        notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect()
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
