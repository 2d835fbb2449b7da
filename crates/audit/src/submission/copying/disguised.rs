//! Finds copied code in any text of a submission, whatever its name, its size or its packing.
//!
//! Each text is taken to be in the reference's language. Both sides go through the plain lexer,
//! because a grammar gives up on a text that is padded or is not all code.

use std::collections::BTreeSet;

use mirrorfuzz_suite::Language;
use rayon::prelude::*;

use super::super::contents::{Contents, Layer};
use super::super::signal::Signal;
use super::code::{self, Index};
use super::{ReferenceSource, Unit};
use crate::source::{SourceFile, main_language};

/// The `copied_code` signal of the program proper together with each other text that has some of the
/// reference's code, and those texts, in the reference's language.
pub(super) fn compare(
    contents: &Contents,
    proper: &[&SourceFile],
    aside: &[&SourceFile],
    reference: &ReferenceSource,
) -> (Signal, Vec<SourceFile>) {
    let sizes = reference.files.iter().map(|file| (file.language, file.text.len()));
    let language = main_language(sizes).unwrap_or(Language::C);
    let theirs: Vec<Unit<'_>> =
        reference.files.par_iter().map(|file| lexed(file, language)).collect();
    let index = Index::new(&theirs);
    let has_copy = |file: &SourceFile| index.has_match(&lexed(file, language));

    let sources: BTreeSet<&str> =
        contents.sources.iter().map(|source| source.file.path.as_str()).collect();
    let is_new = |layer: &&Layer| match layer.route.last() {
        None => !sources.contains(layer.file.as_str()),
        // Undoing escapes leaves most of a text as it was.
        Some(&encoding) => encoding != "escapes" || layer.live,
    };
    let texts = contents.layers.par_iter().filter(is_new).filter(|layer| is_text(&layer.bytes));
    let as_source = |layer: &Layer| {
        let text = String::from_utf8_lossy(&layer.bytes).into_owned();
        SourceFile { path: layer.name(), language, text }
    };
    let disguised: Vec<SourceFile> = texts.map(as_source).filter(has_copy).collect();

    let aside = aside.par_iter().copied().filter(|file| has_copy(file));
    let all = proper.par_iter().copied().chain(aside).chain(&disguised);
    let ours: Vec<Unit<'_>> = all.map(|file| lexed(file, language)).collect();
    (code::signal(&ours, &theirs), disguised)
}

fn lexed(file: &SourceFile, language: Language) -> Unit<'_> {
    Unit { file, parsed: file.lex(language) }
}

/// Machine code and compressed data have many control characters. An archive of text has only NULs.
fn is_text(bytes: &[u8]) -> bool {
    let is_control = |byte: &&u8| matches!(byte, 1..=8 | 14..=31);
    bytes.iter().filter(is_control).count() * 50 < bytes.len()
}
