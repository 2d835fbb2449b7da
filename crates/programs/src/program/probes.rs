//! A program's probes: those that are written into a module, or a native program's probed copy.

use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_suite::Result;

use super::twin::is_older;
use super::{Program, Runner};

#[doc(hidden)]
impl Program {
    /// Where an executable has the copy of itself that reports its coverage: `tool.probed` for `tool`.
    pub fn probed_path(executable: &Path) -> PathBuf {
        executable.with_added_extension("probed")
    }

    /// A copy that is older than its executable is of other code.
    pub fn has_probed_copy(executable: &Path) -> bool {
        let copy = Self::probed_path(executable);
        copy.is_file() && !is_older(&copy, executable)
    }

    /// `None` for a component, a submission that runs natively, or an executable with no probed copy.
    pub fn probes(&self) -> Result<Option<Probes>> {
        let executable = self.path().filter(|_| self.submission.is_none());
        Ok(match (&*self.runner, executable) {
            (Runner::Module(module), _) => Some(Probes::of_module(module)?),
            (Runner::Native(plain), Some(path)) if Self::has_probed_copy(path) => {
                Some(Probes::of_native(plain, &Self::probed_path(path))?)
            }
            _ => None,
        })
    }
}
