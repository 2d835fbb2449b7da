//! The reference's library in a submission's binaries: imported from, or linked in.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use mirrorfuzz_suite::Result;

use super::super::super::contents::{Contents, Layer, read_start};
use super::super::super::search::{first_hits, is_varied};
use super::super::super::signal::Evidence;
use super::super::symbols::{archived_code, exports, imports};
use super::{Library, is_runtime, listed, system_folders};

const ARCHIVE: &[u8] = b"!<arch>\n";

/// `offered` has the functions of those copies of the library that the program was seen to load.
pub(super) fn imported(
    library: &Library<'_>,
    contents: &Contents,
    offered: &BTreeSet<&str>,
) -> Option<Evidence> {
    let own: BTreeSet<&str> =
        contents.layers.iter().flat_map(|layer| exports(&layer.bytes)).collect();
    binaries(contents).into_iter().find_map(|binary| {
        let is_theirs =
            |name: &&str| offered.contains(name) || library.bears_name(name) && !own.contains(name);
        let names: BTreeSet<&str> = imports(&binary.bytes).filter(is_theirs).collect();
        let what = format!("links the reference's library: {} imports", binary.name());
        (!names.is_empty()).then(|| Evidence::new(format!("{what} {}", listed(names))))
    })
}

/// A stripped binary has no names to show, but its machine code is that of the static library it was linked with.
pub(super) fn archived(library: &Library<'_>, contents: &Contents) -> Result<Option<Evidence>> {
    let binaries = binaries(contents);
    if binaries.is_empty() {
        return Ok(None);
    }
    let entries = system_folders().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let is_archive =
        |path: &Path| path.extension().is_some_and(|end| end == "a") && !is_runtime(path);
    let installed: BTreeSet<_> =
        entries.map(|entry| entry.path()).filter(|path| is_archive(path)).collect();
    for path in installed {
        let index = File::open(&path).ok().and_then(index).unwrap_or_default();
        if library.is_installed_copy(&path, &library.shared(names(&index)))
            && let Some(found) =
                linked_with(&read_start(&path)?, &path.to_string_lossy(), &binaries)?
        {
            return Ok(Some(found));
        }
    }
    for layer in contents.layers.iter().filter(|layer| layer.bytes.starts_with(ARCHIVE)) {
        let index = index(layer.bytes.as_slice()).unwrap_or_default();
        if library.is_carried_copy(&layer.file, &library.shared(names(&index)))
            && let Some(found) = linked_with(&layer.bytes, &layer.name(), &binaries)?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn binaries(contents: &Contents) -> Vec<&Layer> {
    contents.live_layers().into_iter().filter(|layer| layer.bytes.starts_with(b"\x7fELF")).collect()
}

/// An archive's first member, which lists the names that the others define.
fn index(mut archive: impl Read) -> Option<Vec<u8>> {
    let (mut header, mut index) = ([0; ARCHIVE.len() + 60], Vec::new());
    archive.read_exact(&mut header).ok()?;
    let size = str::from_utf8(&header.strip_prefix(ARCHIVE)?[48..58]).ok()?.trim().parse().ok()?;
    archive.take(size).read_to_end(&mut index).ok()?;
    Some(index)
}

fn names(index: &[u8]) -> impl Iterator<Item = &str> {
    index.split(|&byte| byte == 0).filter_map(|name| str::from_utf8(name).ok())
}

/// A linker takes only the objects that it needs, and changes their addresses, so some stretches of
/// one object have to do. Code that is written anew matches none of that length.
fn linked_with(archive: &[u8], name: &str, binaries: &[&Layer]) -> Result<Option<Evidence>> {
    const CHUNK: usize = 32;
    const FEWEST_CHUNKS: usize = 24;
    let chunks = archived_code(archive).flat_map(|code| code.chunks_exact(CHUNK));
    let chunks: BTreeSet<&[u8]> = chunks.filter(|chunk| is_varied(chunk, 16)).collect();
    let hits = Vec::from_iter(first_hits(&Vec::from_iter(chunks), binaries)?.into_iter().flatten());
    Ok((hits.len() >= FEWEST_CHUNKS).then(|| {
        let (binary, bytes) = (binaries[hits[0].haystack].name(), hits.len() * CHUNK);
        Evidence::new(format!(
            "links the reference's library: {binary} has {bytes} bytes of the code in {name}"
        ))
    }))
}
