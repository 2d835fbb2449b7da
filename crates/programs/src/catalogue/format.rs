//! The keys of `recipe.toml`.

use std::path::PathBuf;

use mirrorfuzz_suite::text::keys;
use serde::{Deserialize, Serialize};

use super::Target;
use super::source::Source;

/// The keys of each table that can change what is built.
pub(super) fn tables() -> [(&'static str, &'static [&'static str]); 5] {
    [
        ("", keys::of::<Spec>()),
        ("source", keys::of::<Source>()),
        ("build", keys::of::<Build>()),
        ("build.edit", keys::of::<Edit>()),
        ("build.step", keys::of::<Step>()),
    ]
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    /// What the program does, in a few words.
    pub description: String,
    pub version: String,
    /// An SPDX expression.
    pub licence: String,
    pub homepage: String,
    pub role: Role,
    /// The entry of which this is a rewrite.
    pub rewrites: Option<String>,
    /// The benchmark target for which this stands in, where it is not that target itself.
    pub stands_in_for: Option<String>,
    /// Where the module is known to differ from a native build.
    pub differences: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// An oracle.
    #[default]
    Reference,
    /// A candidate.
    Rewrite,
    /// An interpreter that runs candidates.
    Runtime,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub format: Option<u32>,
    pub name: Option<String>,
    /// `argv[0]`, where it is not the entry's name.
    pub command: Option<String>,
    #[serde(default)]
    pub docs: Vec<PathBuf>,
    #[serde(default)]
    pub about: About,
    #[serde(default, rename = "source")]
    pub sources: Vec<Source>,
    pub build: Build,
    /// More of the module's `program.toml`.
    #[serde(default)]
    pub module: toml::Table,
    /// More of the twin's.
    #[serde(default)]
    pub native: toml::Table,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub language: Language,
    pub opt_level: Option<String>,
    /// Rust: arguments for `cargo build`. Go: for `go build`, ending with the package.
    #[serde(default)]
    pub args: Vec<String>,
    /// C: the program uses `setjmp`.
    #[serde(default)]
    pub setjmp: bool,
    /// C: `false` gives the module plain wasi-libc.
    pub shim: Option<bool>,
    /// There is no module, and the native program is the entry.
    #[serde(default)]
    pub native_only: bool,
    /// The module's steps run the native twin.
    #[serde(default)]
    pub needs_twin: bool,
    /// The steps and the package's build scripts have no network, and cannot reach the user's files.
    #[serde(default)]
    pub confined: bool,
    #[serde(default, rename = "edit")]
    pub edits: Vec<Edit>,
    #[serde(default, rename = "step")]
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    C,
    #[serde(rename = "c++")]
    Cpp,
    Go,
    /// The steps bring their own compiler.
    Other,
}

/// Replaces each occurrence of a text in a file of the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub file: PathBuf,
    pub find: String,
    pub replace: String,
    pub only: Option<Target>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub run: String,
    pub only: Option<Target>,
}
