//! Real programs, built to WASI from recipes.
//!
//! A [`Recipe`] pins sources and says how to compile them. [`build`] turns one into an entry in the
//! cache, which [`find`] then finds by name. [`build_tree`] needs no recipe.

pub(crate) mod c_tree;
pub(crate) mod choice;
pub(crate) mod confine;
pub(crate) mod doctor;
pub(crate) mod download;
pub(crate) mod entry;
pub(crate) mod folders;
pub(crate) mod format;
pub(crate) mod job;
pub(crate) mod log;
pub(crate) mod mirrors;
pub(crate) mod recipe;
pub(crate) mod shelf;
pub(crate) mod source;
pub(crate) mod system;
pub(crate) mod toolchain;
mod tree;

use std::path::{Path, PathBuf};

pub use doctor::{Need, Readiness, doctor};
pub use entry::{Departure, Product, add_probes, build, build_apart, state, unpack};
pub use format::{About, Role};
use mirrorfuzz_suite::{Error, Result, store};
pub use recipe::Recipe;
pub use toolchain::rust::is_part_of;
pub use toolchain::{Flags, Target, which};
pub use tree::{TreeOptions, build_tree};

use self::shelf::Shelf;

/// What is on this machine of one catalogue entry.
#[derive(Clone, Debug)]
pub struct Built {
    /// The `program.toml` that runs the module, or the twin where only that is built.
    pub program: PathBuf,
    /// The `program.toml` that runs the native twin, if it is built.
    pub native: Option<PathBuf>,
    pub docs: Vec<PathBuf>,
    /// A folder of seed cases, in the form that `--corpus` takes.
    pub corpus: Option<PathBuf>,
    /// The scope file, if only a part of the program is under test.
    pub scope: Option<PathBuf>,
}

/// The entry of this name: `None` if there is none, an error that says how to build it if it is not built.
///
/// An entry built from an older recipe is still found.
pub fn find(name: &str) -> Result<Option<Built>> {
    find_for(name, Target::Module)
}

/// Like [`find`], but either form of the entry will do.
pub fn find_any(name: &str) -> Result<Option<Built>> {
    find(name).or_else(|_| find_for(name, Target::Native))
}

/// Like [`find`], but it is the given form of the entry that must be built.
pub(crate) fn find_for(name: &str, target: Target) -> Result<Option<Built>> {
    if !recipe::is_name(name) {
        return Ok(None);
    }
    let recipe = Recipe::embedded(name)?;
    let shelf = match Shelf::open() {
        Ok(shelf) => shelf,
        Err(error) => return recipe.map_or(Ok(None), |_| Err(error)),
    };
    let has_no_module = recipe.as_ref().is_some_and(|recipe| !recipe.has_module());
    let target = if has_no_module { Target::Native } else { target };
    let manifest = |target| existing(&shelf.product(name, target).join(entry::MANIFEST));
    let (module, native) = (manifest(Target::Module), manifest(Target::Native));
    let wanted = if target == Target::Module { &module } else { &native };
    let Some(wanted) = wanted.clone() else {
        if recipe.is_none() && module.is_none() && native.is_none() {
            return Ok(None);
        }
        let spec = if recipe.is_some() { name } else { "RECIPE" };
        return Err(Error::bad_input(match target {
            Target::Module if recipe.is_none() => {
                format!(
                    "{name} has no module; name it as {name}:native, or run `mirrorfuzz build {spec}`"
                )
            }
            _ if target == Target::Module || has_no_module => {
                format!("{name} is not built; run `mirrorfuzz build {spec}`")
            }
            _ => format!(
                "the native twin of {name} is not built; run `mirrorfuzz build {spec} --native`"
            ),
        }));
    };
    let seeds = match &recipe {
        Some(recipe) => entry::lay_out_seeds(&shelf, recipe)?,
        None => shelf.entry(name).join("seeds"),
    };
    let docs = shelf.entry(name).join("docs");
    let docs = folders::files(&docs).unwrap_or_default().into_iter().map(|file| docs.join(file));
    Ok(Some(Built {
        program: module.unwrap_or(wanted),
        native,
        docs: docs.filter(|file| !file.ends_with(shelf::STAMP)).collect(),
        corpus: existing(&seeds.join(recipe::CORPUS)),
        scope: existing(&seeds.join(recipe::SCOPE)),
    }))
}

/// The entry whose module is at `path`, which is what [`build`] gives.
pub(crate) fn entry_at(path: &Path) -> Option<String> {
    let folder = store::resolve(store::folder_of(path));
    let name = folder.parent()?.file_name()?.to_str()?;
    store::is_same(&Shelf::open().ok()?.product(name, Target::Module), &folder).then(|| name.into())
}

/// Where an executable has the copy of itself that reports its coverage: `tool.probed` for `tool`.
pub fn probed_path(executable: &Path) -> PathBuf {
    executable.with_added_extension("probed")
}

/// A copy that is older than its executable is of other code.
pub fn has_probed_copy(executable: &Path) -> bool {
    let copy = probed_path(executable);
    copy.is_file() && !folders::is_older(&copy, executable)
}

/// How far one form of an entry is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Not in the cache.
    Absent,
    /// Built from an older recipe. It runs, and [`build`] would replace it.
    Outdated,
    /// Up to date.
    Built,
}

pub(crate) fn existing(path: &Path) -> Option<PathBuf> {
    path.exists().then(|| path.to_owned())
}
