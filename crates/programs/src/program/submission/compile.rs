//! Runs `compile.sh` as ProgramBench does: with no `./executable`, in a fresh git repository.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use mirrorfuzz_oracle::native;
use mirrorfuzz_oracle::native::{Policy, Scratch};
use mirrorfuzz_suite::text::printable;
use mirrorfuzz_suite::{Error, Result};

use super::super::manifest;
use super::{BUILD_SCRIPT, EXECUTABLE, Submission, stale, use_unix_line_ends};
use crate::catalogue::confine::{self, BUILD_TIME};

/// How much of each of a failed build's streams is kept.
const LOG_BYTES: usize = 16 << 10;

/// The names and the date are ProgramBench's, since a build may embed them.
const NEW_REPOSITORY: &str = r#"#!/bin/sh
for role in AUTHOR COMMITTER; do
    export "GIT_${role}_NAME=gold" "GIT_${role}_EMAIL=gold@local" "GIT_${role}_DATE=2000-01-01T00:00:00Z"
done
git -c init.defaultBranch=gold init && git add --all &&
    git -c gc.auto=0 -c maintenance.auto=false commit --quiet --allow-empty --message gold
"#;

impl Submission {
    /// Builds it out of reach of the `secrets` in it, and returns the log if that fails.
    pub(super) fn compile(&self, policy: &Policy, secrets: &[PathBuf]) -> Result<Option<String>> {
        let script = match self.own_file(BUILD_SCRIPT) {
            Ok(script) => script,
            Err(error) => return Ok(Some(error.to_string())),
        };
        let failed = |cause| Error::io("prepare to build", &self.origin, &cause);
        let aside = Scratch::new()?;
        let places = Vec::from_iter(secrets.iter().enumerate().map(|(number, secret)| {
            (secret.strip_prefix(&self.root).unwrap_or(secret), number.to_string())
        }));
        // The build may write anywhere in its folder, so nothing there can be hidden from it.
        let open = |folder| Dir::open_ambient_dir(folder, ambient_authority()).map_err(failed);
        let (root, aside_dir) = (open(&*self.root)?, open(aside.path())?);
        for (name, number) in &places {
            unless_missing(root.rename(name, &aside_dir, number)).map_err(failed)?;
        }
        let product = self.delete_old_products().map_err(failed)?;
        use_unix_line_ends(&script).map_err(failed)?;
        unless_missing(fs::set_permissions(&script, Permissions::from_mode(0o755)))
            .map_err(failed)?;
        self.relocate()?;
        self.make_repository(policy)?;

        let run = native::build(
            &self.root,
            &self.root.join(BUILD_SCRIPT),
            policy,
            &confine::limits(BUILD_TIME),
        )?;
        let _ = root.remove_dir_all(".git");
        // An audit is to see all that was handed in.
        for (name, number) in places.iter().filter(|(name, _)| !root.exists(name)) {
            let _ = aside_dir.rename(number, &root, name);
        }
        let outcome = run.outcome;
        let fault = if !outcome.end.is_success() {
            format!("ended with {}", outcome.end)
        } else if let Some(name) = product.filter(|name| !self.holds(name)) {
            format!("did not make ./{name}; the one that was handed in is deleted before the build")
        } else if let Some(original) = self.original_of_product() {
            let original = original.strip_prefix(&self.root).unwrap_or(&original).display();
            format!("did not build the source, but left {original} as it was handed in")
        } else {
            return Ok(None);
        };
        let tail = |log: &[u8]| printable(&log[log.len().saturating_sub(LOG_BYTES)..]);
        let log = [tail(&outcome.stdout), tail(&outcome.stderr)].concat();
        let line_end = if log.is_empty() || log.ends_with('\n') { "" } else { "\n" };
        Ok(Some(format!("{log}{line_end}{BUILD_SCRIPT} {fault}")))
    }

    fn original_of_product(&self) -> Option<PathBuf> {
        stale::original_of(&self.own_file(&self.file_that_runs()?).ok()?, &self.root)
    }

    fn file_that_runs(&self) -> Option<String> {
        match self.own_file(manifest::FILE_NAME) {
            Ok(file) => manifest::file_that_runs(&file),
            Err(_) => Some(EXECUTABLE.to_owned()),
        }
    }

    /// Returns the name of the file that would have run, if it is among those deleted.
    fn delete_old_products(&self) -> io::Result<Option<String>> {
        let name = self.file_that_runs().filter(|name| self.holds(name));
        let product = name.as_ref().and_then(|name| self.own_file(name).ok());
        let executable = self.root.join(EXECUTABLE);
        if executable.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            fs::remove_file(executable)?;
        }
        stale::clear(&self.root, product.as_deref())?;
        Ok(name.filter(|name| !self.holds(name)))
    }

    /// Without git there is none, which only a build that calls git can tell.
    fn make_repository(&self, policy: &Policy) -> Result<()> {
        let folder = Scratch::new()?;
        let script = folder.path().join("repository.sh");
        fs::write(&script, NEW_REPOSITORY).map_err(|cause| Error::io("write", &script, &cause))?;
        let mut policy = policy.clone();
        policy.own.push(script.clone());
        native::build(&self.root, &script, &policy, &confine::limits(BUILD_TIME))?;
        Ok(())
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
