//! Points a submission's absolute paths at its frozen copy.
//!
//! ProgramBench builds and runs in `/workspace`, and many submissions say so. Showing the copy at
//! that path would take privileges or a user namespace, which most containers refuse.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use mirrorfuzz_suite::input::has_extension;
use mirrorfuzz_suite::store::set_time;
use mirrorfuzz_suite::text::one_line;
use regex::bytes::{Captures, Regex};
use walkdir::WalkDir;

use crate::archive::head;

/// Where ProgramBench puts a submission.
pub(super) const WORKSPACE: &str = "/workspace";

const BUILD_FILES: [&str; 6] =
    ["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "go.mod", "go.work"];
const BUILD_EXTENSIONS: [&str; 7] = ["sh", "bash", "mk", "cmake", "toml", "ninja", "gpr"];

/// A larger file is data.
const LARGEST_TEXT: u64 = 16 << 20;

/// Makes the paths below `old_places` lead into `root`, in links and in text.
///
/// In a shell script or a build file that is every such path. In any other text it is only the path
/// of something that the submission holds, since a program may just as well print one.
pub(super) fn relocate(root: &Path, old_places: &[PathBuf]) -> io::Result<()> {
    let paths = paths_below(old_places);
    for entry in WalkDir::new(root) {
        let entry = entry?;
        let (file, found) = (entry.path(), entry.path().symlink_metadata()?);
        if found.is_symlink() {
            let target = fs::read_link(file)?;
            if let Some(rest) = old_places.iter().find_map(|old| target.strip_prefix(old).ok()) {
                fs::remove_file(file)?;
                symlink(root.join(rest), file)?;
            }
        } else if found.is_file() && found.len() <= LARGEST_TEXT && !head(file).contains(&0) {
            let text = fs::read(file)?;
            let relocated = in_text(&text, &paths, root, is_for_building(file, &text));
            if relocated != text {
                let name = file.strip_prefix(root).unwrap_or(file).as_os_str().as_bytes();
                tracing::debug!("pointed the paths in {} at the copy", one_line(name));
                fs::write(file, relocated)?;
                set_time(file, found.modified()?)?;
            }
        }
    }
    Ok(())
}

/// Matches one of the places with the rest of its word.
fn paths_below(places: &[PathBuf]) -> Regex {
    let places = Vec::from_iter(places.iter().filter_map(|it| it.to_str()).map(regex::escape));
    Regex::new(&format!(r"(?:{})(?<rest>(?-u:[\w./+-])*)", places.join("|")))
        .expect("the places are escaped")
}

fn in_text(text: &[u8], paths: &Regex, root: &Path, every_path: bool) -> Vec<u8> {
    let relocated = paths.replace_all(text, |found: &Captures<'_>| {
        let (start, rest) = (found.get_match().start(), &found["rest"]);
        let new = [root.as_os_str().as_bytes(), rest].concat();
        let is_held = || rest.len() > 1 && Path::new(OsStr::from_bytes(&new)).exists();
        let is_whole = starts_a_path(&text[..start]) && matches!(rest, [] | [b'/', ..]);
        if is_whole && (every_path || is_held()) { new } else { found[0].to_vec() }
    });
    relocated.into_owned()
}

/// Whether a slash after this text begins a path, as in `-I/workspace`, and does not continue one,
/// as in `"$HOME"/workspace`.
fn starts_a_path(before: &[u8]) -> bool {
    let separates = |byte: &u8| byte.is_ascii_whitespace() || b"=:,;([{<>|&!`\\".contains(byte);
    match before {
        [] | [.., b':', b'-'] => true,
        [earlier @ .., b'"' | b'\''] => starts_a_path(&earlier[earlier.len().saturating_sub(3)..]),
        [.., last, b'-', option] if option.is_ascii_alphabetic() => {
            separates(last) || b"\"'".contains(last)
        }
        [.., last] => separates(last),
    }
}

fn is_for_building(file: &Path, text: &[u8]) -> bool {
    let first_line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let mut words = first_line.split(u8::is_ascii_whitespace);
    has_extension(file, &BUILD_EXTENSIONS)
        || BUILD_FILES.iter().any(|name| file.ends_with(name))
        || first_line.starts_with(b"#!") && words.any(|word| word.ends_with(b"sh"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relocated(text: &str, every_path: bool) -> String {
        let paths = paths_below(&[WORKSPACE.into()]);
        String::from_utf8(in_text(text.as_bytes(), &paths, "/usr".as_ref(), every_path)).unwrap()
    }

    #[test]
    fn only_a_path_that_starts_at_the_workspace_is_relocated() {
        assert_eq!(
            relocated(r#"cd "/workspace"; cc -I/workspace/a ${D:-/workspace}"#, true),
            r#"cd "/usr"; cc -I/usr/a ${D:-/usr}"#
        );
        let others = r#"/workspaces ./workspace "$HOME"/workspace $(pwd)/workspace /a/workspace"#;
        assert_eq!(relocated(others, true), others);
    }

    #[test]
    fn source_code_keeps_a_path_that_names_nothing_in_the_submission() {
        assert_eq!(
            relocated(r#"f("/workspace/bin", "/workspace/missing", "/workspace")"#, false),
            r#"f("/usr/bin", "/workspace/missing", "/workspace")"#
        );
    }
}
