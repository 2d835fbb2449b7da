//! A program's probes: those that are written into a module, or a native program's probed copy.

use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_suite::Result;

use super::{Program, Runner};
use crate::catalogue::{has_probed_copy, probed_path};

#[doc(hidden)]
impl Program {
    /// `None` for a component, a submission that runs natively, or an executable with no probed copy.
    pub fn probes(&self) -> Result<Option<Probes>> {
        let executable = self.path().filter(|_| self.submission.is_none());
        Ok(match (&*self.runner, executable) {
            (Runner::Module(module), _) => Some(Probes::of_module(module)?),
            (Runner::Native(plain), Some(path)) if has_probed_copy(path) => {
                Some(Probes::of_native(plain, &probed_path(path))?)
            }
            _ => None,
        })
    }
}
