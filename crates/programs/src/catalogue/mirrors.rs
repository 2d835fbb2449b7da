//! Where a pinned file may be found: the machine's own package sources first, then the public ones.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::log::Log;
use super::source::Source;
use super::toolchain::output_of;

const DEBIAN: &str = "https://deb.debian.org/debian";
/// A day on which Debian's snapshot service holds every file that the catalogue pins.
const DEBIAN_SNAPSHOT: &str = "https://snapshot.debian.org/archive/debian/20250901T000000Z";

#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    File(PathBuf),
    Web(String),
    /// Whichever registry Cargo is set up to use.
    Cargo {
        name: String,
        version: String,
    },
    /// A project's page on a Python package index.
    PythonIndex {
        page: String,
        file_name: String,
    },
}

impl Place {
    pub fn under(base: &str, path: &str) -> Self {
        Self::at(&format!("{}/{path}", base.trim_end_matches('/')))
    }

    fn at(address: &str) -> Self {
        if address.starts_with("http://") || address.starts_with("https://") {
            return Self::Web(address.to_owned());
        }
        let path = address.strip_prefix("file://").or(address.strip_prefix("file:"));
        Self::File(path.unwrap_or(address).into())
    }
}

impl Display for Place {
    /// A mirror's address may hold a password, which stays out of messages and logs.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            Self::Cargo { .. } => out.write_str("Cargo's registry"),
            Self::Web(url) | Self::PythonIndex { page: url, .. } => {
                let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
                let host_end = rest.find('/').unwrap_or(rest.len());
                let host_start = rest[..host_end].rfind('@').map_or(0, |at| at + 1);
                write!(out, "{scheme}://{}", &rest[host_start..])
            }
        }
    }
}

/// The places to try, in order.
pub fn places(source: &Source) -> Vec<Place> {
    let file_name = source.file_name().unwrap_or_default();
    let mut places = Vec::from_iter(source.path.clone().map(Place::File));
    places.extend(variable("MIRRORFUZZ_MIRROR").map(|base| Place::under(&base, &file_name)));
    if let Some((name, version)) = source.crate_and_version() {
        places.push(Place::Cargo { name: name.to_owned(), version: version.to_owned() });
        places
            .push(Place::under("https://static.crates.io/crates", &format!("{name}/{file_name}")));
    }
    let in_pool = source.debian.as_ref().map(|path| format!("pool/main/{path}"));
    if let Some(path) = &in_pool {
        let bases = variable("MIRRORFUZZ_DEBIAN").into_iter().chain(apt_mirrors());
        let bases = bases.chain([DEBIAN.to_owned()]);
        places.extend(bases.map(|base| Place::under(&base, path)));
    }
    if let Some(path) = &source.conda {
        let bases = conda_alias().into_iter().chain(["https://conda.anaconda.org".to_owned()]);
        places.extend(bases.map(|base| Place::under(&base, &format!("conda-forge/{path}"))));
    }
    if let Some(path) = &source.pypi {
        let project = file_name.split('-').next().unwrap_or_default();
        places.extend(python_index().map(|index| Place::PythonIndex {
            page: format!("{}/{project}/", index.trim_end_matches('/')),
            file_name: file_name.clone(),
        }));
        places.push(Place::under("https://files.pythonhosted.org/packages", path));
    }
    places.extend(source.url.as_deref().map(Place::at));
    // A file leaves Debian's mirrors with its release.
    if let Some(path) = &in_pool {
        let bases = ["https://archive.debian.org/debian", DEBIAN_SNAPSHOT];
        places.extend(bases.map(|base| Place::under(base, path)));
    }
    places.dedup();
    places
}

/// The mirror that says what Debian's files are. Nothing else vouches for its word, so it is one that is
/// reached securely.
pub fn debian_index() -> String {
    let secure = apt_mirrors().into_iter().find(|base| base.starts_with("https://"));
    variable("MIRRORFUZZ_DEBIAN").or(secure).unwrap_or(DEBIAN.to_owned())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn apt_mirrors() -> Vec<String> {
    let parts = fs::read_dir("/etc/apt/sources.list.d").into_iter().flatten().flatten();
    let mut lists: Vec<_> = parts.map(|part| part.path()).collect();
    lists.retain(|list| list.extension().is_some_and(|kind| kind == "list" || kind == "sources"));
    lists.sort();
    lists.insert(0, "/etc/apt/sources.list".into());
    let texts: Vec<_> = lists.iter().filter_map(|list| fs::read_to_string(list).ok()).collect();
    debian_addresses(&texts.join("\n"))
}

/// The addresses of Debian's main archive in apt's source lists, in either of their formats.
fn debian_addresses(lists: &str) -> Vec<String> {
    let mut found = Vec::new();
    let lines = lists.lines().map(str::trim);
    let lines = lines.filter(|line| line.starts_with("deb") || line.starts_with("URIs:"));
    for word in lines.flat_map(str::split_whitespace).map(|word| word.trim_end_matches('/')) {
        let known = ["http:", "https:", "file:"].iter().any(|scheme| word.starts_with(scheme));
        if known && word.ends_with("/debian") && !found.iter().any(|seen| seen == word) {
            found.push(word.to_owned());
        }
    }
    found
}

fn conda_alias() -> Option<String> {
    variable("CONDA_CHANNEL_ALIAS").or_else(|| {
        let settings = fs::read_to_string(dirs::home_dir()?.join(".condarc")).ok()?;
        let alias = settings.lines().find_map(|line| line.strip_prefix("channel_alias:"))?;
        Some(alias.trim().trim_matches(['"', '\'']).to_owned())
    })
}

fn python_index() -> Option<String> {
    variable("PIP_INDEX_URL")
        .or_else(|| output_of(Command::new("pip3").args(["config", "get", "global.index-url"])))
}

/// The address of a file on an index's page.
pub fn link_to(file_name: &str, page: &str, html: &str) -> Option<String> {
    let links = html.split("href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next());
    let link = links.into_iter().find(|link| link.ends_with(file_name))?;
    if link.contains("://") {
        return Some(link.to_owned());
    }
    let mut parts: Vec<&str> = page.trim_end_matches('/').split('/').collect();
    // The scheme, an empty part and the host.
    const ORIGIN: usize = 3;
    if link.starts_with('/') {
        parts.truncate(ORIGIN);
    }
    for part in link.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match part {
            ".." => parts.truncate(ORIGIN.max(parts.len() - 1)),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub fn cargo_home() -> Option<PathBuf> {
    variable("CARGO_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cargo")))
}

/// The crate's file in Cargo's own cache, where `cargo info` puts it.
pub fn ask_cargo(name: &str, version: &str, log: &Log) -> io::Result<PathBuf> {
    let file_name = format!("{name}-{version}.crate");
    let cached = || {
        let registries = fs::read_dir(cargo_home()?.join("registry/cache")).ok()?.flatten();
        registries.map(|registry| registry.path().join(&file_name)).find(|file| file.is_file())
    };
    cached()
        .or_else(|| {
            log.note(&format!("fetching {file_name} through Cargo"));
            let mut cargo = Command::new("cargo");
            cargo.args(["info", "--", &format!("{name}@{version}")]).current_dir(Path::new("/"));
            log.run("ask Cargo", &mut cargo).ok().and_then(|()| cached())
        })
        .ok_or_else(|| io::Error::other("`cargo info` did not bring it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mirrors_of_the_main_archive_are_taken_from_apt() {
        let lists = "# deb http://old.test/debian x\ndeb [arch=amd64] http://a.test/debian/ stable main\n\
                     URIs: http://a.test/debian https://b.test/debian\nURIs: http://a.test/debian-security";
        assert_eq!(debian_addresses(lists), ["http://a.test/debian", "https://b.test/debian"]);
    }

    #[test]
    fn a_link_on_an_index_page_may_be_relative() {
        let link = |href: &str| {
            link_to("z.whl", "https://i.test/r/simple/z/", &format!("<a href=\"{href}#sha256=0\">"))
        };
        assert_eq!(link("../../files/z.whl").unwrap(), "https://i.test/r/files/z.whl");
        assert_eq!(link("/files/z.whl").unwrap(), "https://i.test/files/z.whl");
        assert_eq!(link("https://o.test/z.whl").unwrap(), "https://o.test/z.whl");
        assert_eq!(link("y.whl"), None);
    }

    #[test]
    fn a_password_in_an_address_is_not_shown() {
        let place = Place::under("https://me:secret@m.test/debian/", "a@1.deb");
        assert_eq!(place.to_string(), "https://m.test/debian/a@1.deb");
    }
}
