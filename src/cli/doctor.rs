//! `doctor`: which tools for `build` are here, and what native programs can be given.

use mirrorfuzz_oracle::native::{self, Part};
use mirrorfuzz_programs::{cache_dir, catalogue};
use serde_json::json;

use super::{Exit, Ui};
use crate::{Result, report};

/// Say which compilers are here, and what this machine can give native programs
#[derive(clap::Args)]
#[command(after_help = "Only `build` needs these tools.\n\nExample:\n  mirrorfuzz doctor")]
pub struct Args {}

pub fn run(_: Args, ui: &Ui) -> Result<Exit> {
    let needs = catalogue::doctor();
    let cache = cache_dir().map(|folder| folder.display().to_string());
    let confinement = native::confinement().map(|it| it.to_string()).map_err(|why| why.to_string());
    let lacks = native::lacks()?;
    let world = Part::ALL.map(|part| (part, lacks.iter().find(|lack| lack.part == part)));
    let parts = world.map(|(part, lack)| {
        json!({ "name": part.name(), "given": lack.is_none(), "reason": lack.map(|it| &it.reason) })
    });
    let confined_by = confinement.as_ref().ok();
    let json =
        json!({ "cache": cache, "confinement": confined_by, "world": parts, "tools": needs });
    ui.result(&json, || report::catalogue::doctor(&needs, cache.as_deref(), confinement, &world))?;
    Ok(Exit::Ok)
}
