//! Finds the files that a call may read, among those that are the tests' own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use mirrorfuzz_oracle::native::is_in_system;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::store::{self, folder_of};
use mirrorfuzz_suite::text::shell::path_starts;
use mirrorfuzz_suite::tree::read_attributes;
use walkdir::WalkDir;

use super::session::Settings;

/// The most that a case takes in, on standard input and again in its files.
pub(super) const MOST_BYTES: usize = 4 << 20;
const MOST_FILES: usize = 300;
const NOT_SET_UP: &str = "a file that the tests did not set up";

/// Builds a case from the words of a call. What lies outside the current folder gets a place in it.
pub(super) struct Gatherer<'a> {
    settings: &'a Settings,
    here: PathBuf,
    case: Case,
    /// Where each of its files really is.
    places: Vec<(RelPath, PathBuf)>,
    /// The files that an argument names.
    named: BTreeSet<RelPath>,
    /// Folders from elsewhere, of which the first is `dir1` in the case.
    elsewhere: Vec<PathBuf>,
    obstacle: Option<&'static str>,
}

impl<'a> Gatherer<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let (case, places, named, elsewhere, obstacle) = Default::default();
        Self {
            settings,
            here: store::resolve(".".as_ref()),
            case,
            places,
            named,
            elsewhere,
            obstacle,
        }
    }

    pub fn add_arg(&mut self, mut arg: Vec<u8>) {
        for start in path_starts(&arg) {
            let path = PathBuf::from(OsStr::from_bytes(&arg[start..]));
            let Some((name, real)) = self.place(&path) else {
                if path.starts_with("/dev/fd") {
                    self.obstacle = Some("an open file of the caller's");
                } else if is_users(&path) {
                    self.obstacle = Some(NOT_SET_UP);
                }
                continue;
            };
            let before = self.places.len();
            // A dot is far more often a filter or a pattern than this folder.
            let is_dot = path == Path::new(".");
            self.add(&name, &real, !is_dot);
            if !is_dot {
                self.named.extend(self.places[before..].iter().map(|(name, _)| name.clone()));
            }
            if RelPath::new(&arg[start..]).is_err() && !is_dot {
                arg.splice(start.., name);
                break;
            }
        }
        self.case.args.push(arg);
    }

    /// Takes note of where standard input comes from, as far as the system tells.
    pub fn check_input(&mut self) {
        let file = Path::new("/dev/stdin").canonicalize().ok().filter(|file| file.is_file());
        if file.is_some_and(|file| !self.is_the_tests(&file, true) && is_users(&file)) {
            self.obstacle = Some(NOT_SET_UP);
        }
    }

    /// Leaves out a variable that would tell where the user keeps things.
    pub fn add_variable(&mut self, name: Vec<u8>, mut value: Vec<u8>) {
        let path = PathBuf::from(OsStr::from_bytes(&value));
        let is_wanted = path.is_file() || path.is_dir() && self.is_new(&path);
        if let Some((inside, real)) = is_wanted.then(|| self.place(&path)).flatten() {
            self.add(&inside, &real, false);
            value = inside;
        }
        let private = self
            .settings
            .home
            .iter()
            .chain([&self.settings.root])
            .filter(|it| it.parent().is_some());
        if !private.into_iter().any(|path| value.contains_str(path.as_os_str().as_bytes())) {
            self.case.env.insert(name, value);
        }
    }

    /// Adds what the tests have made in the current folder, and what the case or its `input` mentions there.
    pub fn add_neighbours(&mut self, input: &[u8]) {
        let texts = self.case.args.iter().map(Vec::as_slice);
        let texts = texts.chain(self.case.files.values().map(Entry::bytes)).chain([input]);
        let text = bstr::join("\n", texts);
        let mut names = Vec::from_iter(
            fs::read_dir(&self.here).into_iter().flatten().flatten().map(|it| it.file_name()),
        );
        names.sort();
        for name in names {
            let path = self.here.join(&name);
            if self.is_new(&path)
                || text.contains_str(name.as_bytes()) && self.is_the_tests(&path, false)
            {
                self.add(name.as_bytes(), &path, false);
            }
        }
    }

    /// The case, and the names of its files that were only guessed.
    pub fn finish(mut self) -> Result<(Case, Vec<Vec<u8>>), String> {
        if let Some(obstacle) = self.obstacle {
            return Err(obstacle.to_owned());
        }
        let place = |name: &RelPath| {
            self.places.iter().find(|(it, _)| it == name).map(|(_, real)| real.clone())
        };
        self.case.attributes =
            read_attributes(&self.case.files, |name| place(name).unwrap_or_default());
        let guessed = self.case.files.keys().filter(|name| !self.named.contains(name));
        let guessed = guessed.map(|name| name.as_bytes().to_vec()).collect();
        Ok((self.case, guessed))
    }

    /// What the case calls `path`, and where it is, if it is the tests' or can be made among theirs.
    fn place(&mut self, path: &Path) -> Option<(Vec<u8>, PathBuf)> {
        let real = match path.file_name() {
            Some(name) => store::resolve(folder_of(path)).join(name),
            None if path.as_os_str().is_empty() => return None,
            None => store::resolve(path),
        };
        let exists = real.symlink_metadata().is_ok();
        let anchor = if exists { &real } else { folder_of(&real) };
        let is_inside = real.starts_with(&self.here);
        if !(is_inside && !exists || anchor.exists() && self.is_the_tests(anchor, true)) {
            return None;
        }
        let name = match real.strip_prefix(&self.here) {
            Ok(name) if name.as_os_str().is_empty() => ".".into(),
            Ok(name) => name.to_owned(),
            Err(_) => {
                let known = self.elsewhere.iter().position(|folder| real.starts_with(folder));
                let index = known.unwrap_or_else(|| {
                    self.elsewhere.push(folder_of(&real).to_owned());
                    self.elsewhere.len() - 1
                });
                Path::new(&format!("dir{}", index + 1))
                    .join(real.strip_prefix(&self.elsewhere[index]).ok()?)
            }
        };
        Some((name.into_os_string().into_vec(), real))
    }

    /// Whether it was made while the tests ran.
    fn is_new(&self, path: &Path) -> bool {
        // A folder's time changes with each file that is put in it.
        let time = |found: fs::Metadata| {
            found
                .created()
                .or_else(|none| if found.is_dir() { Err(none) } else { found.modified() })
        };
        path.symlink_metadata().and_then(time).is_ok_and(|time| time >= self.settings.started)
            && !path.starts_with("/proc")
            && !path.starts_with("/dev")
    }

    /// A project's files are its tests' too, but for dot files, which may hold keys. A home is no project.
    fn is_the_tests(&self, path: &Path, is_named: bool) -> bool {
        let root = &self.settings.root;
        let is_project = !self.settings.home.as_ref().is_some_and(|home| home.starts_with(root));
        let is_plain =
            |inside: &Path| is_named || !inside.iter().any(|it| it.as_bytes().starts_with(b"."));
        self.is_new(path) || is_project && path.strip_prefix(root).is_ok_and(is_plain)
    }

    /// Adds a file, or a folder with what is in it. Too much of that spoils the case only if `is_named`.
    fn add(&mut self, name: &[u8], real: &Path, is_named: bool) {
        let parents = RelPath::new(name).into_iter().flat_map(|it| Vec::from_iter(it.parents()));
        let parents = Vec::from_iter(parents).into_iter().rev().zip(real.ancestors().skip(1));
        let mut found = Vec::from_iter(
            parents.filter(|(_, it)| it.is_dir()).map(|(name, it)| (name, it.to_owned())),
        );
        let is_taken =
            |it: &walkdir::DirEntry| it.depth() == 0 || self.is_the_tests(it.path(), false);
        let walk = WalkDir::new(real).follow_root_links(false).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(is_taken).flatten().take(MOST_FILES + 1) {
            let inside = entry.path().strip_prefix(real).unwrap_or(Path::new(""));
            let name = RelPath::new([name, inside.as_os_str().as_bytes()].join(&b'/'));
            found.extend(name.map(|name| (name, entry.into_path())));
        }
        found.retain(|(name, _)| !self.case.files.contains_key(name));
        let size = |(_, path): &(RelPath, PathBuf)| {
            path.metadata().ok().filter(|it| it.is_file()).map_or(0, |it| it.len())
        };
        if found.len() + self.places.len() > MOST_FILES
            || found.iter().map(size).sum::<u64>() + self.case.input_size() as u64
                > MOST_BYTES as u64
        {
            self.obstacle = self.obstacle.or(is_named.then_some("too many files, or too large"));
            return;
        }
        for (name, path) in found {
            let Some(entry) = self.read(&path) else { continue };
            self.case.files.insert(name.clone(), entry.clone());
            self.places.push((name.clone(), path.clone()));
            if let (Entry::Link(target), Ok(folder)) =
                (entry, folder_of(&path).strip_prefix(&self.here))
            {
                let target = folder.join(OsStr::from_bytes(&target));
                let place = self.place(&target);
                if let Some((name, real)) = place.filter(|(_, real)| self.is_the_tests(real, false))
                {
                    self.add(&name, &real, is_named);
                }
            }
        }
    }

    /// A link that leaves its folder cannot come along, so the file behind it does, if that is the tests'.
    fn read(&self, path: &Path) -> Option<Entry> {
        match path.read_link() {
            Ok(target) if RelPath::new(target.as_os_str().as_bytes()).is_ok() => {
                Some(Entry::Link(target.into_os_string().into_vec()))
            }
            Ok(_) if !self.is_the_tests(&store::resolve(path), false) => None,
            _ if path.is_dir() => Some(Entry::Dir),
            _ if path.is_file() => fs::read(path).ok().map(Entry::File),
            _ => None,
        }
    }
}

/// Whether a word that names nothing of the tests' names something of the user's, or a new file among that.
/// Any other is the system's, or no path at all: a pattern such as `/` or `/a/` may happen to be a folder.
fn is_users(path: &Path) -> bool {
    let real = store::resolve(path);
    let folder = if real.exists() { &real } else { folder_of(&real) };
    let leads_away = path.is_absolute() || path.iter().any(|part| part == "..");
    (path.is_file() || leads_away && folder.is_dir() && folder.iter().count() > 2)
        && !is_in_system(&real)
        && !real.starts_with("/dev")
        && !path.starts_with("/dev")
}
