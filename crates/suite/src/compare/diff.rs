//! A short excerpt of how two outcomes differ, as text in which no byte can hide.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Attributes, Entry, RelPath, Tree};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::Mismatch;
use crate::Outcome;
use crate::text::{self, circumstances};
use crate::tree::entry_at;

/// Lines of each side that are aligned, from the first that differs.
const WINDOW: usize = 48;
/// Lines of one side that are shown for one change.
const RUN: usize = 8;
/// A part ends at the first change after this many lines.
const ENOUGH: usize = 16;
const CONTEXT: usize = 2;
/// Bytes that are shown of one line.
const WIDTH: usize = 120;
const FILES: usize = 3;

/// How two outcomes differ. Its size is bounded, however large they are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Diff {
    /// One for each stream, file or ending that differs.
    pub parts: Vec<DiffPart>,
}

/// How one stream, one file or the ending differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffPart {
    /// `exit`, `stdout`, `stderr`, or `file` and a path.
    pub part: String,
    pub hunks: Vec<Hunk>,
}

/// A stretch of a diff. A tab shows as `→`, a space that matters as `·`, and whatever else would be
/// invisible as an escape between `‹` and `›`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hunk {
    /// A line that both have.
    Same(String),
    /// Lines that only one has.
    Change { expected: Vec<String>, actual: Vec<String> },
    /// What was left out.
    Note(String),
}

/// Indented lines, in which `-` marks what was expected and `+` what came. No newline ends them.
impl std::fmt::Display for Diff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut lines = Vec::new();
        for part in &self.parts {
            lines.push(format!("  {}", part.part));
            for hunk in &part.hunks {
                match hunk {
                    Hunk::Same(line) => lines.push(format!("      {line}")),
                    Hunk::Note(note) => lines.push(format!("    … {note}")),
                    Hunk::Change { expected, actual } => {
                        lines.extend(expected.iter().map(|line| format!("    - {line}")));
                        lines.extend(actual.iter().map(|line| format!("    + {line}")));
                    }
                }
            }
        }
        let lines = lines.iter().map(|line| crate::text::one_line(line.as_bytes()));
        f.write_str(&Vec::from_iter(lines).join("\n"))
    }
}

impl Diff {
    /// The differences in the parts that `mismatch` names.
    pub fn of(expected: &Outcome, actual: &Outcome, mismatch: Mismatch) -> Self {
        Self::of_runs_on(&Tree::new(), expected, actual, mismatch)
    }

    /// The same for runs that started with `files`, which tell the mode that a file was left with.
    pub fn of_runs_on(
        files: &Tree,
        expected: &Outcome,
        actual: &Outcome,
        mismatch: Mismatch,
    ) -> Self {
        let mut diff = Self::default();
        if mismatch.end && expected.end != actual.end {
            let [expected, actual] = [expected, actual].map(|side| side.end.to_string());
            diff.add("exit", replaced(expected, actual));
        }
        if mismatch.stdout {
            diff.add("stdout", lines(&expected.stdout, &actual.stdout));
        }
        if mismatch.stderr {
            diff.add("stderr", lines(&expected.stderr, &actual.stderr));
        }
        if mismatch.files {
            diff.add_files(files, expected, actual);
        }
        diff
    }

    fn add(&mut self, part: impl Into<String>, hunks: Vec<Hunk>) {
        if !hunks.is_empty() {
            self.parts.push(DiffPart { part: part.into(), hunks });
        }
    }

    fn add_files(&mut self, files: &Tree, expected: &Outcome, actual: &Outcome) {
        let known = expected.attributes.as_ref().zip(actual.attributes.as_ref());
        let none = Attributes::default();
        let (old, new) = known.unwrap_or((&none, &none));
        let paths: BTreeSet<&RelPath> = differing(&expected.changes, &actual.changes)
            .chain(differing(&old.modes, &new.modes))
            .chain(differing(&old.hard_links, &new.hard_links))
            .collect();
        for &path in paths.iter().take(FILES) {
            let mut hunks = match (expected.changes.get(path), actual.changes.get(path)) {
                (expected, actual) if expected == actual => Vec::new(),
                (Some(Some(Entry::File(expected))), Some(Some(Entry::File(actual)))) => {
                    lines(expected, actual)
                }
                (expected, actual) => replaced(describe(expected), describe(actual)),
            };
            // Where one side has no such file, that is all there is to say.
            let kind = |run| left_at(files, run, path).map(std::mem::discriminant);
            if kind(expected) == kind(actual) {
                let [left, right] = [(expected, old), (actual, new)]
                    .map(|(run, known)| attributes_of(path, left_at(files, run, path), known));
                let unequal = left.into_iter().zip(right).filter(|(left, right)| left != right);
                hunks.extend(unequal.flat_map(|(left, right)| replaced(left, right)));
            }
            self.add(format!("file {}", show(path.as_bytes(), 0, false)), hunks);
        }
        if paths.len() > FILES {
            self.add("files", vec![Hunk::Note(format!("{} more differ", paths.len() - FILES))]);
        }
    }
}

fn differing<'a, T: PartialEq>(
    a: &'a BTreeMap<RelPath, T>,
    b: &'a BTreeMap<RelPath, T>,
) -> impl Iterator<Item = &'a RelPath> {
    a.keys().chain(b.keys()).filter(|path| a.get(path) != b.get(path))
}

fn left_at<'a>(files: &'a Tree, run: &'a Outcome, path: &RelPath) -> Option<&'a Entry> {
    run.changes.get(path).map_or_else(|| entry_at(files, path), Option::as_ref)
}

/// A line on the mode at `path`, and one on its hard link.
fn attributes_of(path: &RelPath, entry: Option<&Entry>, known: &Attributes) -> [String; 2] {
    let mode = match known.modes.get(path).copied().or(entry.map(Entry::usual_mode)) {
        Some(mode) => format!("‹mode {}›", circumstances::mode(mode)),
        None => "‹the usual mode›".into(),
    };
    let link = match known.hard_links.get(path) {
        Some(first) => format!("‹a hard link to› {}", show(first.as_bytes(), 0, false)),
        None => "‹a file of its own›".into(),
    };
    [mode, link]
}

fn replaced(expected: String, actual: String) -> Vec<Hunk> {
    vec![Hunk::Change { expected: vec![expected], actual: vec![actual] }]
}

fn describe(change: Option<&Option<Entry>>) -> String {
    match change {
        None => "‹not touched›".into(),
        Some(None) => "‹deleted›".into(),
        Some(Some(Entry::Dir)) => "‹a folder›".into(),
        Some(Some(Entry::Link(target))) => format!("‹a link› {}", show(target, 0, false)),
        Some(Some(Entry::File(contents))) => {
            format!("‹a file of {} bytes› {}", contents.len(), show(contents, 0, false))
        }
    }
}

/// How many bytes two texts share at their start.
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Aligns a window of lines that starts just before the first difference.
fn lines(expected: &[u8], actual: &[u8]) -> Vec<Hunk> {
    if expected == actual {
        return Vec::new();
    }
    let same = &expected[..common_prefix(expected, actual)];
    let start = memchr::memrchr_iter(b'\n', same).nth(CONTEXT).map_or(0, |end| end + 1);
    let [old, new] = [expected, actual]
        .map(|side| side[start..].lines_with_terminator().take(WINDOW).collect::<Vec<_>>());
    let mut out = Vec::new();
    skipped(&mut out, memchr::memchr_iter(b'\n', &same[..start]).count());
    let (mut old_end, mut new_end, mut changed) = (0, 0, 0);
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        let at_edge = old_range.end.max(new_range.end) == WINDOW;
        // Past the window's edge, lines that only moved would look deleted.
        if tag != DiffTag::Equal
            && (out.len() + changed >= ENOUGH || old_end.max(new_end) == WINDOW)
        {
            break;
        }
        let is_last = at_edge || (old_range.end, new_range.end) == (old.len(), new.len());
        (old_end, new_end) = (old_range.end, new_range.end);
        match tag {
            DiffTag::Equal => context(&mut out, &old[old_range], is_last),
            _ => {
                let (old, new) = (&old[old_range], &new[new_range]);
                changed += old.len() + new.len();
                out.push(Hunk::Change { expected: side(old, new), actual: side(new, old) });
            }
        }
    }
    let rest = |side: &[u8], seen: &[&[u8]]| {
        start + seen.iter().map(|line| line.len()).sum::<usize>() < side.len()
    };
    if rest(expected, &old[..old_end]) || rest(actual, &new[..new_end]) {
        let (expected, actual) = (expected.len(), actual.len());
        out.push(Hunk::Note(format!("and so on: {expected} bytes against {actual}")));
    }
    out
}

fn skipped(out: &mut Vec<Hunk>, count: usize) {
    if count > 0 {
        let plural = if count == 1 { "" } else { "s" };
        out.push(Hunk::Note(format!("{count} equal line{plural}")));
    }
}

fn context(out: &mut Vec<Hunk>, lines: &[&[u8]], is_last: bool) {
    let same = |line: &&[u8]| Hunk::Same(show_line(line, 0, false));
    let head = lines.len().min(CONTEXT);
    let tail = if is_last { lines.len() } else { lines.len().saturating_sub(CONTEXT).max(head) };
    out.extend(lines[..head].iter().map(same));
    skipped(out, tail - head);
    out.extend(lines[tail..].iter().map(same));
}

/// One side of a change. Each line is shown around its first difference from the line opposite.
fn side(lines: &[&[u8]], opposite: &[&[u8]]) -> Vec<String> {
    let shown = lines.iter().enumerate().take(RUN).map(|(index, line)| match opposite.get(index) {
        Some(other) => {
            let inner_spaces_differ =
                ink(line).eq(ink(other)) && line.trim_ascii_end() != other.trim_ascii_end();
            show_line(line, common_prefix(line, other), inner_spaces_differ)
        }
        None => show_line(line, 0, false),
    });
    let shown = shown.map(|line| if line.is_empty() { "‹empty line›".into() } else { line });
    shown.chain((lines.len() > RUN).then(|| "‹more lines›".into())).collect()
}

fn ink(line: &[u8]) -> impl Iterator<Item = &u8> {
    line.iter().filter(|byte| !byte.is_ascii_whitespace())
}

fn show_line(line: &[u8], focus: usize, every_space: bool) -> String {
    match line.strip_suffix(b"\n") {
        Some(line) => show(line, focus, every_space),
        None => show(line, focus, every_space) + "‹no newline›",
    }
}

/// A stretch of `bytes` that holds the offset `focus`.
fn show(bytes: &[u8], focus: usize, every_space: bool) -> String {
    let inside_char = |at: usize| bytes.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let boundary =
        |at: usize| (at.saturating_sub(3)..=at).rfind(|&at| !inside_char(at)).unwrap_or(at);
    let start =
        if focus < WIDTH - 20 { 0 } else { boundary(focus.min(bytes.len()).saturating_sub(40)) };
    let end = boundary(bytes.len().min(start + WIDTH));
    let trailing = if end == bytes.len() { bytes.trim_ascii_end().len() } else { end };
    let mut shown = if start > 0 { format!("‹{start} bytes›") } else { String::new() };
    for (from, to, c) in bytes[start..end].char_indices() {
        let raw = &bytes[start + from..start + to];
        match c {
            ' ' if every_space || start + from >= trailing => shown.push('·'),
            '\t' => shown.push('→'),
            ' '..='~' => shown.push(c),
            _ => match text::one_line(raw) {
                plain if plain.as_bytes() == raw => shown.push_str(&plain),
                escaped if shown.ends_with('›') && from > 0 => {
                    shown.pop();
                    let _ = write!(shown, "{escaped}›");
                }
                escaped => {
                    let _ = write!(shown, "‹{escaped}›");
                }
            },
        }
    }
    if end < bytes.len() {
        let _ = write!(shown, "‹{} more bytes›", bytes.len() - end);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::Hunk::{Change, Note, Same};
    use super::*;

    fn pair(expected: &[u8], actual: &[u8]) -> [String; 2] {
        match &lines(expected, actual)[..] {
            [Change { expected, actual }] => [expected.join("\n"), actual.join("\n")],
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn white_space_and_odd_bytes_are_visible() {
        assert_eq!(pair(b"a b\n", b"a b \n"), ["a b", "a b·"]);
        assert_eq!(pair(b"a b\n", b"a  b\n"), ["a·b", "a··b"]);
        assert_eq!(pair(b"a\tb\n", b"a\\tb\n"), ["a→b", "a\\tb"]);
        assert_eq!(pair(b"a\r\n", b"a"), ["a‹\\r›", "a‹no newline›"]);
        assert_eq!(pair("é\n".as_bytes(), b"\xe9\x1b[2J\n"), ["é", "‹\\xe9\\x1b›[2J"]);
    }

    #[test]
    fn a_difference_far_into_a_long_output_is_what_shows() {
        let head = "same\n".repeat(100_000) + &"é".repeat(5_000);
        let found = lines(format!("{head}X\n").as_bytes(), format!("{head}Y\n").as_bytes());
        let near = format!("‹9960 bytes›{}", "é".repeat(20));
        let same = Same("same".into());
        let note = Note("99998 equal lines".into());
        let change = Change { expected: vec![format!("{near}X")], actual: vec![near + "Y"] };
        assert_eq!(found, [note, same.clone(), same, change]);
    }

    #[test]
    fn the_excerpt_is_small_whatever_the_outputs() {
        let numbers =
            |step: usize| (0..50_000).map(|n| format!("{}\n", n * step)).collect::<String>();
        for actual in [numbers(2), "x".repeat(1 << 20), String::new()] {
            let found = lines(numbers(1).as_bytes(), actual.as_bytes());
            assert!(serde_json::to_string(&found).unwrap().len() < 2_000);
            assert!(matches!(found.last(), Some(Note(note)) if note.starts_with("and so on")));
        }
    }
}
