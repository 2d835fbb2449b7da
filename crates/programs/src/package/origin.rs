//! Where a package comes from, as the command line says it, and the pinned sources that this leads to.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Error, Result, input};

use super::debian;
use crate::archive::{head, is_archive};
use crate::catalogue::format::About;
use crate::catalogue::log::Log;
use crate::catalogue::source::Source;
use crate::catalogue::toolchain::{missing, output_of, which};
use crate::catalogue::{doctor, download, folders, mirrors};

/// A package, and perhaps which of its commands is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    place: Place,
    pub(super) command: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    /// A name, and after `@` perhaps a version.
    Crate(String),
    /// A name, and after `@` perhaps a release.
    Debian(String),
    Git(String),
    /// A folder or an archive.
    Local(PathBuf),
}

/// What a recipe needs to know of an origin.
#[derive(Default)]
pub(super) struct Pinned {
    pub sources: Vec<Source>,
    pub about: About,
}

impl Origin {
    /// `None` if `spec` is no package, but may be a program as it stands.
    pub fn parse(spec: &str) -> Result<Option<Self>> {
        let parts = spec.rsplit_once('#').filter(|_| !Path::new(spec).exists());
        let (spec, command) = parts.map_or((spec, None), |(spec, name)| (spec, Some(name.into())));
        let checked = |name: &str| match pattern(r"^\w[\w.+-]*(@\w[\w.+-]*)?$").is_match(name) {
            true => Ok(name.to_owned()),
            false => Err(Error::bad_input(format!("`{name}` cannot be a package's name"))),
        };
        let path = Path::new(spec);
        let place = if let Some(name) = spec.strip_prefix("crate:") {
            Place::Crate(checked(name)?)
        } else if let Some(name) = spec.strip_prefix("debian:") {
            Place::Debian(checked(name)?)
        } else if path.is_dir() || is_archive(&head(path)) {
            Place::Local(input::real_path(path)?)
        } else if pattern(r"^((https?|ssh|git|file)://|\w+@[\w.-]+:)").is_match(spec) {
            Place::Git(spec.to_owned())
        } else {
            return Ok(None);
        };
        Ok(Some(Self { place, command }))
    }

    /// What its program is likely to be called.
    pub fn name(&self) -> String {
        let whole = match (&self.command, &self.place) {
            (Some(name), _) => return name.clone(),
            (_, Place::Crate(name) | Place::Debian(name)) => {
                return name.split('@').next().unwrap_or_default().to_owned();
            }
            (_, Place::Git(address)) => {
                address.rsplit(['/', ':']).find(|it| !it.is_empty()).map(Into::into)
            }
            (_, Place::Local(path)) => path.file_name().map(|name| name.to_string_lossy()),
        };
        let ending = pattern(r"([-_]v?\d[\w.+~-]*|\.(git|zip|tgz|tar(\.\w+)?))$");
        ending.replace(&whole.unwrap_or_default(), "").into_owned()
    }

    /// Finds the sources. A repository is cloned into `clone`, since nothing else would hold it still.
    pub(super) fn pin(&self, clone: &Path, log: &Log) -> Result<Pinned> {
        let local = |path: &Path| Source { path: Some(path.to_owned()), ..Source::default() };
        match &self.place {
            Place::Crate(name) => pin_crate(name, log),
            Place::Debian(name) => {
                let (name, release) = name.split_once('@').unwrap_or((name, "stable"));
                debian::pin(name, release, log)
            }
            Place::Git(address) => {
                let version = self::clone(address, clone, log)?;
                Ok(Pinned {
                    sources: vec![local(clone)],
                    about: About { version, ..About::default() },
                })
            }
            Place::Local(path) => {
                let sha256 = path.is_file().then(|| download::sha256_of(path)).transpose()?;
                Ok(Pinned { sources: vec![Source { sha256, ..local(path) }], ..Pinned::default() })
            }
        }
    }
}

/// As it would be given, and alike for every path to one folder.
impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Crate(name) => write!(out, "crate:{name}"),
            Place::Debian(name) => write!(out, "debian:{name}"),
            Place::Git(address) => out.write_str(address),
            Place::Local(path) => path.display().fmt(out),
        }?;
        self.command.iter().try_for_each(|command| write!(out, "#{command}"))
    }
}

fn pin_crate(spec: &str, log: &Log) -> Result<Pinned> {
    which("cargo").ok_or_else(|| missing("Rust", &doctor::install("rust")))?;
    let mut cargo = Command::new("cargo");
    cargo.args(["info", "--color=never", "--", spec]).current_dir("/");
    let facts = log.capture("look the crate up", &mut cargo)?;
    let fact =
        |key: &str| facts.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    let name = facts.split_whitespace().next().unwrap_or_default();
    let version = fact("version: ").split(' ').next().unwrap_or_default();
    // Cargo has checked the file against its registry's index.
    let file = mirrors::ask_cargo(name, version, log)
        .map_err(|cause| Error::no_verdict(format!("cannot fetch {spec}: {cause}")))?;
    let source = Source {
        krate: Some(format!("{name}/{version}")),
        sha256: Some(download::sha256_of(&file)?),
        ..Source::default()
    };
    let [version, licence, homepage] =
        [version, fact("license: "), fact("repository: ")].map(Into::into);
    Ok(Pinned {
        sources: vec![source],
        about: About { version, licence, homepage, ..About::default() },
    })
}

/// Returns the commit.
fn clone(address: &str, folder: &Path, log: &Log) -> Result<String> {
    which("git").ok_or_else(|| missing("git", &doctor::install("git")))?;
    folders::remove(folder)?;
    let mut git = Command::new("git");
    git.args(["clone", "--quiet", "--depth=1", "--recurse-submodules", "--", address]).arg(folder);
    log.run("clone", git.env("GIT_TERMINAL_PROMPT", "0"))?;
    let commit = output_of(Command::new("git").arg("-C").arg(folder).args(["rev-parse", "HEAD"]));
    // It holds the address, and so perhaps a password.
    folders::remove(&folder.join(".git"))?;
    Ok(commit.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_suggests_its_programs_name() {
        for (spec, name) in [
            ("crate:sd@1.0.0", "sd"),
            ("debian:lua5.4@bookworm", "lua5.4"),
            ("debian:bc#dc", "dc"),
            ("https://example.test/me/tool.git", "tool"),
            ("git@example.test:tool-2.1/", "tool"),
        ] {
            assert_eq!(Origin::parse(spec).unwrap().unwrap().name(), name);
        }
        assert_eq!(Origin::parse("/bin/sh").unwrap(), None);
        assert!(Origin::parse("crate:--help").is_err() && Origin::parse("debian:a@../b").is_err());
    }
}
