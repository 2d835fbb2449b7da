//! What a value is, for every way of varying a case: a run of bytes of one class.

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Entry, RelPath};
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
        for (path, entry) in std::mem::take(&mut case.files) {
            let entry = match entry {
                Entry::File(contents) => Entry::File(edit(&contents)),
                Entry::Link(target) => Entry::Link(edit(&target)),
                Entry::Dir => Entry::Dir,
            };
            case.files.insert(RelPath::new(edit(path.as_bytes())).unwrap_or(path), entry);
        }
    }
}
