//! Where a cell's files lie: what it may read, what is its own, and what its temporary folders hide.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::caller::is_temporary;
use crate::World;
use crate::native::cell::{Purpose, TEMPORARY};
use crate::native::policy::{Reach, entries, is_below};
use crate::native::scratch::Kept;

pub(super) struct Layout {
    /// The working folder, and then one folder for each of the first few of [`TEMPORARY`].
    pub writable: Vec<PathBuf>,
    /// Where a program finds the working folder, once the mounts are made.
    pub work: PathBuf,
    /// Files and folders that may be read.
    whole: BTreeSet<PathBuf>,
    /// Folders that may be listed.
    split: BTreeSet<PathBuf>,
    pub places: Vec<Place>,
}

/// One of the machine's temporary folders, with what a program needs of it: the program itself may
/// lie there, and so may its working folder.
pub(super) struct Place {
    pub path: &'static Path,
    /// The cell's folder that stands in for it.
    pub private: PathBuf,
    /// Files and folders that the program may use, with all that they hold.
    pub pieces: BTreeSet<PathBuf>,
    /// The folders and links that lead to those.
    pub frame: BTreeSet<PathBuf>,
    /// The first names of all these.
    pub kept: Kept,
    /// It is a folder, with no link in the way, so that another can be mounted on it.
    pub is_plain: bool,
}

impl Layout {
    pub fn new(reach: &Reach, writable: &[&Path], purpose: Purpose<'_>) -> Self {
        let carving = reach.carving();
        let whole = BTreeSet::from_iter(carving.whole.iter().cloned());
        let split = carving.split.clone();
        let mut frame = split.clone();
        // A library is often named by a link beside it, and so is the folder that holds it.
        let temporary = whole.iter().filter(|path| is_temporary(path));
        let above = temporary.flat_map(|path| path.ancestors().skip(1));
        let above = BTreeSet::from_iter(above.filter(|path| is_temporary(path)));
        let leads_in = |link: &PathBuf| {
            link.is_symlink()
                && link.canonicalize().is_ok_and(|to| is_in(&whole, &to) || above.contains(&*to))
        };
        let links = above.iter().flat_map(|folder| entries(folder)).filter(leads_in);
        for path in links.chain(purpose.spelt.iter().cloned()) {
            trace(&path, &mut frame);
        }
        let is_plain = |path: &Path| path.canonicalize().is_ok_and(|real| real == path);
        let usual = Path::new(World::FOLDER);
        let is_needed = is_in(&whole, usual) && usual.exists()
            || whole.iter().chain(&frame).any(|path| path.starts_with(usual));
        let can_move = purpose.is_case && !is_needed && usual.parent().is_some_and(is_plain);
        let work = if can_move { usual } else { writable[0] };
        let place = |(path, private): (&'static str, &&Path)| {
            let path = Path::new(path);
            let inside = |inner: &PathBuf| is_below(inner, path);
            let mut pieces = BTreeSet::from_iter(whole.iter().filter(|it| inside(it)).cloned());
            if is_in(&whole, path) {
                pieces.extend(entries(path));
            }
            pieces.extend(Some(work.to_owned()).filter(inside));
            let parents = pieces.iter().flat_map(|piece| piece.ancestors().map(Path::to_owned));
            let mut frame =
                BTreeSet::from_iter(frame.iter().cloned().chain(parents).filter(inside));
            frame.retain(|it| !is_in(&pieces, it));
            let top = pieces.iter().chain(&frame).filter(|it| it.parent() == Some(path));
            let kept = top.filter_map(|it| Some(it.file_name()?.to_owned())).collect();
            Place { path, private: private.into(), pieces, frame, kept, is_plain: is_plain(path) }
        };
        let places = TEMPORARY.into_iter().zip(writable.iter().skip(1)).map(place).collect();
        let writable = writable.iter().map(PathBuf::from).collect();
        Self { writable, work: work.to_owned(), whole, split, places }
    }

    /// Whether the mounts put the working folder at another path than its own.
    pub fn moves_work(&self) -> bool {
        self.work != self.writable[0]
    }

    /// Whether the Landlock rules let a program read this path, which holds no link.
    pub fn may_read(&self, path: &Path) -> bool {
        is_in(&self.whole, path) || is_in(&self.split, path) && path.is_dir()
    }

    /// The place whose private folder stands in for `path`, by its index, and the rest of the path.
    pub fn in_private<'a>(&self, path: &'a Path) -> Option<(usize, &'a Path)> {
        self.places.iter().enumerate().find_map(|(index, place)| {
            let rest = path.strip_prefix(place.path).ok()?;
            rest.iter()
                .next()
                .is_none_or(|name| !place.kept.contains(name))
                .then_some((index, rest))
        })
    }
}

/// Whether `path` is one of `roots`, or lies in one.
pub(super) fn is_in(roots: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|folder| roots.contains(folder))
}

/// Adds each folder and link that the kernel passes on its way to `path`.
fn trace(path: &Path, passed: &mut BTreeSet<PathBuf>) {
    for step in path.ancestors() {
        let folder = step.parent().and_then(|parent| parent.canonicalize().ok());
        let (Some(folder), Some(name)) = (folder, step.file_name()) else { continue };
        let step = folder.join(name);
        if let Ok(target) = fs::read_link(&step) {
            if passed.insert(step) {
                trace(&folder.join(target), passed);
            }
        } else if step.is_dir() {
            passed.insert(step);
        }
    }
}
