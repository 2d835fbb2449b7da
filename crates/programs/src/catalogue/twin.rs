//! Where a module's twin lies, so that commands find it with no flag.
//!
//! An entry's is in the cache. That of `tool.wasm`, or of the folder `tool`, is `tool.native`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mirrorfuzz_suite::{Result, Watch, store};

use super::entry::MANIFEST;
use super::shelf::Shelf;
use super::{Target, find};
use crate::Program;

/// Copying two files, or checking them out, may write either first.
const COPYING: Duration = Duration::from_secs(1);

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
pub fn twin_of(program: &Program, watch: &Watch) -> Result<Option<OsString>> {
    if program.module().is_none() {
        return Ok(None);
    }
    let named = Path::new(program.spec());
    if let Some(entry) = program.entry().map(String::from).or_else(|| entry_at(named)) {
        let twin = find(&entry)?.and_then(|built| built.native);
        return Ok(twin.map(|_| format!("{entry}:native").into()));
    }
    let in_folder = || Some(store::folder_of(named)).filter(|it| it.join(MANIFEST).is_file());
    let mut outputs = [named].into_iter().chain(in_folder()).filter(|_| named.exists());
    let Some(twin) = outputs.find_map(|output| file_of(twin_path(output))) else { return Ok(None) };
    let time = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    let module = file_of(named.to_owned()).and_then(|file| time(&file));
    if time(&twin).map(|time| time + COPYING) < module {
        watch.note(&format!(
            "warning: {} is older than {}, so it is not taken for its twin; build both again",
            twin.display(),
            named.display()
        ));
        return Ok(None);
    }
    Ok(Some(twin.into()))
}

/// The file that stands for a build's output.
fn file_of(output: PathBuf) -> Option<PathBuf> {
    [output.join(MANIFEST), output].into_iter().find(|file| file.is_file())
}

/// The entry whose module is at `path`, which is what `build` prints.
fn entry_at(path: &Path) -> Option<String> {
    let folder = store::resolve(store::folder_of(path));
    let name = folder.parent()?.file_name()?.to_str()?;
    store::is_same(&Shelf::open().ok()?.product(name, Target::Module), &folder).then(|| name.into())
}
