//! `audit target`: asks whether a model has memorized a target.

use std::env;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use mirrorfuzz_audit::Subject;
use mirrorfuzz_audit::target::{Api, Contamination, Model, Plan, Probe, Questionnaire};
use mirrorfuzz_suite::text::one_line;
use serde_json::json;

use super::audit_corpus::{Excluded, Output, Sought};
use super::{Exit, Ui, flags};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  mirrorfuzz audit target jq-1.7.1 --model M --baseline new-a new-b new-c --dry-run
  mirrorfuzz audit target jq-1.7.1 --model M --base-url http://localhost:8080 --baseline new-a
  mirrorfuzz audit target jq-1.7.1 --corpus shards/ --suite jq-suite

The model is sent the names of files and functions, and the first lines of functions.";

/// Ask whether a model has memorized a target
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The target's source tree
    #[arg(value_name = "SOURCE_DIR")]
    source: PathBuf,
    /// The model to ask
    #[arg(long, value_name = "M", required_unless_present = "corpus", requires = "baseline")]
    model: Option<String>,
    /// Source trees of programs that the model cannot have seen; NAME[@VERSION]=DIR names one
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "model")]
    baseline: Vec<PathBuf>,
    #[command(flatten)]
    excluded: Excluded,
    /// The target's version [default: from the package manifest or the folder]
    #[arg(long, value_name = "VERSION")]
    program_version: Option<String>,
    /// Count the requests and send none; with --json, list the prompts
    #[arg(long, requires = "model")]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    questions: QuestionFlags,
    #[command(flatten)]
    server: Box<ServerFlags>,
    /// Scan these files and folders too, as `audit corpus` does
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Corpus")]
    corpus: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Corpus")]
    sought: Sought,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Questions")]
struct QuestionFlags {
    /// Use only this probe [default: both]
    #[arg(long, value_delimiter = ',')]
    probe: Vec<ProbeName>,
    /// Functions from each program [default: 50]
    #[arg(long, value_name = "N")]
    functions: Option<NonZeroUsize>,
    /// Leave out shorter functions [default: 30]
    #[arg(long, value_name = "N")]
    min_lines: Option<usize>,
    /// Leave out longer functions
    #[arg(long, value_name = "N")]
    max_lines: Option<usize>,
    /// Picks the functions [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
struct ServerFlags {
    /// What the server speaks [default: anthropic for a model named claude…, else openai]
    #[arg(long)]
    api: Option<ApiName>,
    /// The server [default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, else the API's maker]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// Send at most this many requests, repeats included
    #[arg(long, value_name = "N")]
    max_requests: Option<usize>,
    /// Tokens in one reply, reasoning included [default: 32768]
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU32>,
    /// Time for one request [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = flags::duration)]
    timeout: Option<Duration>,
    /// Repeats of a request that failed [default: 5]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Requests under way at once [default: 4]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    /// Start at most this many requests a minute
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
    /// Keep the answers in this file [default: in the cache folder]
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Send nothing, and replay the answers that are kept
    #[arg(long)]
    offline: bool,
    /// Ask again, as when the model behind a name has changed
    #[arg(long, conflicts_with = "offline")]
    refresh: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProbeName {
    Recall,
    Continuation,
}

#[derive(Clone, Copy, ValueEnum)]
enum ApiName {
    Openai,
    Anthropic,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    args.output.result.check()?;
    let mut target = Subject::at(&args.source)?;
    let mut baselines = args.baseline.iter().map(|it| baseline(it)).collect::<Result<Vec<_>>>()?;
    args.excluded.apply(baselines.iter_mut().chain([&mut target]).collect())?;
    let scans = !args.corpus.is_empty();
    let opened = scans.then(|| args.sought.open(Some(&target))).transpose()?;
    let (scanner, suite_name) = opened.unzip();
    target.name = args.output.name.clone().or(suite_name.flatten()).unwrap_or(target.name);
    target.version = args.program_version.or(target.version);
    let name = target.name.clone();

    let plan = args.model.map(|model| {
        args.questions.questionnaire(target, baselines).plan(args.server.model(model)?, &ui.watch)
    });
    let plan = plan.transpose()?;
    if let Some(plan) = &plan {
        let count = args.server.count(plan);
        if args.dry_run {
            let (requests, questions) = (plan.requests(), plan.questions());
            let json = json!({ "target": name, "requests": requests, "questions": questions });
            ui.result(&json, || one_line(count.as_bytes()))?;
            return Ok(Exit::Ok);
        }
        ui.watch.note(&count);
    }

    ui.wind_up_on_interrupt();
    // The scan costs nothing, so a mistake in its paths should show before any request is paid for.
    let scan = scanner.map(|scanner| scanner.scan(&args.corpus, &ui.watch)).transpose()?;
    let screening = plan.map(|plan| plan.run(&ui.watch)).transpose()?;
    args.output.finish(&Contamination::new(name, screening, scan), ui)
}

/// Reads `DIR`, `NAME=DIR` or `NAME@VERSION=DIR`.
fn baseline(spec: &Path) -> Result<Subject> {
    let named = spec.to_str().and_then(|spec| spec.split_once('=')).filter(|_| !spec.exists());
    let Some((label, folder)) = named else { return Subject::at(spec) };
    let mut subject = Subject::at(Path::new(folder))?;
    let (name, version) = label.split_once('@').unzip();
    subject.name = name.unwrap_or(label).to_owned();
    subject.version = version.map(str::to_owned).or(subject.version);
    Ok(subject)
}

impl QuestionFlags {
    fn questionnaire(&self, target: Subject, baselines: Vec<Subject>) -> Questionnaire {
        let mut questionnaire = Questionnaire::new(target, baselines);
        let selection = &mut questionnaire.selection;
        selection.functions = self.functions.map_or(selection.functions, NonZeroUsize::get);
        selection.min_lines = self.min_lines.unwrap_or(selection.min_lines);
        selection.max_lines = self.max_lines.unwrap_or(selection.max_lines);
        selection.seed = self.seed.unwrap_or(selection.seed);
        if !self.probe.is_empty() {
            let probe = |name: &ProbeName| match name {
                ProbeName::Recall => Probe::Recall,
                ProbeName::Continuation => Probe::Continuation,
            };
            questionnaire.probes = self.probe.iter().map(probe).collect();
        }
        questionnaire
    }
}

impl ServerFlags {
    fn model(&self, name: String) -> Result<Model> {
        let api = match self.api {
            Some(ApiName::Anthropic) => Api::Anthropic,
            None if name.starts_with("claude") => Api::Anthropic,
            _ => Api::OpenAi,
        };
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let mut model = Model::new(name, api);
        model.base_url = self.base_url.clone().or_else(|| variable(api.url_variable()));
        model.key = variable(self.key_env.as_deref().unwrap_or(api.key_variable()));
        if self.key_env.is_some() && model.key.is_none() && !self.offline {
            // Not repeated, in case it is the key itself.
            return Err(Error::bad_input("the variable that --key-env names is not set"));
        }
        model.max_tokens = self.max_tokens.map_or(model.max_tokens, NonZeroU32::get);
        model.timeout = self.timeout.unwrap_or(model.timeout);
        model.retries = self.retries.unwrap_or(model.retries);
        model.concurrency = self.concurrency.unwrap_or(model.concurrency);
        model.per_minute = self.rate;
        model.max_requests = self.max_requests;
        model.answers = self.answers.clone();
        model.offline = self.offline;
        model.refresh = self.refresh;
        Ok(model)
    }

    fn count(&self, plan: &Plan) -> String {
        let (questions, requests) = (plan.questions().len(), plan.requests());
        let start = format!("{questions} questions, {} answered already", questions - requests);
        match self.max_requests.filter(|&cap| cap < requests) {
            _ if self.offline => format!("{start}: offline, so no requests"),
            Some(cap) => {
                format!("{start}: {requests} requests to {}, capped at {cap}", plan.endpoint())
            }
            None => format!("{start}: {requests} requests to {}", plan.endpoint()),
        }
    }
}
