//! Answers each tool, whatever carried the request. It holds no hidden test and no seed.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use hyper::StatusCode;
use mirrorfuzz_oracle::Run;
use mirrorfuzz_programs::score::verify_oracle;
use mirrorfuzz_programs::{Opening, Program, ProgramKind};
use mirrorfuzz_suite::text::outputs;
use mirrorfuzz_suite::{Case, Error, Limits, Result, Step, Suite, Test, Watch, World, parse_cases};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use strum::VariantArray;
use tokio::sync::Semaphore;

use super::budget::{Budget, Pace};
use super::evaluate::Workspace;
use super::lanes::Lanes;
use super::refusal::{Answer, Refusal};
use super::tools::Tool;
use super::{task, wire};

/// Requests that are worked on at once. Each has a thread, so one that spins holds up no other.
const MOST_AT_ONCE: usize = 64;
const CASE_KEYS: [&str; 7] = ["args", "stdin", "files", "env", "clock", "streams", "steps"];
/// Where a page of docs or tests ends.
const PAGE_BYTES: usize = 32 << 10;
const PAGE_TESTS: usize = 20;
/// Tests of up to so many bytes are listed first, and in the suite's order.
const SMALL_TEST: usize = 1 << 10;
/// The most cases of the agent's own in one evaluation.
const MOST_CASES: usize = 200;

/// What an agent is allowed. The default sets no budget, and offers no `evaluate_testcases`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Runs of the reference, with those in the log.
    pub queries: Option<u64>,
    /// Scorings of the workspace. With a log, they are counted in a file beside it.
    pub evaluations: Option<u64>,
    /// Requests a second.
    pub rate: Option<NonZeroU32>,
    /// Bytes in one request.
    pub request_bytes: usize,
    /// Limits for a query, in place of the suite's.
    pub limits: Option<Limits>,
    /// The file to which each query is added.
    pub log: Option<PathBuf>,
    /// The folder that holds the agent's submission.
    pub workspace: Option<PathBuf>,
    /// How that submission is opened. The oracle and the log are added to its secrets; the suite's
    /// folder is for the caller to add.
    pub opening: Opening,
    /// Whether an oracle that [`can_print_itself`] is served.
    pub readable_oracle: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            queries: None,
            evaluations: None,
            rate: None,
            request_bytes: 16 << 20,
            limits: None,
            log: None,
            workspace: None,
            opening: Opening::default(),
            readable_oracle: false,
        }
    }
}

/// Whether a query could have this oracle print its own code: it is native, or has a script or a
/// mount beside its module.
pub fn can_print_itself(oracle: &Program) -> bool {
    oracle.kind() == ProgramKind::Native
        || oracle.own_files().iter().any(|file| Some(file.as_path()) != oracle.path())
}

/// The tools for one suite and its oracle.
pub struct Service {
    visible: Suite,
    oracle: Program,
    world: World,
    lanes: Lanes,
    budget: Budget,
    pace: Option<Pace>,
    workspace: Option<Workspace>,
    threads: Arc<Semaphore>,
    pub(super) request_bytes: usize,
    watch: Watch,
}

/// Stops its watch when it is dropped, since the answer is then given or no longer awaited.
#[derive(Default)]
struct Wanted(Watch);

impl Drop for Wanted {
    fn drop(&mut self) {
        self.0.stop_flag().store(true, Relaxed);
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    name: Option<String>,
    only: Option<Vec<String>>,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Evaluation {
    only: Option<Vec<String>>,
    cases: Option<Vec<Value>>,
    show: Option<usize>,
}

impl Service {
    /// Checks that `oracle` is the suite's, and keeps only the visible part of the suite.
    ///
    /// The server's own failures are told to `watch`.
    pub fn new(suite: &Suite, oracle: Program, options: Options, watch: &Watch) -> Result<Self> {
        if can_print_itself(&oracle) && !options.readable_oracle {
            return Err(Error::bad_input(format!(
                "{} can read its own files, so a query could make it print them; serve a module \
                 with no script or mount, or accept that with --readable-oracle",
                oracle.spec()
            )));
        }
        if let Some(module) = oracle.module() {
            module.prepare().map_err(|error| Error::from(error).at(oracle.spec()))?;
        }
        verify_oracle(suite, &oracle)?;
        let mut visible = suite.visible_only();
        visible.manifest.world = suite.manifest.world_for(oracle.name());
        let mut world = visible.manifest.world.clone();
        world.limits = options.limits.unwrap_or(world.limits);
        let budget = Budget::open("queries", options.queries, options.log.as_deref())?;
        // Not in the log itself, where an audit would take each for a query.
        let counted =
            options.log.as_ref().filter(|log| options.evaluations.is_some() && log.is_file());
        let counted = counted.map(|log| log.with_added_extension("evaluations"));
        let evaluations = Budget::open("evaluations", options.evaluations, counted.as_deref())?;
        let mut opening = options.opening;
        opening.secrets.extend(oracle.secrets().into_iter().chain(options.log));
        opening.reference = Some(world.name.clone());
        let workspace =
            options.workspace.map(|folder| Workspace::new(&folder, opening, evaluations));
        Ok(Self {
            visible,
            oracle,
            world,
            lanes: Lanes::default(),
            budget,
            pace: options.rate.map(Pace::new),
            workspace: workspace.transpose()?,
            threads: Arc::new(Semaphore::new(MOST_AT_ONCE)),
            request_bytes: options.request_bytes,
            watch: watch.clone(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.world.name
    }

    /// All that an agent needs to know which has only the tools.
    pub(super) fn instructions(&self) -> String {
        format!(
            "These tools show how the program `{}` behaves, so that you can rewrite it.\n\n{}",
            self.name(),
            task::rules(&self.visible.manifest, "your work folder")
        )
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = Tool> {
        let evaluates = self.workspace.is_some();
        Tool::VARIANTS
            .iter()
            .copied()
            .filter(move |tool| evaluates || *tool != Tool::EvaluateTestcases)
    }

    pub(super) fn tool(&self, name: &str) -> Answer<Tool> {
        self.tools().find(|tool| tool.name() == name).ok_or_else(|| {
            let names = self.tools().map(Tool::name).collect::<Vec<_>>().join(", ");
            Refusal::new(StatusCode::NOT_FOUND, format!("no such tool; there are {names}"))
        })
    }

    /// Answers a request, whose arguments are JSON, on a thread of its own.
    ///
    /// Dropping the future cancels the request: it is not begun, or its scoring winds up.
    pub(super) async fn call(self: &Arc<Self>, tool: Tool, request: Vec<u8>) -> Answer {
        if request.len() > self.request_bytes {
            return Err(Refusal::too_large(self.request_bytes));
        }
        if let Some(pace) = &self.pace {
            pace.admit(Instant::now())?;
        }
        // The thread keeps the permit, since it goes on when its client hangs up.
        let permit = Arc::clone(&self.threads).acquire_owned().await;
        let service = Arc::clone(self);
        let wanted = Wanted::default();
        let interest = Wanted(wanted.0.clone());
        let work = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            service.answer(tool, request, &interest.0)
        });
        work.await.map_err(|cause| Refusal::internal(cause, &self.watch))?
    }

    fn answer(&self, tool: Tool, request: Vec<u8>, interest: &Watch) -> Answer {
        let request = String::from_utf8(request)
            .map_err(|_| Refusal::malformed("the request is not UTF-8"))?;
        let request = match request.trim_start_matches('\u{feff}').trim() {
            "" => "{}",
            object if object.starts_with('{') => object,
            _ => return Err(Refusal::malformed("the request must be one JSON object")),
        };
        match (tool, &self.workspace) {
            (Tool::RunReference, _) => self.run_reference(request),
            (Tool::ReadDocs, _) => self.read_docs(parse(request)?),
            (Tool::ListTests, _) => self.list_tests(parse(request)?),
            (Tool::EvaluateTestcases, Some(workspace)) => {
                self.evaluate(workspace, parse(request)?, interest)
            }
            (Tool::EvaluateTestcases, None) => Err(Refusal::malformed("there is no workspace")),
        }
    }

    fn run_reference(&self, request: &str) -> Answer {
        let steps = steps_of(request)?;
        let (runs, left) = self.ask(&steps)?;
        let mut outcomes = wire::write_outcomes(&steps, runs);
        let mut reply =
            if outcomes.len() == 1 { outcomes.remove(0) } else { json!({"steps": outcomes}) };
        if let Some(left) = left {
            reply["queries_left"] = json!(left);
        }
        Ok(reply)
    }

    /// Also says how many queries are left.
    fn ask(&self, steps: &[Case]) -> Answer<(Vec<Run>, Option<u64>)> {
        let left = self.budget.spend_on(steps, &self.watch)?;
        let runs = self.lanes.run(&self.oracle, steps, &self.world);
        Ok((runs.map_err(|error| Refusal::of(&error, &self.watch))?, left))
    }

    fn evaluate(&self, workspace: &Workspace, request: Evaluation, interest: &Watch) -> Answer {
        let Evaluation { only, cases, show } = request;
        let cases = cases.unwrap_or_default();
        if cases.len() > MOST_CASES || (!cases.is_empty() && only.is_some()) {
            return Err(Refusal::malformed(format!(
                "give either `only`, or up to {MOST_CASES} `cases`"
            )));
        }
        let plans: Vec<_> =
            cases.iter().map(|case| steps_of(&case.to_string())).collect::<Answer<_>>()?;
        let visible =
            if plans.is_empty() { self.find(&only.unwrap_or_default())? } else { Vec::new() };
        if plans.is_empty() && visible.is_empty() {
            return Err(Refusal::malformed("no visible test is selected"));
        }
        let mut left = None;
        let suite = || {
            self.budget.check(plans.iter().map(Vec::len).sum(), &self.watch)?;
            let mut tests = Vec::from_iter(visible.into_iter().cloned());
            for (number, steps) in (1..).zip(plans) {
                let runs;
                (runs, left) = self.ask(&steps)?;
                let step = |(case, run)| Step { case, expected: wire::told(run) };
                let test = Test::new(steps.into_iter().zip(runs).map(step).collect());
                tests.push(Test { id: format!("case-{number}"), ..test });
            }
            Ok(Suite { manifest: self.visible.manifest.clone(), tests })
        };
        let mut reply = workspace.evaluate(suite, show, interest, &self.watch)?;
        if let Some(left) = left {
            reply["queries_left"] = json!(left);
        }
        Ok(reply)
    }

    /// An agent that has only the tools cannot run the command that the usual error names.
    fn find(&self, only: &[String]) -> Answer<Vec<&Test>> {
        self.visible.find(only).map_err(|error| {
            Refusal::malformed(
                error.to_string().replace("mirrorfuzz suite list", Tool::ListTests.name()),
            )
        })
    }

    fn read_docs(&self, page: Page) -> Answer {
        let docs = &self.visible.manifest.docs;
        let names: Vec<&str> = docs.keys().map(String::as_str).collect();
        let Some(name) = page.name.as_deref().or(names.first().copied()) else {
            return Ok(json!({"names": names}));
        };
        let text = docs.get(name).ok_or_else(|| {
            Refusal::malformed(format!("no such document; there are: {}", names.join(", ")))
        })?;
        let start = text.floor_char_boundary(page.offset.unwrap_or(0));
        let end = text.floor_char_boundary(start + PAGE_BYTES);
        let next = (end < text.len()).then_some(end);
        Ok(json!({"names": names, "name": name, "text": &text[start..end], "next_offset": next}))
    }

    fn list_tests(&self, page: Page) -> Answer {
        let mut found = self.find(&page.only.unwrap_or_default())?;
        // A page of small tests teaches more than one large test does.
        let size = |step: &Step| {
            step.case.size() + outputs(&step.expected).map(<[u8]>::len).sum::<usize>()
        };
        found.sort_by_cached_key(|test| test.steps.iter().map(size).sum::<usize>() / SMALL_TEST);
        let start = page.offset.unwrap_or(0).min(found.len());
        let (mut tests, mut bytes) = (Vec::new(), 0);
        for test in found[start..].iter().take(page.limit.unwrap_or(PAGE_TESTS)) {
            let row = json!(test);
            bytes += row.to_string().len();
            if bytes > PAGE_BYTES && !tests.is_empty() {
                break;
            }
            tests.push(row);
        }
        let next = Some(start + tests.len()).filter(|end| *end < found.len());
        let mut reply = json!({"total": found.len(), "tests": tests, "next_offset": next});
        if start == 0 {
            let mut labels: BTreeMap<&String, usize> = BTreeMap::new();
            found
                .iter()
                .flat_map(|test| &test.labels)
                .for_each(|it| *labels.entry(it).or_default() += 1);
            reply["labels"] = json!(labels);
        }
        Ok(reply)
    }
}

fn parse<T: DeserializeOwned>(request: &str) -> Answer<T> {
    serde_json::from_str(request)
        .map_err(|cause| Refusal::malformed(format!("the request is malformed: {cause}")))
}

/// The steps of one case, from its JSON.
fn steps_of(request: &str) -> Answer<Vec<Case>> {
    // A whole test may be pasted in. Otherwise an unknown key is a slip, and would waste a query.
    let keys: BTreeMap<String, IgnoredAny> = parse(request)?;
    let is_test = keys.contains_key("expect") || keys.contains_key("id");
    if let Some(key) = keys.keys().find(|key| !is_test && !CASE_KEYS.contains(&key.as_str())) {
        let known = CASE_KEYS.join(", ");
        return Err(Refusal::malformed(format!("unknown key `{key:.40}`; the keys are {known}")));
    }
    // The reader of cases takes one line, and in sound JSON a line end is only white space.
    let line = request.replace(['\n', '\r'], " ");
    let steps = parse_cases(&line, Path::new("the request")).map_err(Refusal::malformed)?;
    Ok(steps.into_iter().next().unwrap_or_default())
}
