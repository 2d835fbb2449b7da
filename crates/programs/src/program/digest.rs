//! Digests of programs, which depend on contents and never on places or times.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use blake3::Hasher;
use walkdir::WalkDir;

use super::launch::{Arg, Code, Launch};

/// The digest of a lone file is that of its bytes, so `b3sum` confirms it.
pub(super) fn of_launch(launch: &Launch) -> String {
    let code = match &launch.code {
        Code::Embedded(bytes) => blake3::hash(bytes),
        Code::Wasm(path) | Code::Native(path) => of_file(path),
    };
    let mounts = Vec::from_iter(launch.library.iter().chain(&launch.mounts));
    if launch.args.is_empty() && launch.env.is_empty() && mounts.is_empty() {
        return code.to_string();
    }
    let mut hasher = Hasher::new_derive_key("mirrorfuzz program 1");
    add(&mut hasher, "code", &[code.as_bytes()]);
    for arg in &launch.args {
        match arg {
            Arg::Text(text) => add(&mut hasher, "arg", &[text.as_bytes()]),
            Arg::Script(path) => add(&mut hasher, "script", &[of_file(path).as_bytes()]),
        }
    }
    for (key, value) in &launch.env {
        add(&mut hasher, "env", &[key.as_bytes(), value.as_bytes()]);
    }
    for mount in mounts {
        add(&mut hasher, "mount", &[mount.guest.as_bytes(), of_tree(&mount.host, &[]).as_bytes()]);
    }
    hasher.finalize().to_string()
}

/// The digest of the names, contents and executable bits of all files and links below `root`.
///
/// Empty folders do not count, since archives and git drop them.
pub(super) fn of_tree(root: &Path, left_out: &[PathBuf]) -> String {
    let mut hasher = Hasher::new_derive_key("mirrorfuzz tree 1");
    let walk = WalkDir::new(root).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|it| !left_out.iter().any(|out| out == it.path())).flatten() {
        let path = entry.path();
        let name = path.strip_prefix(root).unwrap_or(path).as_os_str().as_bytes();
        if let Ok(target) = fs::read_link(path) {
            add(&mut hasher, "link", &[name, target.as_os_str().as_bytes()]);
        } else if entry.file_type().is_file() {
            let runs = path.metadata().is_ok_and(|found| found.permissions().mode() & 0o100 != 0);
            let kind = if runs { "executable" } else { "file" };
            add(&mut hasher, kind, &[name, of_file(path).as_bytes()]);
        }
    }
    hasher.finalize().to_string()
}

/// What we cannot read, the program cannot read either, so it counts as empty.
fn of_file(path: &Path) -> blake3::Hash {
    let mut hasher = Hasher::new();
    let _ = File::open(path).and_then(|file| hasher.update_reader(file));
    hasher.finalize()
}

fn add(hasher: &mut Hasher, kind: &str, fields: &[&[u8]]) {
    for field in [kind.as_bytes()].iter().chain(fields) {
        hasher.update(&(field.len() as u64).to_le_bytes()).update(field);
    }
}
