//! What a value is, for every way of varying a case: a run of bytes of one class.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Attributes, Entry, RelPath};
use mirrorfuzz_suite::Case;

use crate::interface::LOCALE;

/// A value is changed into another of the same class.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ByteClass {
    Letter,
    Digit,
    /// Not ASCII, or a control character.
    Odd,
    /// Punctuation and white space, which carry structure and are left alone.
    Fixed,
}

pub(super) fn class(byte: u8) -> ByteClass {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' => ByteClass::Letter,
        b'0'..=b'9' => ByteClass::Digit,
        b' '..=b'~' | b'\t' | b'\n' | b'\r' => ByteClass::Fixed,
        _ => ByteClass::Odd,
    }
}

pub(super) fn runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&a, &b| class(a) == class(b))
}

/// Passes every text that may change through `edit`, numbered from 0, arguments first. These are a
/// case's fields, and also its subcommands and the names of its files. The names of options and of
/// environment variables may not change, and nor may the locale.
pub fn edit_texts(cases: &mut [Case], mut edit: impl FnMut(usize, &[u8]) -> Vec<u8>) {
    let mut count = 0;
    let mut edit = |text: &[u8]| {
        count += 1;
        edit(count - 1, text)
    };
    for case in cases {
        for arg in &mut case.args {
            let name = match arg.as_slice() {
                [b'-', b'-', ..] => arg.find_byte(b'=').unwrap_or(arg.len()),
                [b'-', letters @ ..] => {
                    1 + letters.iter().take_while(|b| b.is_ascii_alphabetic()).count()
                }
                _ => 0,
            };
            let value = edit(&arg[name..]);
            arg.splice(name.., value);
        }
        case.stdin = edit(&case.stdin);
        for (_, value) in case.env.iter_mut().filter(|(name, _)| *name != LOCALE) {
            *value = edit(value);
        }
        let mut names = BTreeMap::new();
        for (path, entry) in std::mem::take(&mut case.files) {
            let entry = match entry {
                Entry::File(contents) => Entry::File(edit(&contents)),
                Entry::Link(target) => Entry::Link(edit(&target)),
                Entry::Dir => Entry::Dir,
            };
            let name = RelPath::new(edit(path.as_bytes())).unwrap_or_else(|_| path.clone());
            names.extend(path.parents().zip(name.parents()));
            names.insert(path, name.clone());
            case.files.insert(name, entry);
        }
        case.attributes = renamed(&case.attributes, &names);
    }
}

/// The same modes and hard links, on files that have new names.
fn renamed(attributes: &Attributes, names: &BTreeMap<RelPath, RelPath>) -> Attributes {
    let name = |path: &RelPath| names.get(path).unwrap_or(path).clone();
    let modes = attributes.modes.iter().map(|(path, &mode)| (name(path), mode)).collect();
    let mut files: BTreeMap<&RelPath, Vec<RelPath>> = BTreeMap::new();
    for (other, first) in &attributes.hard_links {
        files.entry(first).or_insert_with(|| vec![name(first)]).push(name(other));
    }
    let mut hard_links = BTreeMap::new();
    for mut all in files.into_values() {
        all.sort();
        hard_links.extend(all[1..].iter().map(|other| (other.clone(), all[0].clone())));
    }
    Attributes { modes, hard_links }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_and_hard_links_follow_their_files_to_new_names() {
        let named = |[folder, first, second]: [&str; 3]| {
            let path = |text: &str| RelPath::new(text).unwrap();
            let mut case = Case::default();
            let files = [first, second, &format!("{folder}/f")];
            case.files = files.map(|name| (path(name), Entry::File(Vec::new()))).into();
            case.attributes.modes.insert(path(folder), 0o555);
            case.attributes.hard_links.insert(path(second), path(first));
            case
        };
        let mut cases = [named(["d", "a", "b"])];
        edit_texts(&mut cases, |_, text| text.replace("a", "z").replace("d", "e"));
        assert_eq!(cases, [named(["e", "b", "z"])]);
    }
}
