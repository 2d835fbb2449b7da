//! A submission: a folder or an archive that is frozen, hashed, and built under confinement.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::freeze::{freeze, is_archive};
use super::launch::{Code, Launch};
use super::load::load;
use super::{Opening, Runner, digest, manifest};
use crate::oracle::native::{self, Scratch, is_script};
use crate::text::printable;
use crate::{Error, ErrorKind, Limits, Result};

pub(super) const BUILD_SCRIPT: &str = "compile.sh";

/// What runs where there is no manifest, in order of preference.
const ENTRY_POINTS: [&str; 2] = ["executable", "main.py"];

/// How much of each of a failed build's streams is kept.
const LOG_BYTES: usize = 16 << 10;

/// Whether `path` is an archive, or a folder that holds something to build or run.
pub(super) fn is_submission(path: &Path) -> bool {
    if path.is_file() { is_archive(path) } else { holds_program(path) }
}

fn holds_program(folder: &Path) -> bool {
    let mut marks = [BUILD_SCRIPT, manifest::FILE_NAME].into_iter().chain(ENTRY_POINTS);
    marks.any(|name| folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

/// A frozen copy, which lasts as long as this does.
pub(super) struct Submission {
    pub origin: PathBuf,
    pub root: PathBuf,
    /// Of the files as they were handed in.
    pub digest: String,
    _scratch: Scratch,
}

impl Submission {
    pub fn freeze(origin: &Path, opening: &Opening) -> Result<Self> {
        let scratch = Scratch::new()?;
        let root = freeze(origin, scratch.path(), &opening.all_secrets())?;
        if !holds_program(&root) && !opening.allow_empty {
            let cause = "it holds no compile.sh, program.toml, executable or main.py";
            return Err(Error::bad_input(cause).at(origin.display()));
        }
        let digest = digest::of_tree(&root);
        Ok(Self { origin: origin.to_owned(), root, digest, _scratch: scratch })
    }

    /// The name of the folder or archive.
    pub fn name(&self) -> String {
        let origin = self.origin.canonicalize().unwrap_or_else(|_| self.origin.clone());
        let name = origin.file_name().unwrap_or_default().to_string_lossy();
        let stem = [".tar.gz", ".tgz", ".tar"].iter().find_map(|end| name.strip_suffix(end));
        stem.unwrap_or(&name).to_owned()
    }

    /// Builds and loads it. Whatever is wrong with its contents gives a runner that always fails.
    pub fn build(&self, opening: &Opening) -> Result<(Option<Launch>, Runner)> {
        if let Some(path) = opening.allow.iter().find(|path| !path.exists()) {
            return Err(Error::bad_input(format!("cannot allow {}: no such path", path.display())));
        }
        let failed = |log: String| {
            let log = log.replace(&format!("{}/", self.root.display()), "");
            Ok((None, Runner::Failed(log)))
        };
        if let Some(log) = self.compile(opening)? {
            return failed(log);
        }
        if let Ok(file) = self.own_file(manifest::FILE_NAME) {
            manifest::check_runtime(&file)?;
        }
        let loaded = self.launch(opening).and_then(|launch| Ok((load(&launch, opening)?, launch)));
        match loaded {
            Ok((runner, launch)) => Ok((Some(launch), runner)),
            Err(error) if error.kind() == ErrorKind::BadInput => failed(error.to_string()),
            Err(error) => Err(error),
        }
    }

    /// Runs the build script, if there is one, and returns its log if it fails.
    fn compile(&self, opening: &Opening) -> Result<Option<String>> {
        if !self.holds(BUILD_SCRIPT) {
            return Ok(None);
        }
        let script = match self.own_file(BUILD_SCRIPT) {
            Ok(script) => script,
            Err(error) => return Ok(Some(error.to_string())),
        };
        use_unix_line_ends(&script);
        let outcome =
            native::build(&self.root, &script, &opening.policy(), &build_limits())?.outcome;
        if outcome.end.is_success() {
            return Ok(None);
        }
        let tail = |log: &[u8]| printable(&log[log.len().saturating_sub(LOG_BYTES)..]);
        let log = [tail(&outcome.stdout), tail(&outcome.stderr)].concat();
        let line_end = if log.is_empty() || log.ends_with('\n') { "" } else { "\n" };
        Ok(Some(format!("{log}{line_end}{BUILD_SCRIPT} ended with {}", outcome.end)))
    }

    fn launch(&self, opening: &Opening) -> Result<Launch> {
        let mut launch = if self.holds(manifest::FILE_NAME) {
            Launch::from_manifest(&self.own_file(manifest::FILE_NAME)?, Some(&self.root), opening)?
        } else {
            let name = ENTRY_POINTS.into_iter().find(|name| self.holds(name)).ok_or_else(|| {
                Error::bad_input(if self.holds(BUILD_SCRIPT) {
                    format!("{BUILD_SCRIPT} did not make ./executable")
                } else {
                    format!("the submission holds no {BUILD_SCRIPT}, program.toml, executable or main.py")
                })
            })?;
            let file = self.own_file(name)?;
            // Archives made on Windows have no executable bit.
            let _ = fs::set_permissions(&file, Permissions::from_mode(0o755));
            Launch { name: self.name(), ..Launch::from_file(&file)? }
        };
        if let Code::Native(file) = &launch.code
            && file.canonicalize().is_ok_and(|real| real.starts_with(&self.root))
            && is_script(file)
        {
            use_unix_line_ends(file);
        }
        launch.frozen = Some(self.root.clone());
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

fn build_limits() -> Limits {
    let mut limits = Limits::default();
    limits.time_ms = 15 * 60 * 1000;
    limits.memory = 8 << 30;
    limits.file_bytes = 16 << 30;
    limits.files = 1_000_000;
    limits
}

/// A shell reads a byte-order mark or a carriage return as part of a word.
fn use_unix_line_ends(script: &Path) {
    if script.metadata().is_ok_and(|found| found.len() < 1 << 20)
        && let Ok(bytes) = fs::read(script)
        && let Ok(text) = crate::text::decode(&bytes)
    {
        let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        // Only the first line tells how the file was saved; a later CR may be data.
        if !text.as_bytes().starts_with(first_line) {
            let _ = fs::write(script, text);
        }
    }
}
