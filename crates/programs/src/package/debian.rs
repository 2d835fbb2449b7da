//! Looks a package up in Debian's indexes, which needs none of Debian's tools.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Error, Result};

use super::origin::Pinned;
use crate::archive::decompressed;
use crate::catalogue::download;
use crate::catalogue::format::About;
use crate::catalogue::log::Log;
use crate::catalogue::mirrors::{self, Place};
use crate::catalogue::source::Source;

const SOURCES: &str = "main/source/Sources.xz";
/// Go's libraries are source code, and the same in every processor's list.
const PACKAGES: &str = "main/binary-amd64/Packages.xz";
const LARGEST_INDEX: u64 = 512 << 20;

/// One package's fields.
#[derive(Clone, Copy)]
struct Paragraph<'a>(&'a str);

impl<'a> Paragraph<'a> {
    /// A field's value, with its further lines.
    fn get(self, name: &str) -> &'a str {
        let is_it = |&(at, _): &(usize, &str)| {
            (at == 0 || self.0[..at].ends_with('\n')) && self.0[at + name.len()..].starts_with(':')
        };
        let Some((at, _)) = self.0.match_indices(name).find(is_it) else { return "" };
        let rest = &self.0[at + name.len() + 1..];
        let end = rest.match_indices('\n').find(|(at, _)| !rest[at + 1..].starts_with(' '));
        rest[..end.map_or(rest.len(), |(at, _)| at)].trim()
    }

    /// The packages that a field lists, and of alternatives the first.
    fn names(self, field: &str) -> impl Iterator<Item = &'a str> {
        self.get(field).split(',').filter_map(|item| item.trim().split([' ', ':', '(', '|']).next())
    }

    /// The files that a field lists, each as its hash and its name.
    fn files(self, field: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.get(field).lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            words.next().zip(words.nth(1))
        })
    }
}

fn paragraphs(index: &str) -> impl Iterator<Item = Paragraph<'_>> {
    index.split("\n\n").map(Paragraph)
}

/// The upstream source of a binary or a source package, without Debian's patches.
pub(super) fn pin(name: &str, release: &str, log: &Log) -> Result<Pinned> {
    let indexes = Indexes::of(release, log)?;
    let index = indexes.read(SOURCES, log)?;
    let current = || {
        paragraphs(&index).filter(|it| it.0.contains(name) && it.get("Extra-Source-Only") != "yes")
    };
    let package = (current().filter(|it| it.names("Binary").any(|binary| binary == name)).last())
        .or_else(|| current().filter(|it| it.get("Package") == name).last())
        .ok_or_else(|| {
            Error::bad_input(format!("Debian {release} has no package {name} in main"))
        })?;

    let go_path = package.get("Go-Import-Path").split([',', ' ']).find(|path| !path.is_empty());
    let root = go_path.map(|path| Path::new("src").join(path)).unwrap_or_default();
    let tarball = pattern(r"(\.debian|\.orig-([\w-]+))?\.tar\.\w+$");
    let mut sources = Vec::new();
    for (sha256, file) in package.files("Checksums-Sha256") {
        let Some(parts) = tarball.captures(file) else { continue };
        // Debian's own folder often has a manual that upstream lacks.
        let into = parts.get(2).map(|name| name.as_str()).or(parts.get(1).map(|_| "debian"));
        let mut source = in_pool(&format!("{}/{file}", package.get("Directory")), sha256);
        source.into = into.map_or(root.clone(), |folder| root.join(folder));
        sources.push(source);
    }
    sources.sort_by_key(|source| source.into.iter().count());
    if go_path.is_some() {
        sources.extend(go_libraries(package, &indexes.read(PACKAGES, log)?));
    }
    let [version, homepage] = ["Version", "Homepage"].map(|field| package.get(field).to_owned());
    Ok(Pinned { sources, about: About { version, homepage, ..About::default() } })
}

fn in_pool(path: &str, sha256: &str) -> Source {
    let debian = Some(path.trim_start_matches("pool/main/").to_owned());
    Source { debian, sha256: Some(sha256.to_owned()), ..Source::default() }
}

/// The Go libraries that a package is built with, and those that they need, as parts of one `GOPATH`.
fn go_libraries(package: Paragraph<'_>, index: &str) -> Vec<Source> {
    let is_library = |name: &&str| name.starts_with("golang-") && name.ends_with("-dev");
    let libraries = Vec::from_iter(paragraphs(index).filter(|it| is_library(&it.get("Package"))));
    let fields = ["Build-Depends", "Build-Depends-Arch"];
    let mut wanted =
        Vec::from_iter(fields.iter().flat_map(|it| package.names(it)).filter(is_library));
    let (mut seen, mut sources) = (BTreeSet::new(), Vec::new());
    while let Some(name) = wanted.pop() {
        let library = (libraries.iter().rfind(|it| it.get("Package") == name)).or_else(|| {
            libraries.iter().find(|it| it.names("Provides").any(|other| other == name))
        });
        if let Some(library) = library.filter(|it| seen.insert(it.get("Package"))) {
            wanted.extend(library.names("Depends").filter(is_library));
            // One that only stands for another holds no code.
            if library.get("Section") != "oldlibs" {
                let source = in_pool(library.get("Filename"), library.get("SHA256"));
                sources.push(Source { folder: Some("usr/share/gocode".into()), ..source });
            }
        }
    }
    sources
}

/// Where a release's indexes are, and the text of the file that pins them.
struct Indexes {
    base: String,
    release: String,
}

impl Indexes {
    fn of(release: &str, log: &Log) -> Result<Self> {
        let base = format!("{}/dists/{release}", mirrors::debian_index().trim_end_matches('/'));
        let place = Place::under(&base, "InRelease");
        let text =
            download::open(&place, log).and_then(|it| io::read_to_string(it.take(LARGEST_INDEX)));
        let text = text.map_err(|cause| {
            Error::bad_input(format!(
                "cannot read Debian's release `{release}` at {place}: {cause}"
            ))
        })?;
        Ok(Self { base, release: text })
    }

    fn read(&self, name: &str, log: &Log) -> Result<String> {
        let (sha256, _) = (paragraphs(&self.release).flat_map(|it| it.files("SHA256")))
            .find(|(_, file)| *file == name)
            .ok_or_else(|| Error::no_verdict(format!("Debian's mirror lists no {name}")))?;
        let url = Some(format!("{}/{name}", self.base));
        let source = Source { url, sha256: Some(sha256.to_owned()), ..Source::default() };
        source.check().map_err(Error::no_verdict)?;
        let file = download::fetch(&source, log)?;
        let text = File::open(&file).and_then(decompressed);
        text.and_then(|stream| io::read_to_string(stream.take(LARGEST_INDEX)))
            .map_err(|cause| Error::io("read", &file, &cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_go_package_brings_what_its_libraries_need() {
        let library = |name: &str, more: &str| {
            format!(
                "Package: golang-{name}-dev\n{more}\nFilename: pool/main/{name}.deb\nSHA256: 0\n\n"
            )
        };
        let index =
            library("a", "Pre-Depends: golang-d-dev\nDepends: libc6,\n golang-old-dev (>= 1)")
                + &library("b", "Provides: golang-old-dev\nDepends: golang-a-dev")
                + &library("c", "Section: golang")
                + &library("d", "Section: golang");
        let package =
            Paragraph("Package: p\nBuild-Depends: dh-golang, golang-a-dev | golang-c-dev");
        let files = go_libraries(package, &index).into_iter().flat_map(|source| source.debian);
        assert_eq!(Vec::from_iter(files), ["a.deb", "b.deb"]);
    }
}
