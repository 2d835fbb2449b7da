//! A case's files, from one step of a plan to the next, and between a real folder and memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use mirrorfuzz_oracle::{Attributes, Changes, Entry, RelPath, Tree, apply_changes};
use walkdir::WalkDir;

use crate::{Case, Error, Outcome, Result, input};

/// Reads the files, folders and links below `folder`. Links are not followed.
pub fn read_folder(folder: &Path) -> Result<Tree> {
    fs::read_dir(folder).map_err(|cause| Error::io("read the folder", folder, &cause))?;
    let mut tree = Tree::new();
    for found in WalkDir::new(folder).min_depth(1) {
        let found = found.map_err(|cause| input::walk_error(folder, cause))?;
        let (path, kind) = (found.path(), found.file_type());
        let entry = if kind.is_dir() {
            Ok(Entry::Dir)
        } else if kind.is_symlink() {
            fs::read_link(path).map(|target| Entry::Link(target.into_os_string().into_vec()))
        } else if kind.is_file() {
            fs::read(path).map(Entry::File)
        } else {
            Err(io::Error::other("a case holds only files, folders and links"))
        };
        let inside = path.strip_prefix(folder).unwrap_or(path);
        let entry = entry.map_err(|cause| Error::io("read", path, &cause))?;
        tree.insert(RelPath::new(inside.as_os_str().as_bytes())?, entry);
    }
    Ok(tree)
}

/// Writes `tree` into `folder`, which is created if need be. Nothing is written outside it.
pub fn write_folder(folder: &Path, tree: &Tree) -> Result<()> {
    let root = fs::create_dir_all(folder)
        .and_then(|()| Dir::open_ambient_dir(folder, ambient_authority()))
        .map_err(|cause| Error::io("create", folder, &cause))?;
    for (path, entry) in tree {
        let path = Path::new(OsStr::from_bytes(path.as_bytes()));
        let write = || {
            root.create_dir_all(path.parent().unwrap_or(path))?;
            match entry {
                Entry::File(contents) => root.write(path, contents),
                Entry::Dir => root.create_dir_all(path),
                Entry::Link(target) => root.symlink_contents(OsStr::from_bytes(target), path),
            }
        };
        write().map_err(|cause| Error::io("write", &folder.join(path), &cause))?;
    }
    Ok(())
}

/// What the steps of a plan have left so far.
#[derive(Default)]
pub struct WorkingFolder {
    files: Tree,
    attributes: Attributes,
}

impl WorkingFolder {
    /// The case that runs for `step`: its own files replace whatever was left in their way.
    pub fn start<'a>(&mut self, step: &'a Case) -> Cow<'a, Case> {
        let Self { mut files, attributes: left } = std::mem::take(self);
        if files.is_empty() {
            return Cow::Borrowed(step);
        }
        // This lists the folders that are only implied.
        apply_changes(&mut files, &Changes::new());
        let folders = step.files.keys().flat_map(RelPath::parents);
        let mut laid: Changes = folders.map(|path| (path, Some(Entry::Dir))).collect();
        laid.retain(|path, _| files.get(path) != Some(&Entry::Dir));
        laid.extend(step.files.iter().map(|(path, entry)| (path.clone(), Some(entry.clone()))));
        apply_changes(&mut files, &laid);

        let own = step.attributes.of(&step.files);
        let kept = first_names(&left).filter(|(name, _)| !laid.contains_key(name));
        let marks = (kept.map(|(name, first)| (name, (first, false))))
            .chain(first_names(&own).map(|(name, first)| (name, (first, true))));
        let mut modes = left.modes.clone();
        modes.retain(|path, _| !laid.contains_key(path));
        modes.extend(own.modes.clone());
        let mut attributes = Attributes { modes, ..Attributes::default() }.of(&files);
        attributes.hard_links = still_linked(marks, &files, &attributes);
        let (args, env, stdin) = (step.args.clone(), step.env.clone(), step.stdin.clone());
        Cow::Owned(Case { args, env, stdin, files, attributes, ..*step })
    }

    /// Keeps what a run of `start` has left, for the next step.
    pub fn keep(&mut self, start: Cow<'_, Case>, outcome: &Outcome) {
        let mut case = start.into_owned();
        case.apply(outcome);
        *self = Self { files: case.files, attributes: case.attributes };
    }
}

/// What stands at `path`, which may be a folder that is only implied by what lies in it.
pub fn entry_at<'a>(tree: &'a Tree, path: &RelPath) -> Option<&'a Entry> {
    let longer = tree.range(path..).map(|(other, _)| other);
    let mut longer = longer.take_while(|other| other.as_bytes().starts_with(path.as_bytes()));
    tree.get(path).or_else(|| longer.any(|other| other.is_inside(path)).then_some(&Entry::Dir))
}

/// Every name of a file that has several, with the first of them.
pub(crate) fn first_names(attributes: &Attributes) -> impl Iterator<Item = (RelPath, RelPath)> {
    let pairs =
        attributes.hard_links.iter().flat_map(|(name, first)| [(name, first), (first, first)]);
    pairs.map(|(name, first)| (name.clone(), first.clone()))
}

/// The hard links among names with equal marks, such as inodes. Those that now differ in `tree` or
/// in their `modes` are separate files.
pub(crate) fn still_linked<M: Ord>(
    marks: impl IntoIterator<Item = (RelPath, M)>,
    tree: &Tree,
    modes: &Attributes,
) -> BTreeMap<RelPath, RelPath> {
    let (mut firsts, mut links) = (BTreeMap::new(), BTreeMap::new());
    for (name, mark) in BTreeMap::from_iter(marks) {
        if let Some(file @ Entry::File(_)) = tree.get(&name) {
            let first = firsts.entry((mark, modes.mode(&name, file), file)).or_insert(name.clone());
            links.extend((*first != name).then(|| (name, first.clone())));
        }
    }
    links
}
