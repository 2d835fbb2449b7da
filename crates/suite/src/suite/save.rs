//! The ways to put a suite on disk: whole or not at all, and only where one may go.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Suite;
use super::folder::{CLAIMED, Folder};
use super::open::{self};
use crate::layout::{HIDDEN, MANIFEST, VISIBLE};
use crate::row::earlier::ROW_KEYS;
use crate::turn::Turn;
use crate::{Error, Result, Watch, store};

/// Files that are saved beside a suite, by their paths inside its directory.
pub type Extras = BTreeMap<String, Vec<u8>>;

/// The right to save to one folder again and again. Others may still edit the suite there, but
/// they cannot replace it, and a second claim waits.
pub struct Claim {
    path: PathBuf,
    turn: Option<Turn>,
    is_new: bool,
}

impl Suite {
    /// Fails now, before long work, if `save` would refuse this path.
    #[doc(hidden)]
    pub fn check_target(path: &Path, force: bool) -> Result<()> {
        if check_writable(path)? {
            check_unclaimed(path)?;
            check_replaceable(&Folder::for_reading(path)?, force)?;
        }
        Ok(())
    }

    /// Writes the suite atomically. Only `force` replaces a suite that is there.
    pub fn save(&self, path: &Path, force: bool) -> Result<()> {
        self.save_with(path, force, &Extras::new())
    }

    /// Writes the suite and `extras` in one atomic step, in place of the last suite and its extras.
    /// [`Suite::read_extra`] reads them back.
    #[doc(hidden)]
    pub fn save_with(&self, path: &Path, force: bool, extras: &Extras) -> Result<()> {
        let is_new = !check_writable(path)?;
        fs::create_dir_all(path).map_err(|cause| Error::io("write", path, &cause))?;
        let folder = Folder::for_writing(path)?;
        check_unclaimed(path)?;
        check_replaceable(&folder, force)?;
        let written = self.write(&folder, Some(extras));
        if written.is_err() && is_new {
            let _ = fs::remove_dir(path);
        }
        written
    }

    /// Reads, changes and rewrites a suite while no other process can. Files beside it are kept.
    pub fn update<T>(path: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let folder = editable(path)?;
        let (mut suite, stored) = open::read(&folder)?;
        open::verify(&suite, &stored, folder.path)?;
        let answer = change(&mut suite)?;
        suite.write(&folder, None)?;
        Ok(answer)
    }

    /// Accepts a suite that was edited by hand, by giving it new digests. Its documents become
    /// those that lie in `docs/`.
    pub fn seal(path: &Path) -> Result<Self> {
        let folder = editable(path)?;
        folder.settle()?;
        let (mut suite, stored) = open::read_edited(&folder, Some(ROW_KEYS))?;
        // A key that was misspelt in the edit would otherwise be sealed as a note.
        for name in [VISIBLE].into_iter().chain(stored.hidden.as_ref().map(|_| HIDDEN)) {
            super::read_drafts(&folder.locate(name))?;
        }
        if open::verify_tests(&suite, &stored, path).is_err() {
            // No build is known to give what was typed in, so an oracle must pass the suite.
            suite.manifest.oracle_digest = None;
            if suite.hidden().count() > stored.hidden.map_or(0, |part| part.tests) {
                suite.manifest.secrets.given = Some(suite.secret_for_new_tests()?);
            }
        }
        suite.write(&folder, None)?;
        Ok(suite)
    }
}

impl Claim {
    /// Waits until no other claim on `path` stands.
    pub fn wait(path: &Path, watch: &Watch) -> Result<Self> {
        let is_new = !check_writable(path)?;
        let why = format!("waiting for the campaign that is running in {}", path.display());
        let turn = Turn::wait(&path.join(CLAIMED), watch, &why)?;
        Ok(Self { path: path.to_owned(), turn: Some(turn), is_new })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails if the folder holds something other than a suite, or one that only `force` replaces.
    pub fn check_replaceable(&self, force: bool) -> Result<()> {
        check_replaceable(&Folder::for_reading(&self.path)?, force)
    }

    /// Saves what `revise` makes of the folder as it stands, while no other process can edit it.
    pub fn save(&self, revise: impl FnOnce(&Held<'_>) -> Result<(Suite, Extras)>) -> Result<()> {
        let held = Held(Folder::for_writing(&self.path)?);
        let (suite, extras) = revise(&held)?;
        suite.write(&held.0, Some(&extras))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.turn = None;
        if self.is_new {
            // This fails, as it should, once anything was saved.
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// A claimed folder, during one save.
pub struct Held<'a>(Folder<'a>);

impl Held<'_> {
    /// The suite that is there, with any edits that are not sealed yet.
    pub fn suite(&self) -> Result<Suite> {
        Ok(open::read(&self.0)?.0)
    }

    pub fn extra(&self, name: &str) -> Result<Option<Vec<u8>>> {
        open::read_extra(&self.0, name)
    }
}

fn editable(path: &Path) -> Result<Folder<'_>> {
    let path = Suite::location(path);
    if path.is_file() {
        return Err(Error::bad_input(format!(
            "{0} is a file, and only a suite's folder can be changed; \
             make one with `mirrorfuzz import {0} -o SUITE`",
            path.display()
        )));
    }
    Folder::for_writing(path)
}

/// Whether there is a folder at `path` already. Fails if none can be written there.
fn check_writable(path: &Path) -> Result<bool> {
    let mut nearest = path;
    while nearest.symlink_metadata().is_err() && nearest != Path::new(".") {
        nearest = store::folder_of(nearest);
    }
    if !nearest.is_dir() {
        let path = nearest.display();
        return Err(Error::bad_input(format!(
            "{path} exists and is not a folder; choose another path"
        )));
    }
    rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)
        .map_err(|cause| Error::io("write", path, &cause.into()))?;
    Ok(nearest == path)
}

fn check_unclaimed(path: &Path) -> Result<()> {
    if !Turn::is_taken(&path.join(CLAIMED)) {
        return Ok(());
    }
    let path = path.display();
    Err(Error::bad_input(format!(
        "a campaign is running in {path}; stop it, or choose another folder"
    )))
}

fn check_replaceable(folder: &Folder<'_>, force: bool) -> Result<()> {
    // Other tools have files named suite.toml too, and a damaged suite may have lost its own.
    let has = |name| folder.locate(name).is_file();
    let is_suite = [MANIFEST, VISIBLE, HIDDEN].into_iter().filter(|name| has(name)).count() >= 2;
    let fault = match (is_suite, force) {
        (true, true) => return Ok(()),
        (false, _) if folder.is_empty() => return Ok(()),
        (true, false) => "holds a suite already; pass --force to replace it",
        (false, _) => {
            "exists and is not a suite, so even --force leaves it alone; choose a new or empty folder"
        }
    };
    Err(Error::bad_input(format!("{} {fault}", folder.path.display())))
}
