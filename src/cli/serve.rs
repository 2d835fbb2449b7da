//! `serve`: the oracle as tools for an agent.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use mirrorfuzz_serve::{Address, Listener, Options, Service, TOKEN_VARIABLE};
use serde_json::json;

use super::flags::{self, ConfinementFlags, LimitFlags, RuntimeFlag};
use super::task::SuiteFlags;
use super::{Exit, Ui};
use crate::{Program, Result};

/// Let an agent ask the oracle, but not read it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz serve jq-suite --oracle jq --mcp --workspace task/work --queries 2000\n  \
    mirrorfuzz serve jq-suite --oracle jq --socket task/reference.sock --query-log queries.jsonl\n\n\
    With none of --mcp, --socket and --port it takes a free port. A port's token is \
    MIRRORFUZZ_TOKEN if that is set, and otherwise random.")]
pub struct Args {
    #[command(flatten)]
    suite: SuiteFlags,
    /// The PROGRAM that the suite was recorded from
    #[arg(long)]
    oracle: OsString,
    /// Speak MCP on standard input and output
    #[arg(long)]
    mcp: bool,
    /// Speak HTTP on this Unix socket
    #[arg(long, value_name = "PATH", conflicts_with = "port")]
    socket: Option<PathBuf>,
    /// Speak HTTP on this port of 127.0.0.1, to whoever has the token
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Offer evaluate_testcases, which scores the submission in this folder on the visible tests
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Add each query to this file, for `audit submission`; those in it count against --queries
    #[arg(long, value_name = "FILE")]
    query_log: Option<PathBuf>,
    /// Runs of the reference that the agent gets [default: any number]
    #[arg(long, value_name = "N", value_parser = flags::count)]
    queries: Option<u64>,
    /// Calls of evaluate_testcases that it gets; they are counted beside --query-log [default: any number]
    #[arg(long, value_name = "N", value_parser = flags::count, requires = "workspace")]
    evaluations: Option<u64>,
    /// Requests a second [default: any number]
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
    /// The largest request [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    max_request: Option<u64>,
    /// Serve an oracle that a query could make print its own files, such as a native one
    #[arg(long)]
    readable_oracle: bool,
    #[command(flatten)]
    runtime: RuntimeFlag,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let service = args.service(ui)?;
    let address = match (args.socket, args.port.or((!args.mcp).then_some(0))) {
        (Some(path), _) => Some(Address::Socket(path)),
        (None, port) => port.map(|port| Address::Loopback((Ipv4Addr::LOCALHOST, port).into())),
    };
    let token = std::env::var(TOKEN_VARIABLE).ok().map(|token| token.trim().to_owned());
    let token = token.filter(|token| !token.is_empty());
    let listener = address.map(|address| Listener::bind(&address, token)).transpose()?;
    let announce = || {
        let Some(listener) = &listener else { return };
        let (address, token) = (listener.address().to_string(), listener.token());
        let line = match token {
            // On one line, for a harness that waits for it.
            _ if ui.json => json!({"address": address, "token": token}).to_string(),
            Some(token) => format!("Serving on {address} with the token {token}"),
            None => format!("Serving on {address}"),
        };
        if args.mcp { ui.watch.note(&line) } else { ui.print(line) }
    };
    mirrorfuzz_serve::run(service, listener.as_ref(), args.mcp, announce)?;
    Ok(Exit::Ok)
}

impl Args {
    fn service(&self, ui: &Ui) -> Result<Service> {
        let (suite, _) = self.suite.open()?;
        let mut opening = self.confinement.opening();
        opening.secrets.push(self.suite.location().to_owned());
        opening.secrets.extend(self.query_log.clone());
        let oracle = Program::open_for(&suite, &self.oracle, &opening)?;
        ui.warn_each(oracle.confinement_gaps());
        let mut options = Options::default();
        options.queries = self.queries;
        options.evaluations = self.evaluations;
        options.rate = self.rate;
        options.readable_oracle = self.readable_oracle;
        if let Some(bytes) = self.max_request {
            options.request_bytes = bytes.try_into().unwrap_or(usize::MAX);
        }
        self.limits.apply(options.limits.insert(suite.manifest.world.limits));
        options.log.clone_from(&self.query_log);
        options.workspace.clone_from(&self.workspace);
        options.opening = self.runtime.apply(opening);
        Service::new(&suite, oracle, options, &ui.watch)
    }
}
