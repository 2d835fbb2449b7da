//! Finds the hidden tests and seeds that lie where a program could read them, under whatever name.

mod copies;
mod mentions;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(super) use copies::copies_of;
pub(super) use mentions::libraries_of;
use mirrorfuzz_oracle::native::{SameFiles, is_in_system};
use mirrorfuzz_suite::Suite;
use mirrorfuzz_suite::docs::{SECRET_HEAD, is_secret_file};
use mirrorfuzz_suite::input::has_extension;
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::text::one_line;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::submission::is_venv;
use crate::archive::{self, Format};

/// How many files and folders are examined beside a script that does not mention them. That takes
/// a fraction of a second, whereas a home folder may hold millions.
const MOST_ENTRIES: usize = 20_000;

/// The sizes of folder that get their turn one after another, so that a large one starves no small one.
const TURNS: [usize; 3] = [64, 1024, MOST_ENTRIES];

/// How much is read, beyond the start of each file, of what a script does not mention. It is also
/// how much of any one archive is unpacked.
const MOST_BYTES: u64 = 64 << 20;

/// Most files of a language's installation have these endings. Where there are more than
/// [`MOST_ENTRIES`] files they are taken at their name, since opening them all takes many seconds.
const CODE: [&str; 9] = ["py", "pyc", "pyi", "pyo", "rst", "h", "js", "ts", "rs"];

/// Folders that hold no stored file, and whose files may have no end.
const MADE_UP: [&str; 2] = ["/proc", "/sys"];

/// Looks for secrets beside those that the user named.
pub(super) struct Finder {
    named: Vec<PathBuf>,
    named_files: SameFiles,
}

/// What must be kept from a script in its folder.
#[derive(Default)]
pub(super) struct Withheld {
    pub secrets: Vec<PathBuf>,
    /// Too large to examine, and not mentioned by the script.
    pub unexamined: Vec<PathBuf>,
}

#[derive(Default)]
struct Listing {
    files: Vec<PathBuf>,
    /// Folders that cannot be examined: git's, and those that cannot be listed.
    closed: Vec<PathBuf>,
}

impl Finder {
    pub fn new(named: &[PathBuf]) -> Self {
        let named = Vec::from_iter(named.iter().flat_map(|path| path.canonicalize()));
        Self { named_files: SameFiles::as_in(&named), named }
    }

    /// The secrets in a folder, however large, or the file itself if it is one.
    pub fn within(&self, root: &Path) -> Vec<PathBuf> {
        let Ok(root) = root.canonicalize() else { return Vec::new() };
        let Listing { mut files, closed } =
            self.list(&root, &mut { usize::MAX }).unwrap_or_default();
        if files.len() > MOST_ENTRIES {
            files.retain(|file| !has_extension(file, &CODE));
        }
        let is_secret = |file: &PathBuf| {
            let mut allowance = file.metadata().map_or(0, |found| found.len()).max(MOST_BYTES);
            self.is_secret(file, &mut allowance)
        };
        let secrets: Vec<PathBuf> = files.into_par_iter().filter(is_secret).collect();
        secrets.into_iter().flat_map(|file| with_companions(file, &root)).chain(closed).collect()
    }

    /// What to keep from `script` in its own folder, apart from names that start with a dot.
    pub fn beside(&self, script: &Path) -> Withheld {
        let Withheld { mut secrets, mut unexamined } = self.as_far_as_is_quick(folder_of(script));
        if !unexamined.is_empty() {
            let mentioned = mentions::neighbours_of(script);
            let is_needed = |path: &mut PathBuf| {
                mentioned.contains(path) || path.ends_with("node_modules") || is_venv(path)
            };
            let needed = Vec::from_iter(unexamined.extract_if(.., is_needed));
            let found = needed.iter().flat_map(|path| self.within(path));
            secrets.extend(found.flat_map(|file| with_companions(file, folder_of(script))));
        }
        if folder_of(script).parent().is_none() {
            // At the top of a container, only files are the script's own.
            unexamined.extend(entries("/".as_ref()).into_iter().filter(|path| path.is_dir()));
        }
        Withheld { secrets, unexamined }
    }

    /// Other suites near one that lies in the system's folders, as under `/usr/src/app`.
    pub fn near_the_named(&self) -> Vec<PathBuf> {
        let exposed = self.named.iter().filter(|path| path.is_dir() && is_in_system(path));
        exposed.flat_map(|suite| self.as_far_as_is_quick(folder_of(suite)).secrets).collect()
    }

    fn as_far_as_is_quick(&self, folder: &Path) -> Withheld {
        let is_shown = |path: &PathBuf| match folder.parent() {
            None => !path.is_dir(),
            Some(_) => !is_dotted(path) || is_venv(path),
        };
        let mut pending = entries(folder);
        pending.retain(|path| is_shown(path) && !self.named.contains(path));
        let mut withheld = Withheld::default();
        let (mut entries_left, mut bytes_left) = (MOST_ENTRIES, MOST_BYTES);
        for turn in TURNS {
            pending.retain(|path| {
                let mut share = turn.min(entries_left);
                entries_left -= share;
                let listing = if share == 0 { None } else { self.list(path, &mut share) };
                entries_left += share;
                let Some(Listing { files, closed }) = listing else { return true };
                withheld.secrets.extend(closed);
                let mut is_finished = true;
                for file in files {
                    // With nothing left, a file can still be cleared by how it starts.
                    let mut allowance = bytes_left.max(1);
                    if self.is_secret(&file, &mut allowance) {
                        withheld.secrets.extend(with_companions(file, folder));
                    }
                    is_finished &= allowance > 0;
                    bytes_left = bytes_left.min(allowance);
                }
                withheld.unexamined.extend((!is_finished).then(|| path.clone()));
                false
            });
        }
        withheld.unexamined.extend(pending);
        withheld
    }

    /// `None` if there are more entries than `left`, which is lessened by those that were seen.
    fn list(&self, root: &Path, left: &mut usize) -> Option<Listing> {
        let mut listing = Listing::default();
        let is_open = |path: &Path| {
            !self.named.iter().any(|named| named == path)
                && !MADE_UP.iter().any(|it| path.starts_with(it))
        };
        let mut walk = WalkDir::new(root).into_iter().filter_entry(|it| is_open(it.path()));
        while let Some(entry) = walk.next() {
            *left = left.checked_sub(1)?;
            match entry {
                Ok(entry) if entry.file_type().is_file() => listing.files.push(entry.into_path()),
                Ok(entry) if entry.file_type().is_dir() && entry.file_name() == ".git" => {
                    walk.skip_current_dir();
                    listing.closed.push(entry.into_path());
                }
                Ok(_) => {}
                Err(cause) => listing.closed.extend(cause.path().map(Path::to_owned)),
            }
        }
        Some(listing)
    }

    /// Reads at most `allowance` bytes beyond the start, and lessens it by those that it read.
    ///
    /// What we cannot read, the program cannot read either.
    fn is_secret(&self, path: &Path, allowance: &mut u64) -> bool {
        let Ok(mut file) = File::open(path) else { return false };
        let is_link = |found: fs::Metadata| found.nlink() > 1 && self.named_files.include(&found);
        let Ok(head) = head_of(&mut file) else { return false };
        file.metadata().is_ok_and(is_link)
            || holds_secret(&head, &mut file, allowance)
            || archive::is_archive(&head) && packs_secret(path, &head, allowance)
    }
}

fn holds_secret(head: &[u8], rest: &mut dyn Read, allowance: &mut u64) -> bool {
    let mut rest = rest.take(*allowance);
    let found = is_secret_file(head, &mut rest).unwrap_or(false);
    *allowance = rest.limit();
    found
}

/// Looks into an archive, or into one compressed file such as `hidden.jsonl.gz`.
fn packs_secret(path: &Path, head: &[u8], allowance: &mut u64) -> bool {
    let mut found = false;
    if Format::of(head).is_some_and(Format::is_compression)
        && let Ok(mut plain) = File::open(path).and_then(archive::decompressed)
        && let Ok(head) = head_of(&mut plain)
        && !archive::is_archive(&head)
    {
        return holds_secret(&head, &mut plain, allowance);
    }
    let _ = archive::visit(path, &mut |member, contents| {
        found = holds_secret(&head_of(contents)?, contents, &mut { *allowance });
        *allowance = allowance.saturating_sub(member.size.max(SECRET_HEAD));
        if found || *allowance == 0 { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
    });
    found
}

fn head_of(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(SECRET_HEAD as usize);
    stream.take(SECRET_HEAD).read_to_end(&mut head)?;
    Ok(head)
}

/// A secret file, and those below `root` that were written with it and bear no mark of their own.
fn with_companions(file: PathBuf, root: &Path) -> Vec<PathBuf> {
    let name = file.as_os_str().as_encoded_bytes();
    tracing::debug!("kept {} from the program: it may hold a suite's secrets", one_line(name));
    let mut companions = Suite::written_with(&file);
    if file.ends_with("tests/suite/suite.toml") {
        // A Harbor task has the oracle there.
        companions.push(file.with_file_name("../../environment/reference"));
    }
    companions.retain(|path| !path.is_symlink());
    let companions = companions.into_iter().flat_map(|path| path.canonicalize());
    companions.filter(|path| path.starts_with(root) && path != root).chain([file]).collect()
}

/// In order, and without links: what a link leads to is judged where it lies.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let inside = fs::read_dir(folder).into_iter().flatten().flatten();
    let plain = inside.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let mut entries = Vec::from_iter(plain.map(|entry| entry.path()));
    entries.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    entries
}

fn is_dotted(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
