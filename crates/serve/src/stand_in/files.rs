//! Finds the files that a call's arguments name, and makes the reference's changes to them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use mirrorfuzz_oracle::{Attributes, Entry, RelPath, Tree};
use mirrorfuzz_suite::text::counted;
use mirrorfuzz_suite::text::shell::path_starts;
use mirrorfuzz_suite::tree::{read_attributes, read_folder, write_attributes};
use mirrorfuzz_suite::{Case, Error, Outcome, Result, Watch, input};
use walkdir::WalkDir;

/// Where the reference sees files from outside the current folder.
const OUTSIDE: &str = "_outside";
/// No case can hold more.
const LARGEST_FILE: u64 = 128 << 20;
/// A larger folder is more likely a word that happens to be a folder's name, such as `target`.
const FOLDER_FILES: usize = 1000;
const FOLDER_BYTES: u64 = 4 << 20;
/// The reference has its own.
const DEVICES: [&[u8]; 4] = [b"/dev/null", b"/dev/stdin", b"/dev/stdout", b"/dev/stderr"];

/// The real file behind each path that stands for one from outside.
pub(super) type Outside = BTreeMap<RelPath, PathBuf>;

/// Adds to `case` what its arguments name. An argument that leads outside the folder is rewritten.
pub(super) fn gather(case: &mut Case, watch: &Watch) -> Result<Outside> {
    let mut outside = Outside::new();
    let here = std::env::current_dir().unwrap_or_default();
    let here = [here.as_os_str().as_bytes(), b"/"].concat();
    for arg in &mut case.args {
        // The reference has this folder under no absolute name. From `/`, any pattern would pass for a path.
        let inside = |&start: &usize| here.len() > 2 && arg[start..].starts_with(&here);
        if let Some(start) = path_starts(arg).into_iter().find(inside) {
            arg.splice(start..start + here.len(), *b"./");
        }
        for start in path_starts(arg) {
            let word = &arg[start..];
            let path = as_path(word);
            let kind = fs::metadata(path).ok().map(|found| found.file_type());
            let readable = kind.is_some_and(|kind| kind.is_file() || kind.is_fifo());
            // A lone `.` is far more often a pattern or a filter than this folder.
            if word == b"./" || kind.is_some_and(|kind| kind.is_dir()) && RelPath::new(word).is_ok()
            {
                add_folder(path, &mut case.files, watch)?;
            } else if let Ok(name) = RelPath::new(word) {
                let folders = name.parents().filter(|it| as_path(it.as_bytes()).is_dir());
                case.files.extend(folders.map(|folder| (folder, Entry::Dir)));
                if readable {
                    case.files.insert(name, read_file(path)?);
                }
            } else if readable && !DEVICES.contains(&word) {
                let folder = format!("{OUTSIDE}/{}/", outside.len() + 1);
                let name = path.file_name().unwrap_or_default().as_bytes();
                let name = RelPath::new([folder.as_bytes(), name].concat())?;
                case.files.insert(name.clone(), read_file(path)?);
                outside.insert(name.clone(), path.to_owned());
                arg.splice(start.., name.as_bytes().iter().copied());
                break;
            }
        }
    }
    case.attributes = read_attributes(&case.files, |name| place(name, &outside));
    Ok(outside)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn read_file(path: &Path) -> Result<Entry> {
    input::read_at_most(path, LARGEST_FILE, "a query").map(Entry::File)
}

fn add_folder(folder: &Path, files: &mut Tree, watch: &Watch) -> Result<()> {
    let prefix = folder.as_os_str().as_bytes();
    if let Ok(name) = RelPath::new(prefix) {
        files.insert(name, Entry::Dir);
    }
    let found = WalkDir::new(folder).min_depth(1).into_iter().flatten().take(FOLDER_FILES + 1);
    let sizes: Vec<u64> =
        found.flat_map(|it| it.metadata()).map(|it| it.len() * u64::from(it.is_file())).collect();
    let tree = if sizes.len() > FOLDER_FILES || sizes.iter().sum::<u64>() > FOLDER_BYTES {
        let (files, bytes) = (counted(FOLDER_FILES, "file"), FOLDER_BYTES >> 20);
        Err(Error::bad_input(format!("it holds over {files} or {bytes} MiB")))
    } else {
        read_folder(folder)
    };
    match tree {
        Ok(tree) => {
            for (path, entry) in tree {
                files.insert(RelPath::new([prefix, b"/", path.as_bytes()].concat())?, entry);
            }
        }
        Err(cause) => watch.note(&format!(
            "warning: the reference sees the folder {} as empty: {cause}",
            folder.display()
        )),
    }
    Ok(())
}

/// Makes the changes of a run of `case` in the current folder, and to the files from outside it.
pub(super) fn apply(mut case: Case, outcome: &Outcome, outside: &Outside) -> Result<()> {
    let (place, before) = (|name: &RelPath| place(name, outside), case.attributes.clone());
    let mut changes = outcome.changes.clone();
    // The reference may have opened a file or a folder to change it, or put a new file in its place.
    let mut open = Attributes { modes: before.modes.clone(), ..Attributes::default() };
    for name in changes.keys().flat_map(|name| name.parents().chain([name.clone()])) {
        if let Some((entry, mode)) = case.files.get(&name).zip(before.modes.get(&name)) {
            open.set_mode(&name, entry, mode | 0o600 | (entry.usual_mode() & 0o100));
        }
    }
    write_attributes(&case.files, [&before, &open], place)?;
    case.apply(outcome);
    // A name that has left its file is written afresh, and not through the link.
    let links = &case.attributes.hard_links;
    for (name, _) in before.hard_links.iter().filter(|(name, to)| links.get(name) != Some(to)) {
        let path = place(name);
        fs::remove_file(&path).map_err(|cause| Error::io("write", &path, &cause))?;
        changes.insert(name.clone(), case.files.get(name).cloned());
    }
    // What is made anew gets its mode again.
    open.modes
        .retain(|name, _| !changes.contains_key(name) || !case.attributes.modes.contains_key(name));
    let deletions = changes.iter().rev().filter(|(_, entry)| entry.is_none());
    for (name, entry) in deletions.chain(changes.iter().filter(|(_, entry)| entry.is_some())) {
        let path = place(name);
        change(&path, entry.as_ref()).map_err(|cause| Error::io("write", &path, &cause))?;
    }
    write_attributes(&case.files, [&open, &case.attributes], place)
}

/// What the reference wrote beside a file from outside, such as a backup, goes beside the real one.
fn place(name: &RelPath, outside: &Outside) -> PathBuf {
    let path = as_path(name.as_bytes());
    let beside = outside.iter().find_map(|(alias, real)| {
        let rest = path.strip_prefix(as_path(alias.as_bytes()).parent()?).ok()?;
        rest.file_name().and(Some(real.parent()?.join(rest)))
    });
    beside.unwrap_or_else(|| path.to_owned())
}

fn change(path: &Path, entry: Option<&Entry>) -> io::Result<()> {
    if let Ok(old) = path.symlink_metadata() {
        match entry {
            Some(Entry::Dir) if path.is_dir() => return Ok(()),
            // Never recursive: the folder may hold files that the reference did not see.
            _ if old.is_dir() => fs::remove_dir(path)?,
            Some(Entry::File(_)) => {}
            _ => fs::remove_file(path)?,
        }
    }
    match entry {
        Some(Entry::File(contents)) => fs::write(path, contents),
        Some(Entry::Dir) => fs::create_dir_all(path),
        Some(Entry::Link(target)) => symlink(as_path(target), path),
        None => Ok(()),
    }
}
