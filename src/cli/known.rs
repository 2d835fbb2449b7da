//! `known`: keeps the file of differences that are meant.

use std::path::PathBuf;

use serde_json::json;

use super::output::joined;
use super::{Exit, Ui};
use crate::fuzzer::Known;
use crate::{Result, report};

/// Keep a file of differences that are meant, for `fuzz --known`
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz known add findings 3f9a --reason 'gojq sorts the keys of objects'\n  \
    mirrorfuzz known list --file ci/known.toml")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The file of known differences
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        default_value = "known.toml",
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
        id: String,
        /// Why the difference is meant
        #[arg(long, short, value_name = "TEXT")]
        reason: String,
    },
    /// Check the file, and list its entries
    #[command(after_help = "Example:\n  mirrorfuzz known list --file ci/known.toml")]
    List,
}

pub fn run(Args { action, file }: Args, ui: &Ui) -> Result<Exit> {
    match action {
        Action::Add { folder, id, reason } => {
            let added = Known::add(&file, &folder, &id, &reason)?;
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
