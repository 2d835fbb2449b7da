//! Where a module's twin lies, so that commands find it with no flag.
//!
//! An entry's is in the cache. That of `tool.wasm`, or of the folder `tool`, is `tool.native`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::{Result, Watch, store};

use super::Program;
use super::manifest::FILE_NAME as MANIFEST;
use crate::catalogue::{self, folders::is_older};

#[doc(hidden)]
impl Program {
    /// Where the twin goes of a module that is built to `output`.
    pub fn twin_path(output: &Path) -> PathBuf {
        let output = if output.file_name().is_some() { output } else { &store::resolve(output) };
        let is_module = output.extension().is_some_and(|end| end == "wasm");
        let name = if is_module { output.file_stem() } else { output.file_name() };
        let mut name = name.unwrap_or_default().to_owned();
        name.push(".native");
        output.with_file_name(name)
    }

    /// A module's twin as a PROGRAM, if it is built. One that is older than the module is passed over.
    pub fn twin(&self, watch: &Watch) -> Result<Option<OsString>> {
        if self.module().is_none() {
            return Ok(None);
        }
        let named = Path::new(self.spec());
        if let Some(entry) = self.entry().map(String::from).or_else(|| catalogue::entry_at(named)) {
            let twin = catalogue::find(&entry)?.and_then(|built| built.native);
            return Ok(twin.map(|_| format!("{entry}:native").into()));
        }
        let Some(module) = file_of(named.to_owned()) else { return Ok(None) };
        let folder = Some(store::folder_of(&module)).filter(|it| it.join(MANIFEST).is_file());
        let mut twins = [named].into_iter().chain(folder).map(Self::twin_path);
        let Some(twin) = twins.find_map(file_of) else { return Ok(None) };
        if is_older(&twin, &module) {
            watch.note(&format!(
                "warning: {} is older than {}, so it is not taken for its twin; build both again",
                twin.display(),
                named.display()
            ));
            return Ok(None);
        }
        Ok(Some(twin.into()))
    }
}

/// The file that stands for a build's output.
fn file_of(output: PathBuf) -> Option<PathBuf> {
    [output.join(MANIFEST), output].into_iter().find(|file| file.is_file())
}
