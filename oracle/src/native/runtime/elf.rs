//! The shared libraries that an ELF file finds by paths of its own.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, ET_DYN, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};

use crate::native::policy::name_of;

/// No real program comes near this many libraries, or folders to look for them in.
const MOST_NAMES: usize = 512;

/// What one file asks of the dynamic loader.
#[derive(Default)]
struct Needs {
    is_shared: bool,
    names: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

/// The libraries that `program` loads as it starts, less those that the system's search finds.
///
/// Each is a real shared library, whatever the program's `RPATH` and `NEEDED` entries name.
pub(in crate::native) fn libraries(program: &Path) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = Vec::new();
    let mut pending = Vec::from_iter(Needs::of(program));
    while let Some(Needs { names, folders, .. }) = pending.pop() {
        for name in names {
            let places = folders.iter().map(|folder| folder.join(&name));
            let mut places = name.is_absolute().then(|| name.clone()).into_iter().chain(places);
            let Some(place) = places.find(|place| place.is_file()) else { continue };
            let Ok(real) = place.canonicalize() else { continue };
            if is_named_as_library(&real)
                && !found.contains(&real)
                && found.len() < MOST_NAMES
                && let Some(mut needs) = Needs::of(&place).filter(|needs| needs.is_shared)
            {
                // A library also looks in the `RPATH` of what loaded it.
                needs.folders.extend(folders.iter().cloned());
                needs.folders.truncate(MOST_NAMES);
                pending.push(needs);
                found.push(real);
            }
        }
    }
    found
}

pub(in crate::native) fn is_named_as_library(path: &Path) -> bool {
    let name = name_of(path);
    name.ends_with(b".so") || name.ends_with(b".dylib") || name.contains_str(".so.")
}

impl Needs {
    fn of(file: &Path) -> Option<Self> {
        let data = &ReadCache::new(file.is_file().then(|| File::open(file))?.ok()?);
        let header = FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let mut needs = Self { is_shared: header.e_type(endian) == ET_DYN, ..Self::default() };
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        let segments = header.program_headers(endian, data).ok()?;
        let loader = segments.iter().find_map(|it| it.interpreter(endian, data).ok().flatten());
        needs.names.extend(loader.map(path));
        let table = header.sections(endian, data).ok()?.dynamic_table(endian, data).ok()?;
        for entry in table.iter().take(MOST_NAMES) {
            match (entry.tag, table.string(entry)) {
                (DT_NEEDED, Ok(name)) => needs.names.push(path(name)),
                (DT_RPATH | DT_RUNPATH, Ok(list)) => {
                    let folders = list.split(|byte| *byte == b':').map(path);
                    needs.folders.extend(folders.filter_map(|folder| placed(&folder, file)));
                }
                _ => {}
            }
        }
        needs.folders.truncate(MOST_NAMES);
        Some(needs)
    }
}

/// Where a folder of `file`'s search path lies. A relative one would lie in the case's folder.
fn placed(folder: &Path, file: &Path) -> Option<PathBuf> {
    match folder.strip_prefix("$ORIGIN").or_else(|_| folder.strip_prefix("${ORIGIN}")) {
        Ok(rest) => Some(file.parent()?.join(rest)),
        Err(_) => folder.is_absolute().then(|| folder.to_owned()),
    }
}
