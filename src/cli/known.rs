//! `known`: keeps the file of differences that are meant.

use std::path::{Path, PathBuf};

use mirrorfuzz::Result;
use mirrorfuzz::fuzz::{Entry, Known};
use mirrorfuzz::report::Table;
use mirrorfuzz::text::{printable, shell};
use serde_json::json;

use super::{Exit, Ui};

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
            let word = shell::word(file.as_os_str().as_encoded_bytes());
            if ui.json {
                ui.print_json(&json!({ "file": file.to_string_lossy(), "added": added }))?;
            } else {
                ui.print(format!("Added to {word}:\n\n{}", printable(added.as_bytes())));
                ui.print(format!(
                    "Check that it is no wider than you mean, and pass --known {word} to `fuzz`."
                ));
            }
        }
        Action::List => list(&file, ui)?,
    }
    Ok(Exit::Ok)
}

fn list(file: &Path, ui: &Ui) -> Result<()> {
    let (known, warnings) = Known::read(file)?;
    warnings.iter().for_each(|warning| ui.warn(warning));
    if ui.json {
        let with_line = |entry: &Entry| {
            let mut row = json!(entry);
            row["line"] = entry.line().into();
            row
        };
        return ui.print_json(
            &json!({ "known": Vec::from_iter(known.entries().iter().map(with_line)) }),
        );
    }
    let mut table = Table::new(["line", "effect", "reason"]);
    for entry in known.entries() {
        let effect = if entry.transforms() { "transforms outputs" } else { "matches cases" };
        table.row([&*entry.line().to_string(), effect, entry.reason()]);
    }
    ui.print(if table.is_empty() { "No known differences.".into() } else { table.terminal() });
    Ok(())
}
