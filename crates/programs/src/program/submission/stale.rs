//! Keeps what an earlier build left behind from standing in for the source.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use mirrorfuzz_suite::input::has_extension;
use mirrorfuzz_suite::store::set_time;
use mirrorfuzz_suite::text::{one_line, pattern};
use walkdir::WalkDir;

use super::BUILD_SCRIPT;
use crate::archive::{head, is_linked};

/// What compilers make of one source file, under that file's name.
const OBJECTS: [&str; 7] = ["o", "pyc", "class", "cmi", "cmo", "cmx", "ali"];

const SOURCES: [&str; 14] =
    ["c", "cc", "cpp", "cxx", "s", "rs", "go", "zig", "ml", "adb", "hs", "java", "py", "wat"];

/// The time that a compiled file is given. Every source is made younger.
const LONG_AGO: Duration = Duration::from_secs(24 * 3600);

/// Deletes what the build can be expected to make again, and makes other compiled files look old.
///
/// Those may be libraries that came with no source, so only a rule of the build may replace them.
/// `product` is a file that is deleted if it is compiled.
pub(super) fn clear(root: &Path, product: Option<&Path>) -> io::Result<()> {
    let files = files_outside_caches(root)?;
    let sources = Vec::from_iter(files.iter().filter(|file| has_extension(file, &SOURCES)));
    let stems = BTreeSet::from_iter(sources.iter().filter_map(|source| source.file_stem()));
    let places = BTreeSet::from_iter(sources.iter().map(|source| source.with_extension("")));
    let outputs = declared_outputs(&files);
    let long_ago = UNIX_EPOCH + LONG_AGO;
    for file in &files {
        let is_object = has_extension(file, &OBJECTS);
        let is_compiled = is_object || has_extension(file, &["jar"]) || is_linked(&head(file));
        let is_output =
            product == Some(file) || file.file_name().is_some_and(|it| outputs.contains(it));
        let has_source = match is_object {
            true => file.file_stem().is_some_and(|stem| stems.contains(stem)),
            false => places.contains(&file.with_extension("")),
        };
        // CMake refuses to work with a cache from another folder.
        if is_compiled && (has_source || is_output) || file.ends_with("CMakeCache.txt") {
            let name = file.strip_prefix(root).unwrap_or(file).as_os_str().as_encoded_bytes();
            tracing::debug!("deleted {}, which an earlier build made", one_line(name));
            fs::remove_file(file)?;
        } else if is_compiled {
            set_time(file, long_ago)?;
        } else if file.metadata()?.modified()? <= long_ago {
            set_time(file, long_ago + LONG_AGO)?;
        }
    }
    Ok(())
}

/// A compiled file that the build left untouched although there is source, and of which `product` is a copy.
pub(super) fn original_of(product: &Path, root: &Path) -> Option<PathBuf> {
    let contents = fs::read(product).ok().filter(|contents| is_linked(contents))?;
    let walk = WalkDir::new(root).into_iter().filter_entry(|it| !holds_dependencies(it.path()));
    let files = walk.flatten().filter(|entry| entry.file_type().is_file());
    let files = Vec::from_iter(files.map(|entry| entry.into_path()));
    let is_original = |file: &&PathBuf| {
        file.metadata().and_then(|it| it.modified()).is_ok_and(|it| it == UNIX_EPOCH + LONG_AGO)
            && fs::read(file).is_ok_and(|own| own == contents)
    };
    files.iter().find(is_original).filter(|_| has_compiled_source(&files)).cloned()
}

fn has_compiled_source(files: &[PathBuf]) -> bool {
    files.iter().any(|file| has_extension(file, &SOURCES) && !has_extension(file, &["py"]))
}

/// The names of the files that compilers make by default, that follow their `-o` or `jar`'s options,
/// or that a rule of `make` makes from others.
fn declared_outputs(files: &[PathBuf]) -> BTreeSet<OsString> {
    let output = pattern(
        r#"(?m)(?:\s-o\s+|\bjar\s+(?:-?c\w*|--create\s+--file)[\s=]+)["']?([^\s"';&|)]+)|^([\w./-]+) *: +[^\s=]"#,
    );
    let is_recipe =
        |file: &&PathBuf| [BUILD_SCRIPT, "Makefile"].iter().any(|it| file.ends_with(it));
    let mut names = BTreeSet::new();
    names.extend(has_compiled_source(files).then(|| OsString::from("a.out")));
    for text in files.iter().filter(is_recipe).flat_map(fs::read_to_string) {
        let paths = output.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
        names.extend(paths.filter_map(|path| Path::new(path).file_name()).map(OsString::from));
    }
    names
}

/// Deletes the folders that build tools keep for themselves, and lists the author's other files.
fn files_outside_caches(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut walk = WalkDir::new(root).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type().is_file() {
            files.push(path.to_owned());
        } else if entry.file_type().is_dir() && holds_dependencies(path) {
            walk.skip_current_dir();
        } else if entry.file_type().is_dir() && is_build_cache(path) {
            walk.skip_current_dir();
            fs::remove_dir_all(path)?;
        }
    }
    Ok(files)
}

/// Cargo marks `target` only if it made that folder itself, but each profile's has fingerprints.
fn is_build_cache(folder: &Path) -> bool {
    has_cache_tag(folder) || folder.join(".fingerprint").is_dir() || folder.ends_with("CMakeFiles")
}

/// Installed packages are not built again, and Cargo checks that a vendored crate is whole.
fn holds_dependencies(folder: &Path) -> bool {
    is_venv(folder)
        || folder.ends_with("node_modules")
        || folder.join(".cargo-checksum.json").is_file()
}

pub(super) fn has_cache_tag(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file()
}

pub(crate) fn is_venv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}
