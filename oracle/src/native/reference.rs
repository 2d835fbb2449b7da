//! Finds the installed copies of a reference, under whatever name they go by.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::policy::{entries, name_of, resolved};

/// Programs that act as any of many commands, whether or not a link of that name is installed.
const MULTI_CALL: [&str; 5] = ["busybox", "busybox.static", "toybox", "coreutils", "uu-coreutils"];

/// Libraries that every program needs, whatever the reference is called.
const CORE_LIBRARIES: [&str; 6] = ["c", "m", "dl", "rt", "pthread", "util"];

/// Where packages put commands that are not on the search path.
const ASIDE: [&str; 4] = ["/usr/games", "/usr/libexec", "/usr/local/sbin", "/usr/lib/klibc/bin"];

const LIBRARIES: [&str; 6] =
    ["/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/opt/homebrew/lib"];

/// Where Homebrew keeps each version of a package, whether or not it has linked it anywhere.
const CELLARS: [&str; 2] = ["/opt/homebrew/Cellar", "/usr/local/Cellar"];

#[derive(Default)]
pub(super) struct Installed {
    /// The files to hide.
    pub copies: Vec<PathBuf>,
    /// Why a copy stays readable, if one does.
    pub gap: Option<String>,
}

/// Looks in the `search` folders, and in the `allowed` paths with their `bin` and `lib`.
pub(super) fn installed(
    name: &str,
    search: &[PathBuf],
    allowed: &[PathBuf],
    own: &[PathBuf],
) -> Installed {
    let Some(name) = Path::new(name).file_name().and_then(|name| name.to_str()) else {
        return Installed::default();
    };
    let allowed = [allowed, &kegs(&CELLARS.map(Path::new), name)].concat();
    let allowed = allowed.as_slice();
    let below = |part: &'static str| allowed.iter().map(move |folder| folder.join(part));
    let folders = search.iter().cloned().chain(ASIDE.map(PathBuf::from));
    let folders = BTreeSet::from_iter(resolved(folders.chain(below("")).chain(below("bin"))));
    let files_named = |name: &str| {
        let mut files = resolved(folders.iter().map(|folder| folder.join(name)));
        files.retain(|file| file.is_file());
        files
    };

    let mut copies = BTreeSet::from_iter(files_named(name));
    let is_named = |file: &&PathBuf| name_of(file) == name.as_bytes() || is_library(file, name);
    copies.extend(allowed.iter().filter(is_named).filter(|file| file.is_file()).cloned());
    if own.iter().any(|file| copies.contains(file)) {
        // The user has named the installed program as the candidate, and it needs its library.
        return Installed::default();
    }
    let bundles = MULTI_CALL.into_iter().flat_map(files_named);
    copies.extend(bundles.filter(|bundle| has_command(bundle, name)));
    let originals = Vec::from_iter(
        copies.iter().filter_map(|copy| Some((copy.clone(), copy.metadata().ok()?))),
    );
    if !originals.is_empty() {
        let is_copy = |file: &PathBuf| {
            let Ok(found) = file.symlink_metadata() else { return false };
            originals.iter().any(|(original, known)| {
                found.is_file()
                    && found.len() == known.len()
                    && ((found.dev(), found.ino()) == (known.dev(), known.ino())
                        || fs::read(file).ok() == fs::read(original).ok())
            })
        };
        let files = folders.iter().flat_map(|folder| entries(folder));
        copies.extend(files.chain(allowed.iter().cloned()).filter(is_copy));
    }

    let mut gap = None;
    if let Ok(shell) = Path::new("/bin/sh").canonicalize()
        && name_of(&shell) != name.as_bytes()
        && name != "sh"
        && copies.contains(&shell)
    {
        gap = Some(format!(
            "the installed `{name}` stays readable, because {} is also this system's shell",
            shell.display()
        ));
        copies.clear();
    }
    copies.extend(libraries(name, below("lib")));
    copies.extend(below("lib").flat_map(|folder| packages(&folder, name)));
    Installed { copies: copies.into_iter().collect(), gap }
}

fn kegs(cellars: &[&Path], name: &str) -> Vec<PathBuf> {
    cellars.iter().flat_map(|cellar| entries(&cellar.join(name))).collect()
}

/// Where pip or npm would have put a program of this name, below an installation's `lib`.
fn packages(lib: &Path, name: &str) -> Vec<PathBuf> {
    let module = name.replace('-', "_");
    let sites = entries(lib).map(|python| python.join("site-packages"));
    let modules = sites.flat_map(|site| [site.join(&module), site.join(format!("{module}.py"))]);
    // A link is the mark of a project that is installed in place, such as the candidate's own.
    let plain = |package: &PathBuf| !package.is_symlink();
    resolved(modules.chain([lib.join("node_modules").join(name)]).filter(plain))
}

/// Whether this file is named as `libNAME`'s are.
pub(super) fn is_library(file: &Path, name: &str) -> bool {
    !CORE_LIBRARIES.contains(&name) && name_of(file).starts_with(format!("lib{name}.").as_bytes())
}

/// Whether this program takes the command that it is to act as from `argv[0]`.
pub(super) fn is_multi_call(program: &Path) -> bool {
    MULTI_CALL.iter().any(|name| name.as_bytes() == name_of(program))
}

/// Whether a multi-call program lists `name` among its commands.
fn has_command(bundle: &Path, name: &str) -> bool {
    // busybox and toybox keep the names as C strings; uutils has a crate for each command.
    let packed = name_of(bundle).ends_with(b"coreutils");
    let needle = if packed { format!("uu_{name}") } else { format!("\0{name}\0") };
    fs::read(bundle).is_ok_and(|bytes| bytes.contains_str(needle))
}

/// The files of `libNAME`, which is often the whole program but for its `main`.
fn libraries(name: &str, more: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let folders = LIBRARIES.into_iter().chain([multiarch.as_str()]).map(PathBuf::from).chain(more);
    let folders = BTreeSet::from_iter(resolved(folders));
    resolved(folders.iter().flat_map(|folder| entries(folder)).filter(|it| is_library(it, name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_that_homebrew_keeps_of_the_reference_is_a_copy() {
        let cellar = tempfile::tempdir().unwrap();
        let cellar = cellar.path().canonicalize().unwrap();
        let files =
            ["frob/1.7/bin/frob", "frob/1.8/lib/libfrob.1.dylib", "frob/1.8/lib/libz.dylib"];
        let files = files.map(|name| cellar.join(name));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, name_of(file)).unwrap();
        }
        assert_eq!(installed("frob", &[], &kegs(&[&cellar], "frob"), &[]).copies, files[..2]);
    }
}
