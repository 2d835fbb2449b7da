//! Sorts outcomes into classes that ignore the values in them.

use memchr::memmem;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::{Case, Outcome};

use crate::hash::hash;
use crate::outcomes::AttributeChanges;
use crate::wording::wording;

/// The class of an outcome: how it ended, how its error is worded, what it touched, and whether it
/// worked on a folder.
/// `complaint` is its standard error, less what the program always prints there.
pub(crate) fn outcome_class(case: &Case, outcome: &Outcome, complaint: &[u8]) -> u64 {
    let changes = outcome.changes.iter().fold(0u8, |kinds, (path, change)| {
        kinds
            | match change {
                None => 1,
                Some(Entry::File(_)) if case.files.contains_key(path) => 2,
                Some(Entry::File(_)) => 4,
                Some(_) => 8,
            }
    });
    // What a successful run sends to standard error may be data, which would make classes without end.
    let is_message = !outcome.end.is_success() || memmem::find(complaint, b": ").is_some();
    let words = if is_message { wording(case, complaint) } else { Vec::new() };
    let AttributeChanges { modes, hard_links } = AttributeChanges::of(case, outcome);
    let files = (changes, modes.is_empty(), hard_links.is_empty());
    let took_folder = outcome.end.is_success() && names_folder(case);
    let streams = [&outcome.stderr, &outcome.stdout].map(Vec::is_empty);
    hash((&outcome.end, words, streams, files, took_folder))
}

fn names_folder(case: &Case) -> bool {
    let is_folder = |named: RelPath| {
        case.files.get(&named) == Some(&Entry::Dir)
            || case.files.keys().any(|path| path.is_inside(&named))
    };
    !case.files.is_empty() && case.args.iter().filter_map(|it| RelPath::new(it).ok()).any(is_folder)
}

/// The look of some text: how it starts and ends, which kinds of character it has, and roughly how many lines.
pub fn look(text: &[u8]) -> u64 {
    let kind = |byte: &u8| match byte {
        b'0'..=b'9' => b'0',
        b'A'..=b'Z' | b'a'..=b'z' => b'a',
        0x80.. => 0x80,
        other => *other,
    };
    let start = &text[..text.len().min(256)];
    let kinds =
        [start.contains(&b'\\'), !start.is_ascii(), start.contains(&0x1b), start.contains(&b'.')];
    hash((
        text.first().map(kind),
        text.last() == Some(&b'\n'),
        kinds,
        memchr::memchr_iter(b'\n', start).count().min(2),
    ))
}
