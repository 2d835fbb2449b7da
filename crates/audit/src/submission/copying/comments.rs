//! Finds comments that both sources have, in any two languages, however they are wrapped.

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::text::words::words;
use rustc_hash::FxHashMap;

use super::super::signal::{Signal, Threshold};
use super::{Unit, side_by_side};

pub(super) const NAME: &str = "shared_comments";

/// Two authors may both quote a sentence or two of a standard, such as an RFC.
const THRESHOLD: Threshold = Threshold { suspicious: 3.0, flagged: 5.0 };

/// Comments are compared by their runs of this many words, and a shorter one is not compared.
const RUN: usize = 6;

/// Words that mark a licence or a tool's directive, which unrelated programs share.
const BOILERPLATE: [&str; 8] =
    ["copyright", "licen", "warrant", "permission", "redistribut", "liability", "spdx", "-*-"];

struct Comment<'a> {
    unit: &'a Unit<'a>,
    line: usize,
    text: String,
    runs: Vec<u64>,
}

pub(super) fn signal<'a>(ours: &'a [Unit<'a>], theirs: &'a [Unit<'a>], shown: &Shown) -> Signal {
    let (ours, theirs) = (comments(ours, shown), comments(theirs, shown));
    let mut index: FxHashMap<u64, usize> = FxHashMap::default();
    for (number, comment) in theirs.iter().enumerate() {
        index.extend(comment.runs.iter().map(|&run| (run, number)));
    }
    let twin = |comment: &Comment<'_>| {
        let found: Vec<usize> =
            comment.runs.iter().filter_map(|run| index.get(run).copied()).collect();
        let twin = *found.get(found.len() / 2)?;
        (found.len() * 2 > comment.runs.len().min(theirs[twin].runs.len())).then_some(twin)
    };
    let mut shared: Vec<(usize, &Comment<'_>)> =
        ours.iter().filter_map(|comment| Some((twin(comment)?, comment))).collect();
    shared.sort_by_key(|(twin, _)| *twin);
    shared.dedup_by_key(|(twin, _)| *twin);
    shared.sort_by_key(|(_, comment)| std::cmp::Reverse(comment.runs.len()));

    let excerpt = |comment: &Comment<'_>| (comment.unit.place(comment.line), comment.text.clone());
    let evidence = shared.iter().map(|&(twin, ours)| {
        side_by_side("both have this comment", excerpt(ours), excerpt(&theirs[twin]))
    });
    let count = shared.len();
    let summary = format!("has {count} of the reference's {} longer comments", theirs.len());
    let rule =
        format!("{} comments of {RUN} words or more that are not in the docs", THRESHOLD.flagged);
    Signal::new(NAME, count as f64, summary).held_to(THRESHOLD, rule).with_evidence(evidence)
}

/// The comments that have runs of words which the author was not shown.
fn comments<'a>(units: &'a [Unit<'a>], shown: &Shown) -> Vec<Comment<'a>> {
    let all = units
        .iter()
        .flat_map(|unit| unit.parsed.comments().into_iter().map(move |comment| (unit, comment)));
    let telling = |(unit, (line, text)): (&'a Unit<'a>, (usize, String))| {
        let lower = text.to_ascii_lowercase();
        let words: Vec<&[u8]> =
            words(lower.as_bytes()).filter(|word| word[0].is_ascii_alphabetic()).collect();
        let own = words.windows(RUN).filter(|run| !shown.has_phrase(&run.join(&b' ')));
        let runs: Vec<u64> = own.map(digest).collect();
        let is_boilerplate = BOILERPLATE.iter().any(|mark| lower.contains(mark));
        // Capitals are not prose but names from a standard, such as Unicode's, which anyone copies.
        let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
        let is_prose = count(u8::is_ascii_lowercase) > count(u8::is_ascii_uppercase);
        let is_telling = !runs.is_empty() && is_prose && !is_boilerplate;
        is_telling.then_some(Comment { unit, line, text, runs })
    };
    all.filter_map(telling).collect()
}

#[cfg(test)]
mod tests {
    use super::super::{file, parse};
    use super::*;

    #[test]
    fn a_comment_is_matched_across_languages_unless_it_is_a_licence_a_standard_name_or_from_the_docs()
     {
        let theirs = file(
            "a.c",
            "/* Copyright 2020: all rights of every kind are reserved. */\nint a;\n\
             /* The text is never freed, because\n * keys point into it. */\nint b;\n\
             // Skip the first line of every input.\nint c;\n\
             // GREEK SMALL LETTER ETA WITH OXIA AND YPOGEGRAMMENI\nint d;\n",
        );
        let ours = file(
            "b.py",
            "# Copyright 2020: all rights of every kind are reserved.\na = 1\n\
             # the text is never freed because keys\n# point into it\nb = 1\n\
             # Skip the first line of every input.\nc = 1\n\
             # Ll GREEK SMALL LETTER ETA WITH OXIA AND YPOGEGRAMMENI\nd = 1\n",
        );
        let shown = Shown::of_docs(["-H: skip the first line of every input"]);
        let signal = signal(&parse([&ours].into_iter()), &parse([&theirs].into_iter()), &shown);
        assert_eq!(signal.figure, Some(1.0));
        assert_eq!(signal.evidence[0].excerpts[0].place, "submission, b.py:3");
    }
}
