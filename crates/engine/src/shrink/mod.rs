//! Makes a case smaller and easier to read while some property of it holds.

mod circumstances;
mod plainer;

use std::ops::Range;

pub use circumstances::drop_circumstances;
use mirrorfuzz_suite::text::is_readable;
use mirrorfuzz_suite::{Case, Result};
use rustc_hash::FxHashSet;
use strum::VariantArray;

use crate::hash::hash;
use crate::interface::{Field, Interface, Role};
use crate::syntax::{Extent, Syntax, TokenKind, spliced};
use crate::wording::all_text;

/// How far to go.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub runs: usize,
    /// Whether to cut inside words and numbers, which is smaller but no longer what a person would write.
    pub into_tokens: bool,
}

/// The simplest case found for which `holds` is true, as it must be for `case`.
///
/// The same case and answers always give the same result.
pub fn shrink(
    case: &Case,
    interface: &Interface,
    effort: Effort,
    holds: impl FnMut(&Case) -> Result<bool>,
) -> Result<Case> {
    let mut shrinker =
        Shrinker { best: case.clone(), interface, effort, holds, tried: FxHashSet::default() };
    loop {
        let before = shrinker.best.clone();
        drop_circumstances(&before, |plainer| shrinker.attempt(plainer.clone()))?;
        shrinker.drop_parts()?;
        if effort.into_tokens {
            shrinker.simplify_options()?;
        }
        let mut fields = Field::all(&shrinker.best, interface);
        fields.sort_by_key(|field| std::cmp::Reverse(field.get(&shrinker.best).len()));
        for field in &fields {
            shrinker.shrink_text(field)?;
        }
        if effort.into_tokens && shrinker.best == before {
            shrinker.simplify_values()?;
        }
        if shrinker.best == before || shrinker.is_spent() {
            return Ok(shrinker.best);
        }
    }
}

struct Shrinker<'a, F> {
    best: Case,
    interface: &'a Interface,
    effort: Effort,
    holds: F,
    tried: FxHashSet<u64>,
}

impl<F: FnMut(&Case) -> Result<bool>> Shrinker<'_, F> {
    fn is_spent(&self) -> bool {
        self.tried.len() >= self.effort.runs
    }

    /// Takes a case as the best if it is simpler and the property holds.
    fn attempt(&mut self, mut case: Case) -> Result<bool> {
        case.attributes = case.attributes.of(&case.files);
        let better = !self.is_spent()
            && oddness(&case) < oddness(&self.best)
            && case.validate().is_ok()
            && self.tried.insert(hash(&case))
            && (self.holds)(&case)?;
        if better {
            self.best = case;
        }
        Ok(better)
    }

    fn attempt_edit(&mut self, edit: impl FnOnce(&mut Case)) -> Result<bool> {
        let mut case = self.best.clone();
        edit(&mut case);
        self.attempt(case)
    }

    fn attempt_text(&mut self, field: &Field, text: Vec<u8>) -> Result<bool> {
        self.attempt_edit(|case| field.set(case, text))
    }

    /// Drops whole variables, options, operands and files, and moves a lone file to standard input.
    fn drop_parts(&mut self) -> Result<()> {
        self.attempt_edit(|case| case.stdin.clear())?;
        for name in self.best.env.clone().keys() {
            self.attempt_edit(|case| drop(case.env.remove(name)))?;
        }
        for part in self.interface.parse(&self.best.args).into_iter().rev() {
            let without = |case: &mut Case| -> Vec<u8> {
                let dropped: Vec<Vec<u8>> = case.args.drain(part.args.clone()).collect();
                let is_named =
                    |args: &[Vec<u8>], path: &[u8]| args.iter().any(|arg| arg.ends_with(path));
                let orphans = case.files.extract_if(.., |path, _| {
                    is_named(&dropped, path.as_bytes()) && !is_named(&case.args, path.as_bytes())
                });
                orphans.flat_map(|(_, entry)| entry.bytes().to_vec()).collect()
            };
            if !self.attempt_edit(|case| drop(without(case)))? && self.best.stdin.is_empty() {
                self.attempt_edit(|case| case.stdin = without(case))?;
            }
        }
        // An operand may have one of its own, as in `sum 1 mean 2`.
        let parts = self.interface.parse(&self.best.args);
        let pairs = parts
            .windows(2)
            .filter(|pair| parts.len() > 2 && pair.iter().all(|part| part.role == Role::Operand));
        for pair in pairs.rev().step_by(2) {
            self.attempt_edit(|case| drop(case.args.drain(pair[0].args.start..pair[1].args.end)))?;
        }
        for path in self.best.files.clone().keys() {
            self.attempt_edit(|case| drop(case.files.remove(path)))?;
        }
        Ok(())
    }

    fn shrink_text(&mut self, field: &Field) -> Result<()> {
        self.cut_runs(field, |text| {
            text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::len).collect()
        })?;
        if is_readable(field.get(&self.best)) {
            while self.cut_span(field)? {}
        } else {
            self.cut_runs(field, |text| vec![1; text.len()])?;
        }
        if !is_readable(field.get(&self.best)) {
            self.make_readable(field)?;
        }
        if self.effort.into_tokens {
            self.cut_runs(field, |text| {
                Syntax::new(text).tokens.iter().map(|token| token.bytes.len()).collect()
            })?;
            self.cut_runs(field, |text| {
                bstr::ByteSlice::char_indices(text).map(|(start, end, _)| end - start).collect()
            })?;
        }
        Ok(())
    }

    /// Cuts ever shorter runs of the pieces into which `lengths` divides the text.
    fn cut_runs(&mut self, field: &Field, lengths: impl Fn(&[u8]) -> Vec<usize>) -> Result<()> {
        let mut pieces = lengths(field.get(&self.best));
        let mut run = (pieces.len() / 2).max(usize::from(self.effort.into_tokens));
        while run > 0 && !self.is_spent() {
            let mut end = pieces.len();
            while end > 0 && !self.is_spent() {
                let start = end.saturating_sub(run);
                let from: usize = pieces[..start].iter().sum();
                let bytes = from..from + pieces[start..end].iter().sum::<usize>();
                if self.attempt_text(field, spliced(field.get(&self.best), bytes, b""))? {
                    pieces.drain(start..end);
                }
                end = start;
            }
            run /= 2;
        }
        Ok(())
    }

    /// Tries the cuts that keep a text balanced, the largest first, until one holds.
    fn cut_span(&mut self, field: &Field) -> Result<bool> {
        /// Bounds the work of listing cuts in a long text; its lines have been cut already.
        const MAX_SPANS: usize = 200;
        if self.is_spent() {
            return Ok(false);
        }
        let text = field.get(&self.best).to_vec();
        let syntax = Syntax::new(&text);
        let mut cuts: Vec<(Range<usize>, &[u8])> = Vec::new();
        let spans: Vec<Range<usize>> = Extent::VARIANTS
            .iter()
            .flat_map(|&extent| syntax.spans(extent).into_iter().take(MAX_SPANS))
            .collect();
        for span in &spans {
            let bytes = syntax.bytes(span);
            cuts.push((syntax.with_separator(span), b""));
            if span.len() > 1
                || (self.effort.into_tokens && syntax.tokens[span.start].kind != TokenKind::Mark)
            {
                cuts.push((bytes.clone(), b"1"));
            }
            // What a pair of brackets holds may do in place of all that is around it.
            let opens = |inner: &&Range<usize>| {
                inner.start > span.start
                    && inner.end < span.end
                    && syntax.tokens[inner.start - 1].kind == TokenKind::Open
            };
            cuts.extend(
                spans
                    .iter()
                    .filter(opens)
                    .take(3)
                    .map(|inner| (bytes.clone(), &text[syntax.bytes(inner)])),
            );
        }
        cuts.retain(|(range, with)| range.len() > with.len());
        cuts.sort_by_key(|(range, with)| std::cmp::Reverse(range.len() - with.len()));
        for (range, with) in cuts {
            if self.attempt_text(field, spliced(&text, range, with))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Turns unreadable bytes into letters, all at once or else one by one.
    fn make_readable(&mut self, field: &Field) -> Result<()> {
        let text = field.get(&self.best).to_vec();
        if !self.attempt_text(
            field,
            text.iter().map(|&byte| if is_odd(byte) { b'x' } else { byte }).collect(),
        )? {
            for index in (0..text.len()).filter(|&index| is_odd(text[index])).take(8) {
                self.attempt_text(field, spliced(field.get(&self.best), index..index + 1, b"x"))?;
            }
        }
        Ok(())
    }
}

fn is_odd(byte: u8) -> bool {
    !byte.is_ascii_graphic() && !matches!(byte, b' ' | b'\n' | b'\t')
}

/// Orders cases from the simplest: by circumstances, by size, by unreadable bytes, and by how far
/// their values are from `a` and `1`.
fn oddness(case: &Case) -> [usize; 4] {
    let text = all_text(case);
    let count = |test: fn(u8) -> bool| text.iter().filter(|&&byte| test(byte)).count();
    [circumstances::count(case), case.size(), count(is_odd), count(|byte| !b"a1".contains(&byte))]
}

#[cfg(test)]
mod tests {
    use super::*;

    const THOROUGH: Effort = Effort { runs: 1000, into_tokens: true };

    fn has(text: &[u8], piece: &str) -> bool {
        memchr::memmem::find(text, piece.as_bytes()).is_some()
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shrunk_case_keeps_its_property_never_grows_and_comes_out_the_same(
            args in proptest::collection::vec("[ -~]{0,12}", 0..4),
            before in proptest::collection::vec(proptest::num::u8::ANY, 0..40),
            after in "[ -~\n]{0,40}",
            runs in 0..400usize,
        ) {
            let stdin = [&before, b"needle".as_slice(), after.as_bytes()].concat();
            let case = Case { stdin, ..Case::with_args(args) };
            let holds = |case: &Case| Ok(has(&case.stdin, "needle"));
            let small = |runs| shrink(&case, &Interface::default(), Effort { runs, ..THOROUGH }, holds).unwrap();
            let part_way = small(runs);
            assert!(has(&part_way.stdin, "needle") && part_way.size() <= case.size());
            assert_eq!(part_way, small(runs));
            assert_eq!(small(usize::MAX), Case { stdin: b"needle".to_vec(), ..Case::default() });
        }
    }

    #[test]
    fn only_what_the_property_needs_is_left() {
        let case = Case {
            stdin: b"one\ntwo \xff\nthree\n".to_vec(),
            ..Case::with_args(["-n", "-x", "map(f(.a + 17)) | length"])
        };
        let holds = |case: &Case| {
            Ok(case.args.iter().any(|arg| has(arg, "17"))
                && case.args.contains(&b"-x".to_vec())
                && has(&case.stdin, "w"))
        };
        let small = shrink(&case, &Interface::default(), THOROUGH, holds).unwrap();
        assert_eq!(small, Case { stdin: b"w".to_vec(), ..Case::with_args(["-x", "17"]) });
    }

    #[test]
    fn options_and_values_end_in_their_plainest_form() {
        let interface = Interface::from_text(
            "  -t, --total  Add up\n  -r  Reverse\n  -m, --min N  The least\n",
        );
        let case = Case { stdin: b"pear\npear".to_vec(), ..Case::with_args(["-tr", "--min=75"]) };
        let holds = |case: &Case| {
            let lines: Vec<&[u8]> = case.stdin.split(|&byte| byte == b'\n').collect();
            let has_twins =
                matches!(lines[..], [first, second] if first == second && !first.is_empty());
            let has_value =
                case.args.last().is_some_and(|arg| arg.last().is_some_and(u8::is_ascii_digit));
            Ok(has_twins
                && has_value
                && interface.options_used(case).starts_with(&["--min".into(), "--total".into()]))
        };
        let small = shrink(&case, &interface, THOROUGH, holds).unwrap();
        assert_eq!(small, Case { stdin: b"a\na".to_vec(), ..Case::with_args(["-t", "-m", "1"]) });
    }

    #[test]
    fn no_more_cases_are_tried_than_allowed() {
        let mut tried = 0;
        let case = Case { stdin: b"a b c d e f g h\n".repeat(9), ..Case::default() };
        let counting = |_: &Case| {
            tried += 1;
            Ok(false)
        };
        assert_eq!(
            shrink(&case, &Interface::default(), Effort { runs: 5, ..THOROUGH }, counting).unwrap(),
            case
        );
        assert_eq!(tried, 5);
    }
}
