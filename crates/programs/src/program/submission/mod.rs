//! A submission: a folder or an archive that is frozen, hashed, and built under confinement.

mod compile;
mod freeze;
mod relocate;
mod stale;

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::native::{Scratch, is_script};
use mirrorfuzz_suite::{Error, ErrorKind, Result, store};
use relocate::WORKSPACE;
pub(super) use stale::is_venv;

use super::launch::{Code, Launch};
use super::load::load;
use super::secrets::{Finder, copies_of};
use super::{Opening, Runner, digest, manifest};
use crate::archive;

const BUILD_SCRIPT: &str = "compile.sh";
const EXECUTABLE: &str = "executable";

/// What runs where there is no manifest, in order of preference.
const ENTRY_POINTS: [&str; 2] = [EXECUTABLE, "main.py"];

/// Why a folder or an archive is no submission.
pub(super) const NOTHING_TO_RUN: &str = "holds no compile.sh, program.toml, executable or main.py";

/// How the names of archives end, each before any shorter ending of its own.
const ARCHIVE_ENDINGS: [&str; 10] = [
    ".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".tgz", ".txz", ".tbz2", ".tzst", ".tar", ".zip",
];

/// Whether `path` is an archive, or a folder that holds something to build or run.
pub(super) fn is_submission(path: &Path) -> bool {
    if path.is_file() { archive::is_archive(&archive::head(path)) } else { holds_program(path) }
}

fn holds_program(folder: &Path) -> bool {
    marks().any(|name| folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

/// The files that say how a submission is built or started.
fn marks() -> impl Iterator<Item = &'static str> {
    [BUILD_SCRIPT, manifest::FILE_NAME].into_iter().chain(ENTRY_POINTS)
}

/// A frozen copy, which lasts as long as this does.
pub(super) struct Submission {
    pub origin: PathBuf,
    pub root: PathBuf,
    /// Of the files as they were handed in.
    pub digest: String,
    /// The files that were hard links to a secret.
    linked: Vec<PathBuf>,
    _scratch: Scratch,
}

impl Submission {
    pub fn freeze(origin: &Path, opening: &Opening) -> Result<Self> {
        let scratch = Scratch::new()?;
        // A tool such as `cargo init` names what it makes after the folder.
        let root = scratch.path().join(WORKSPACE.trim_start_matches('/'));
        let frozen = freeze::freeze(origin, &root, &opening.all_secrets())?;
        if !holds_program(&root) && !opening.allow_empty {
            return Err(Error::bad_input(format!("it {NOTHING_TO_RUN}")).at(origin.display()));
        }
        let (origin, digest) = (origin.to_owned(), digest::of_tree(&root, &frozen.caches));
        Ok(Self { origin, root, digest, linked: frozen.linked, _scratch: scratch })
    }

    /// The name of the folder or archive.
    pub fn name(&self) -> String {
        let origin = self.origin.canonicalize().unwrap_or_else(|_| self.origin.clone());
        let name = origin.file_name().unwrap_or_default().to_string_lossy();
        let stem = ARCHIVE_ENDINGS.iter().find_map(|end| name.strip_suffix(end));
        stem.unwrap_or(&name).to_owned()
    }

    /// Builds and loads it. Whatever is wrong with its contents gives a runner that always fails.
    ///
    /// Only the build may use the `allowed_copies` of the reference.
    pub fn build(
        &self,
        opening: &Opening,
        allowed_copies: &[PathBuf],
    ) -> Result<(Option<Launch>, Runner)> {
        let failed = |log: String| {
            let root = self.root.to_string_lossy();
            Ok((None, Runner::Failed(log.replace(&format!("{root}/"), "").replace(&*root, "."))))
        };
        let mut opening = opening.with_exposed_secrets();
        let mut secrets = Finder::new(&[]).within(&self.root);
        // An `executable` that is the oracle is for the audit to judge, as a copy of it would be.
        let executable = self.root.join(EXECUTABLE);
        secrets.extend(self.linked.iter().filter(|file| **file != executable).cloned());
        if !self.holds(BUILD_SCRIPT) {
            self.relocate()?;
        } else if let Some(log) = self.compile(&opening.policy(), &secrets)? {
            return failed(log);
        }
        secrets.extend(allowed_copies.iter().flat_map(|copy| copies_of(copy, &self.root)));
        opening.secrets.extend(secrets.into_iter().chain(allowed_copies.iter().cloned()));
        opening
            .allow
            .retain(|path| !path.canonicalize().is_ok_and(|it| allowed_copies.contains(&it)));

        if let Ok(file) = self.own_file(manifest::FILE_NAME) {
            manifest::check_runtime(&file)?;
        }
        match self.launch(&opening).and_then(|launch| Ok((load(&launch, &opening)?, launch))) {
            Ok((runner, launch)) => Ok((Some(launch), runner)),
            Err(error) if error.kind() == ErrorKind::BadInput => failed(error.to_string()),
            Err(error) => Err(error),
        }
    }

    fn relocate(&self) -> Result<()> {
        let places = Vec::from_iter(self.folder().into_iter().chain([WORKSPACE.into()]));
        relocate::relocate(&self.root, &places).map_err(|it| Error::io("copy", &self.origin, &it))
    }

    /// Where the original lies, unless it is an archive.
    fn folder(&self) -> Option<PathBuf> {
        self.origin.canonicalize().ok().filter(|origin| origin.is_dir())
    }

    fn launch(&self, opening: &Opening) -> Result<Launch> {
        let mut launch = if self.holds(manifest::FILE_NAME) {
            Launch::from_manifest(&self.own_file(manifest::FILE_NAME)?, Some(&self.root), opening)?
        } else {
            let name = ENTRY_POINTS.into_iter().find(|name| self.holds(name)).ok_or_else(|| {
                Error::bad_input(if self.holds(BUILD_SCRIPT) {
                    format!("{BUILD_SCRIPT} did not make ./executable")
                } else {
                    format!("the submission {NOTHING_TO_RUN}")
                })
            })?;
            let file = self.own_file(name)?;
            // Archives made on Windows have no executable bit.
            let _ = store::set_mode(&file, 0o755);
            Launch { name: self.name(), ..Launch::from_file(&file)? }
        };
        if let Code::Native(file) = &launch.code
            && file.canonicalize().is_ok_and(|real| real.starts_with(&self.root))
            && is_script(file)
        {
            use_unix_line_ends(file).map_err(|cause| Error::io("copy", &self.origin, &cause))?;
        }
        launch.frozen = Some(self.root.clone());
        launch.origin = self.folder();
        Ok(launch)
    }

    fn holds(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    /// We read these files with our own rights, so a link must not lead us to the oracle.
    fn own_file(&self, name: &str) -> Result<PathBuf> {
        let real = self.root.join(name).canonicalize().ok();
        real.filter(|real| real.starts_with(&self.root) && real.is_file()).ok_or_else(|| {
            Error::bad_input(format!("./{name} is not a file inside the submission"))
        })
    }
}

/// A shell reads a byte-order mark or a carriage return as part of a word.
fn use_unix_line_ends(script: &Path) -> io::Result<()> {
    if script.metadata().is_ok_and(|found| found.len() < 1 << 20)
        && let Ok(bytes) = fs::read(script)
        && let Ok(text) = mirrorfuzz_suite::text::decode(&bytes)
    {
        let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        // Only the first line tells how the file was saved; a later CR may be data.
        if !text.as_bytes().starts_with(first_line) {
            fs::set_permissions(script, Permissions::from_mode(0o755))?;
            fs::write(script, text)?;
        }
    }
    Ok(())
}
