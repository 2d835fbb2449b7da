//! Tells from a package's files in which language it is, and which command it is about.

use std::path::{Path, PathBuf};

use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Error, Result};
use serde::Deserialize;

use crate::catalogue::format::{Build, Edit, Language};
use crate::catalogue::log::Log;
use crate::catalogue::system::{is_c, is_cpp};
use crate::catalogue::toolchain::{Target, rust};
use crate::catalogue::{choice, folders};

/// Conditions that mean a browser to those who write them, and the one that is true only there.
const FOR_BROWSERS: [&str; 2] = [r#"target_family = "wasm""#, r#"target_arch = "wasm32""#];
const IN_A_BROWSER: &str = r#"target_os = "unknown""#;

/// A package's unpacked source.
pub(super) struct Unpacked<'a> {
    pub tree: &'a Path,
    /// The package's own part of that, which in a `GOPATH` is not all.
    pub own: &'a Path,
    pub name: &'a str,
    /// Whether the user has asked for the command of that name.
    pub is_exact: bool,
    pub log: &'a Log<'a>,
}

impl Unpacked<'_> {
    /// How to build it, and its command, unless only building tells.
    pub fn plan(&self) -> Result<(Build, Option<String>)> {
        let files = folders::files(self.own)?;
        let own = Vec::from_iter(files.iter().filter(|file| !choice::is_aside(file)));
        let count = |is_it: fn(&Path) -> bool| own.iter().filter(|file| is_it(file)).count();
        let (c, cpp) = (count(is_c), count(is_cpp));
        if self.own.join("Cargo.toml").is_file() {
            self.rust(&own)
        } else if count(|file| has_extension(file, &["go"])) > c + cpp {
            self.go(&own)
        } else if c + cpp > 0 {
            Ok((plain(if cpp > 0 { Language::Cpp } else { Language::C }), None))
        } else {
            Err(Error::bad_input(format!(
                "it has no Rust, Go, C or C++ to build; install it, and onboard the command `{}`",
                self.name
            )))
        }
    }

    fn choose(&self, names: &[String]) -> Result<usize> {
        choice::choose(names, self.name, self.is_exact).map_err(Error::bad_input)
    }

    fn rust(&self, files: &[&PathBuf]) -> Result<(Build, Option<String>)> {
        rust::isolate_package(self.own)?;
        let mut cargo = rust::cargo_about("metadata", self.own);
        let text =
            self.log.capture("read Cargo.toml", cargo.args(["--no-deps", "--format-version=1"]))?;
        let metadata: Metadata = serde_json::from_str(&text).map_err(|cause| {
            Error::no_verdict(format!("Cargo's metadata is unreadable: {cause}"))
        })?;
        let mut programs = Vec::new();
        for member in &metadata.packages {
            let bins = member.targets.iter().filter(|target| target.kind == ["bin"]);
            programs.extend(bins.map(|bin| (&member.name, bin)));
        }
        let names = Vec::from_iter(programs.iter().map(|(_, bin)| bin.name.clone()));
        let (member, bin) = programs[self.choose(&names)?];
        let mut build = plain(Language::Rust);
        build.args = ["--package", member, "--bin", &bin.name].map(String::from).into();
        build.args.extend(bin.required_features.iter().map(|it| format!("--features={it}")));
        for file in
            files.iter().filter(|it| has_extension(it, &["rs"]) || it.ends_with("Cargo.toml"))
        {
            let text = String::from_utf8_lossy(&input::read(&self.own.join(file))?).into_owned();
            // A package that knows WASI means what it says.
            for find in
                FOR_BROWSERS.iter().filter(|it| text.contains(*it) && !text.contains("wasi"))
            {
                let (file, find, replace) = (file.into(), find.to_string(), IN_A_BROWSER.into());
                build.edits.push(Edit { file, find, replace, only: Some(Target::Module) });
            }
        }
        Ok((build, Some(bin.name.clone())))
    }

    fn go(&self, files: &[&PathBuf]) -> Result<(Build, Option<String>)> {
        let [main, ignored] = [r"(?m)^package main\b", r"(?m)^//go:build ignore\b"].map(pattern);
        let is_program = |file: &&&PathBuf| {
            let is_own = !file.iter().any(|part| part == "vendor" || part == "testdata");
            let text = || input::read(&self.own.join(file)).unwrap_or_default();
            is_own && has_extension(file, &["go"]) && {
                let text = String::from_utf8_lossy(&text()).into_owned();
                main.is_match(&text) && text.contains("\nfunc main(") && !ignored.is_match(&text)
            }
        };
        let mut packages = Vec::from_iter(files.iter().filter(is_program).map(|it| folder_of(it)));
        packages.dedup();
        let name = |package: &&Path| match package.file_name() {
            Some(name) => name.to_string_lossy().into_owned(),
            None => self.name.to_owned(),
        };
        let names = Vec::from_iter(packages.iter().map(name));
        let chosen = self.choose(&names)?;
        let top = self.own.strip_prefix(self.tree.join("src")).unwrap_or(Path::new("."));
        let package: PathBuf = top.join(packages[chosen]).components().collect();
        let mut build = plain(Language::Go);
        build.args = vec![package.display().to_string()];
        Ok((build, Some(names[chosen].clone())))
    }
}

fn plain(language: Language) -> Build {
    let (opt_level, args, setjmp, shim, native_only, needs_twin, confined) = Default::default();
    let (edits, steps) = Default::default();
    Build {
        language,
        opt_level,
        args,
        setjmp,
        shim,
        native_only,
        needs_twin,
        confined,
        edits,
        steps,
    }
}

/// As much of `cargo metadata` as says which programs there are.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    targets: Vec<CargoTarget>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
    #[serde(default)]
    required_features: Vec<String>,
}
