//! `doctor`: which tools for `build` are here.

use mirrorfuzz_oracle::native;
use mirrorfuzz_programs::{cache_dir, catalogue};
use serde_json::json;

use super::{Exit, Ui};
use crate::{Result, report};

/// Say which compilers are here, and how to get the others
#[derive(clap::Args)]
#[command(after_help = "Only `build` needs these tools.\n\nExample:\n  mirrorfuzz doctor")]
pub struct Args {}

pub fn run(_: Args, ui: &Ui) -> Result<Exit> {
    let needs = catalogue::doctor();
    let cache = cache_dir().map(|folder| folder.display().to_string());
    let confinement = native::confinement().map(|it| it.to_string()).map_err(|why| why.to_string());
    let json = json!({ "cache": cache, "confinement": confinement.as_ref().ok(), "tools": needs });
    ui.result(&json, || report::catalogue::doctor(&needs, cache.as_deref(), confinement))?;
    Ok(Exit::Ok)
}
