//! `known`: keeps the file of differences that are meant.

use std::path::PathBuf;

use serde_json::json;

use super::output::joined;
use super::{Exit, Ui};
use crate::fuzzer::Known;
use crate::{Result, report};

pub const FILE: &str = "known.toml";

/// Keep a file of differences that are meant, for `fuzz --known`
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz known add findings 3f9a --reason 'gojq sorts the keys of objects'\n  \
    mirrorfuzz known add findings --all\n  \
    mirrorfuzz known list --file ci/known.toml")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The file of known differences
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        default_value = FILE,
        visible_alias = "known"
    )]
    file: PathBuf,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a finding, as entries that match its cases or take its difference out
    #[command(
        after_help = "Example:\n  mirrorfuzz known add findings 3f9a --reason 'keys are sorted'"
    )]
    Add {
        /// The folder of the campaign
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The finding's id, or the start of it
        #[arg(required_unless_present = "all", requires = "reason")]
        id: Option<String>,
        /// Accept every finding that shows
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// Why the difference is meant [default with --all: what differs]
        #[arg(long, short, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Check the file, and list its entries
    #[command(after_help = "Example:\n  mirrorfuzz known list --file ci/known.toml")]
    List,
}

pub fn run(Args { action, file }: Args, ui: &Ui) -> Result<Exit> {
    match action {
        Action::Add { folder, id, reason, .. } => {
            let added = match id {
                Some(id) => Known::add(&file, &folder, &id, &reason.unwrap_or_default())?,
                None => Known::add_all(&file, &folder, reason.as_deref())?,
            };
            let json = json!({ "file": file.to_string_lossy(), "added": added });
            ui.result(&json, || report::known::added(&file, &added))?;
        }
        Action::List => {
            let (known, warnings) = Known::read(&file)?;
            ui.warn_each(&warnings);
            let rows = known.entries().iter().map(|it| joined(it, json!({ "line": it.line() })));
            ui.result(&json!({ "known": Vec::from_iter(rows) }), || report::known::list(&known))?;
        }
    }
    Ok(Exit::Ok)
}
