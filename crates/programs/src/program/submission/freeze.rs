//! Copies a submission, from a folder or an archive, to where nothing else can change it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::native::SameFiles;
use mirrorfuzz_suite::store::lone_folder;
use mirrorfuzz_suite::{Error, Result, input};
use walkdir::WalkDir;

use super::stale::{has_cache_tag, is_venv};
use super::{BUILD_SCRIPT, marks};
use crate::archive::{self, FileType, Member, Quota, Writer};

const QUOTA: Quota =
    Quota::new(4 << 30, 500_000, "a submission holds at most 4 GiB in 500,000 files");

/// What is left out of an archive still takes time to skip.
const CLUTTER_QUOTA: Quota =
    Quota::new(4 << 30, 500_000, "`.git` and the like may hold at most 4 GiB in 500,000 files");

/// What only the original can tell of the files in a copy.
#[derive(Default)]
pub(super) struct Frozen {
    /// Those that were hard links to a secret.
    pub linked: Vec<PathBuf>,
    /// Virtual environments that are marked as caches, and so are no part of the digest.
    pub caches: Vec<PathBuf>,
}

/// Makes the folder `target` a copy of `origin`. Nothing is written if that is too large.
pub(super) fn freeze(origin: &Path, target: &Path, secrets: &[PathBuf]) -> Result<Frozen> {
    if origin.is_dir() {
        return copy_folder(origin, target, secrets);
    }
    unpack(origin, target).map_err(|cause| Error::io("unpack", origin, &cause))?;
    Ok(Frozen::default())
}

fn unpack(origin: &Path, target: &Path) -> io::Result<()> {
    let (mut kept, mut skipped) = (QUOTA, CLUTTER_QUOTA);
    archive::visit(origin, &mut |member, _| {
        if is_clutter(&member.name) { &mut skipped } else { &mut kept }.admit(member.size)
    })?;
    let all = target.with_extension("unpacked");
    let mut writer = Writer::new(&all, QUOTA)?;
    archive::visit(origin, &mut |member, contents| {
        if is_clutter(&member.name) { Ok(()) } else { writer.add(member, contents) }
    })?;
    // `tar czf submission.tar.gz folder` is as common as `tar czf submission.tar.gz -C folder .`
    fs::rename(lone_folder(&all), target)
}

fn copy_folder(named: &Path, target: &Path, secrets: &[PathBuf]) -> Result<Frozen> {
    let origin = input::real_path(named)?;
    let secret_files = SameFiles::as_in(secrets);
    let secrets = Vec::from_iter(secrets.iter().flat_map(|secret| secret.canonicalize()));
    let builds = origin.join(BUILD_SCRIPT).is_file();
    let is_cache = |path: &Path| builds && has_cache_tag(path);
    let wanted = |path: &Path| {
        let name = path.strip_prefix(&origin).unwrap_or(path);
        let is_old_build = is_cache(path) && !(is_venv(path) && is_mentioned(name, &origin));
        !(is_clutter(name)
            || is_old_build
            || target.starts_with(path)
            || secrets.iter().any(|it| it == path))
    };
    let (mut members, mut frozen, mut quota) = (Vec::new(), Frozen::default(), QUOTA);
    for entry in WalkDir::new(&origin).min_depth(1).into_iter().filter_entry(|it| wanted(it.path()))
    {
        let path = entry.map_err(|cause| input::walk_error(named, cause))?.into_path();
        let failed = |cause| Error::io("copy", &path, &cause);
        let found = path.symlink_metadata().map_err(failed)?;
        let member = describe(&path, &origin, &found).map_err(failed)?;
        quota.admit(member.size).map_err(|cause| Error::io("copy", named, &cause))?;
        if found.is_file() && found.nlink() > 1 && secret_files.include(&found) {
            frozen.linked.push(target.join(&member.name));
        }
        if found.is_dir() && is_cache(&path) {
            frozen.caches.push(target.join(&member.name));
        }
        members.push(member);
    }

    let mut writer = Writer::new(target, QUOTA).map_err(|it| Error::io("create", target, &it))?;
    for member in members {
        let path = origin.join(&member.name);
        let added = match member.kind {
            FileType::File => {
                File::open(&path).and_then(|file| writer.add(&member, &mut file.take(member.size)))
            }
            _ => writer.add(&member, &mut io::empty()),
        };
        added.map_err(|cause| Error::io("copy", &path, &cause))?;
    }
    Ok(frozen)
}

fn describe(path: &Path, origin: &Path, found: &fs::Metadata) -> io::Result<Member> {
    let (kind, size) = match found.file_type() {
        kind if kind.is_file() => (FileType::File, found.len()),
        kind if kind.is_dir() => (FileType::Folder, 0),
        kind if kind.is_symlink() => (FileType::Link(fs::read_link(path)?), 0),
        _ => (FileType::Other, 0),
    };
    Ok(Member {
        name: path.strip_prefix(origin).unwrap_or(path).to_owned(),
        kind,
        size,
        executable: found.permissions().mode() & 0o100 != 0,
        modified: found.modified().ok(),
    })
}

/// Whether one of the files that say how to build or start the submission holds this name.
fn is_mentioned(name: &Path, origin: &Path) -> bool {
    const LONGEST_SCRIPT: u64 = 1 << 20;
    let is_script =
        |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.len() < LONGEST_SCRIPT);
    let mut texts = marks().map(|mark| origin.join(mark)).filter(is_script).flat_map(fs::read);
    texts.any(|text| memchr::memmem::find(&text, name.as_os_str().as_bytes()).is_some())
}

/// What tools leave behind. It would make the digest vary, and `.git` may hold the hidden tests.
fn is_clutter(name: &Path) -> bool {
    let clutter = |part: &[u8]| {
        matches!(part, b".git" | b"__pycache__" | b".DS_Store" | b"__MACOSX")
            || part.starts_with(b"._")
    };
    name.iter().any(|part| clutter(part.as_bytes()))
}
