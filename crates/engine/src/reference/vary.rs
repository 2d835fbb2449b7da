//! The same case on other values.

use std::ops::Range;

use fastrand::Rng;
use mirrorfuzz_oracle::{Sink, TerminalSize};
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::is_readable;

use super::Reference;
use super::value::{ByteClass, class, runs};
use crate::generate::{WORDS, any_terminal, any_time, pick};
use crate::interface::{Field, rename_word};
use crate::syntax::{is_word_byte, replace_word, spliced};

impl Reference {
    /// A case with the same options, keywords and punctuation, and up to `changes` values changed.
    /// Often its time or the size of its terminal changes too, if it has its own.
    pub fn vary(&self, case: &Case, changes: usize, rng: &mut Rng) -> Case {
        let is_keyword = &|word: &[u8]| self.interface.is_keyword(word);
        let mut varied = case.clone();
        let fields = Field::all(case, &self.interface);
        for _ in 0..changes {
            let in_field = |field| {
                values_in(Field::get(field, &varied), is_keyword)
                    .into_iter()
                    .map(move |range| (field, range))
            };
            let values: Vec<(&Field, Range<usize>)> = fields.iter().flat_map(in_field).collect();
            let Some((field, range)) = pick(&values, rng) else { break };
            let text = field.get(&varied).to_vec();
            let old = &text[range.clone()];
            let new = other_value(old, rng);
            let renamed = replace_word(&text, old, &new);
            if class(old[0]) == ByteClass::Letter && renamed != text && rng.u8(..4) > 0 {
                // A name is changed wherever it stands, so that a pattern or a key still matches.
                rename_word(&mut varied, &fields, old, &new);
            } else {
                field.set(&mut varied, spliced(&text, range.clone(), &new));
            }
        }
        if case.clock.is_some() && (varied == *case || rng.bool()) {
            varied.clock = Some(any_time(rng));
        }
        if case.streams.terminal_size() != TerminalSize::default() && rng.bool() {
            varied.streams.stdout = Sink::Terminal(any_terminal(rng));
        }
        varied
    }
}

/// Where a text holds digits and letters that are not part of a keyword; in binary data, each byte.
fn values_in(text: &[u8], is_keyword: &dyn Fn(&[u8]) -> bool) -> Vec<Range<usize>> {
    if !is_readable(text)
        && text.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() * 2 < text.len()
    {
        return (0..text.len()).map(|index| index..index + 1).collect();
    }
    let (mut ranges, mut start) = (Vec::new(), 0);
    for word in text.chunk_by(|left, right| is_word_byte(*left) == is_word_byte(*right)) {
        let is_keyword = is_keyword(word);
        for run in runs(word) {
            let is_escape = matches!(text[..start].last(), Some(b'\\' | b'%'));
            if run[0].is_ascii_alphanumeric() && !is_escape && !is_keyword {
                ranges.push(start..start + run.len());
            }
            start += run.len();
        }
    }
    ranges
}

/// A value of the same look: as many digits, a word of about that length and case, or another byte.
fn other_value(old: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut new = old.to_vec();
    if class(old[0]) == ByteClass::Digit {
        for (index, digit) in new.iter_mut().enumerate().rev().take(rng.usize(1..=3)) {
            *digit = rng.u8(if index == 0 { b'1'..=b'9' } else { b'0'..=b'9' });
        }
        return new;
    }
    if class(old[0]) != ByteClass::Letter {
        new[0] ^= 1 << rng.u8(..7);
        return new;
    }
    if old.len() == 1 || (old.iter().all(u8::is_ascii_hexdigit) && rng.bool()) {
        let last = if old[0].is_ascii_hexdigit() && rng.bool() { b'f' } else { b'z' };
        new.fill_with(|| rng.u8(b'a'..=last));
    } else {
        let slack = usize::from(rng.bool());
        let words: Vec<&&str> =
            WORDS.iter().filter(|word| word.len().abs_diff(old.len().min(10)) <= slack).collect();
        new = pick(&words, rng).map_or(new, |word| word.as_bytes().to_vec());
    }
    for (index, byte) in new.iter_mut().enumerate() {
        if old[index.min(old.len() - 1)].is_ascii_uppercase() {
            byte.make_ascii_uppercase();
        }
    }
    new
}
