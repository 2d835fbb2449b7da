//! Answers prompts from the file of answers, and sends the rest on several threads.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use mirrorfuzz_suite::{Result, Watch};

use super::answers::{Answers, Log};
use super::client::{Client, Trouble};
use super::endpoint::Endpoint;
use super::{Model, Reply, Requests};

/// After this many questions in a row have failed, the fault is not in the questions.
const FAILURES_IN_A_ROW: usize = 3;

/// What came of one prompt.
#[derive(Clone, Debug)]
pub(in super::super) enum Heard {
    Reply(Reply),
    Failed,
    Unasked,
}

impl Heard {
    pub fn reply(&self) -> Option<&Reply> {
        if let Self::Reply(reply) = self { Some(reply) } else { None }
    }
}

/// What came of all of them.
pub(in super::super) struct Asked {
    pub heard: Vec<Heard>,
    pub requests: Requests,
    pub notes: Vec<String>,
}

/// A model with its cache.
pub(in super::super) struct Asker {
    model: Model,
    endpoint: Endpoint,
    answers: Answers,
}

impl Asker {
    pub fn new(mut model: Model, watch: &Watch) -> Result<Self> {
        model.key = model.key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let endpoint = Endpoint::new(model.api, model.base_url.as_deref())?;
        let answers = Answers::open(&model, &endpoint.shown, watch)?;
        Ok(Self { model, endpoint, answers })
    }

    pub fn model(&self) -> &str {
        &self.model.name
    }

    pub fn endpoint(&self) -> &str {
        self.answers.endpoint()
    }

    pub fn knows(&self, prompt: &str) -> bool {
        self.answers.get(prompt).is_some()
    }

    pub fn ask(&self, prompts: &[&str], watch: &Watch) -> Result<Asked> {
        let cached = |prompt: &&str| self.answers.get(prompt).cloned();
        let mut heard: Vec<_> =
            prompts.iter().map(|it| cached(it).map_or(Heard::Unasked, Heard::Reply)).collect();
        let open: Vec<_> = (0..prompts.len()).filter(|&at| !self.knows(prompts[at])).collect();
        let (questions, cached) = (prompts.len(), prompts.len() - open.len());
        let mut requests = Requests { questions, cached, ..Requests::default() };
        if open.is_empty() || self.model.offline {
            let lacking = format!("{} lacks {} answers", self.answers.path().display(), open.len());
            let notes = (!open.is_empty()).then_some(lacking).into_iter().collect();
            return Ok(Asked { heard, requests, notes });
        }
        let run = Run {
            client: Client::new(&self.model, &self.endpoint, watch)?,
            log: self.answers.log()?,
            prompts: open.iter().map(|&at| prompts[at]).collect(),
            heard: open.iter().map(|_| OnceLock::new()).collect(),
            next: AtomicUsize::new(0),
            failures: Mutex::default(),
            halt: OnceLock::new(),
            watch,
        };
        run.work_through(self.model.concurrency.get());
        run.client.add_costs(&mut requests);
        let mut notes = run.client.notes();
        let (_, last_failure) = run.failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        match run.halt.into_inner() {
            Some(Trouble::Fatal(error)) => return Err(error),
            Some(Trouble::Stopped(why)) => {
                notes.push(format!("{why}; another run goes on from here"))
            }
            _ => {}
        }
        notes.extend(last_failure.map(|cause| format!("the last error was: {cause}")));
        for (&at, result) in open.iter().zip(run.heard) {
            heard[at] = result.into_inner().unwrap_or(Heard::Unasked);
        }
        Ok(Asked { heard, requests, notes })
    }
}

/// The open questions, as the threads that send them share them.
struct Run<'a> {
    client: Client<'a>,
    log: Log<'a>,
    prompts: Vec<&'a str>,
    heard: Vec<OnceLock<Heard>>,
    next: AtomicUsize,
    /// How many questions in a row have failed, and the latest cause.
    failures: Mutex<(usize, Option<String>)>,
    halt: OnceLock<Trouble>,
    watch: &'a Watch,
}

impl Run<'_> {
    fn work_through(&self, threads: usize) {
        // The first goes alone, so that a wrong key or model costs one request.
        self.ask_next();
        // These threads only wait for the server, so they are not the pool's.
        thread::scope(|scope| {
            let work = || while self.ask_next() {};
            for _ in 1..threads.min(self.prompts.len()) {
                // Where no more threads can be had, the others do the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
    }

    /// Says whether there may be more to do.
    fn ask_next(&self) -> bool {
        let at = self.next.fetch_add(1, Relaxed);
        let Some(prompt) = self.prompts.get(at).filter(|_| self.halt.get().is_none()) else {
            return false;
        };
        self.watch.step("asking", at, self.prompts.len());
        let result = self.client.ask(prompt).and_then(|reply| {
            self.log.add(prompt, &reply).map_err(Trouble::Fatal)?;
            Ok(reply)
        });
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        match result {
            Ok(reply) => {
                failures.0 = 0;
                let _ = self.heard[at].set(Heard::Reply(reply));
            }
            Err(Trouble::Failed(cause)) => {
                let _ = self.heard[at].set(Heard::Failed);
                failures.0 += 1;
                if failures.0 >= FAILURES_IN_A_ROW {
                    self.stop(Trouble::Stopped(format!(
                        "{} questions in a row failed",
                        failures.0
                    )));
                }
                failures.1 = Some(cause);
            }
            Err(trouble) => self.stop(trouble),
        }
        true
    }

    fn stop(&self, trouble: Trouble) {
        let _ = self.halt.set(trouble);
        self.client.close();
    }
}
