//! `task`: the folder that an agent starts from.

use std::path::{Path, PathBuf};

use mirrorfuzz_serve::stand_in::RUNNER;
use mirrorfuzz_serve::task::Connection;
use mirrorfuzz_serve::{Address, task};
use mirrorfuzz_suite::text::{counted, shell};
use mirrorfuzz_suite::{Suite, docs};
use serde_json::json;

use super::{Exit, Ui};
use crate::report::path_word;
use crate::{Error, Result};

/// Make an agent's folder: instructions, docs, visible tests and a stand-in for the reference
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    mirrorfuzz task jq-suite -o task\n  \
    mirrorfuzz serve jq-suite --oracle jq --socket task/reference.sock")]
pub struct Args {
    #[command(flatten)]
    suite: SuiteFlags,
    /// The folder to make, which must be new or empty
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// What the stand-in asks: a socket, relative to that folder, or http://127.0.0.1:PORT
    #[arg(long, value_name = "ADDRESS", default_value = task::SOCKET)]
    server: Address,
    /// Where the agent has mirrorfuzz-stand-in or mirrorfuzz, to run the stand-in [default: where this machine has]
    #[arg(long, value_name = "PATH")]
    mirrorfuzz: Option<PathBuf>,
    /// Leave the stand-in out, for an agent that has tools instead
    #[arg(long, conflicts_with_all = ["server", "mirrorfuzz"])]
    no_stand_in: bool,
}

/// A suite, and what an agent is told beside it.
#[derive(clap::Args)]
pub struct SuiteFlags {
    /// A suite's folder, or a file of MirrorCode rows
    suite: PathBuf,
    /// A document for the agent, beside those in the suite, or a folder with some
    #[arg(long, value_name = "PATH")]
    docs: Vec<PathBuf>,
    /// The program's name (argv[0]), if the suite has none
    #[arg(long)]
    name: Option<String>,
}

impl SuiteFlags {
    pub fn location(&self) -> &Path {
        Suite::location(&self.suite)
    }

    /// The suite with the documents that the agent gets, and the list of those.
    pub fn open(&self) -> Result<(Suite, docs::Summary)> {
        let mut suite = Suite::open(&self.suite)?;
        let manifest = &mut suite.manifest;
        if let Some(name) = self.name.as_ref().filter(|_| manifest.world.name.is_empty()) {
            manifest.world.name.clone_from(name);
        }
        let summary = manifest.add_docs(&self.docs)?;
        Ok((suite, summary))
    }
}

/// The path of the running mirrorfuzz.
pub fn this_executable() -> Result<PathBuf> {
    std::env::current_exe()
        .map_err(|cause| Error::no_verdict(format!("cannot find this executable: {cause}")))
}

/// The quickest executable here that runs a stand-in.
fn own_runner() -> Result<PathBuf> {
    let whole = this_executable()?;
    Ok(Some(whole.with_file_name(RUNNER)).filter(|small| small.is_file()).unwrap_or(whole))
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let (suite, summary) = args.suite.open()?;
    let mirrorfuzz = args.mirrorfuzz.map_or_else(own_runner, Ok)?;
    let reference = (!args.no_stand_in).then_some(Connection { mirrorfuzz, server: args.server });
    task::write(&suite, &args.output, reference.as_ref())?;
    let (name, visible, docs) =
        (&suite.manifest.world.name, suite.visible().count(), suite.manifest.docs.len());
    ui.print_json(&json!({
        "name": name, "visible": visible, "docs": docs,
        "documents": summary.documents, "docs_left_out": summary.docs_left_out,
    }))?;
    let (visible, docs) = (counted(visible, "visible test"), counted(docs, "document"));
    ui.say(format_args!("Wrote {visible} and {docs} to {}.", path_word(&args.output)));
    if !summary.is_empty() {
        ui.say(format_args!("Documents: {summary}"));
    }
    let listen = match reference.map(|reference| reference.server) {
        Some(Address::Socket(path)) => format!("--socket {}", path_word(&args.output.join(path))),
        Some(Address::Loopback(address)) => format!("--port {}", address.port()),
        _ => "--mcp".into(),
    };
    let oracle = suite.manifest.oracle_name.as_deref().unwrap_or("ORACLE");
    ui.say(format_args!(
        "Next: mirrorfuzz serve {} --oracle {} {listen} --workspace {}",
        path_word(args.suite.location()),
        shell::word(oracle.as_bytes()),
        path_word(&args.output.join(task::WORK))
    ));
    Ok(Exit::Ok)
}
