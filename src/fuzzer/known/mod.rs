//! The file of known differences: those that are meant, each with its reason.

mod add;
mod entry;
mod json;
mod layout;
mod narrow;
mod reading;
mod suggest;

use std::cell::LazyCell;
use std::path::Path;

use mirrorfuzz_engine::interface::Interface;
use mirrorfuzz_suite::compare::{Mismatch, Policy};
use mirrorfuzz_suite::text;
use serde::{Deserialize, Serialize};

pub use self::entry::Entry;
pub(super) use self::narrow::{Narrower, Trial, pieces};
pub(super) use self::reading::Reading;
use super::Kind;
use super::cause::Symptoms;
use crate::{Case, Error, Outcome, Result};

const FORMAT: u32 = 1;

/// Differences that are meant. The default knows none.
#[derive(Clone, Debug, Default)]
pub struct Known {
    entries: Vec<Entry>,
}

/// What the known differences leave of a comparison.
#[derive(Default)]
pub(super) struct Remainder {
    /// The parts that still differ, and the outcomes as they were transformed.
    pub rest: Option<(Mismatch, [Outcome; 2])>,
    /// The entries that had an effect.
    pub used: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct File<E> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<u32>,
    #[serde(default = "Vec::new")]
    known: Vec<E>,
}

impl Known {
    /// Reads a file, and warns of each key at its top that means nothing.
    pub fn read(path: &Path) -> Result<(Self, Vec<String>)> {
        let place = path.display();
        let at = |line: usize| format!("{place}: line {line}");
        let table: toml::Table = text::read_toml(path)?;
        let format = table.get("format");
        if let Some(format) = format.filter(|format| format.as_integer() != Some(FORMAT.into())) {
            return Err(Error::bad_input(format!(
                "{place} has format {format}, and this mirrorfuzz reads format {FORMAT}"
            )));
        }
        let file: File<toml::Spanned<Entry>> = text::read_toml(path)?;
        let source = text::read_text(path)?;
        let strange = table.keys().filter(|key| !matches!(key.as_str(), "format" | "known"));
        let warn =
            |key| format!("{place}: the key `{key}` is ignored; entries start with [[known]]");
        let mut warnings = Vec::from_iter(strange.map(warn));
        let (mut entries, keys) = (Vec::new(), text::keys::of::<Entry>());
        for (index, entry) in file.known.into_iter().enumerate() {
            let before = source.as_bytes().get(..entry.span().start).unwrap_or_default();
            let mut entry = entry.into_inner();
            entry.line = memchr::memchr_iter(b'\n', before).count() + 1;
            let given = table["known"][index].as_table().into_iter().flat_map(toml::Table::keys);
            let ignored = Vec::from_iter(given.filter(|key| !keys.contains(&key.as_str())));
            entry.check(&ignored).map_err(|error| error.at(at(entry.line)))?;
            warnings.extend(
                ignored.iter().map(|key| format!("{}: the key `{key}` is ignored", at(entry.line))),
            );
            entries.push(entry);
        }
        let tables = [("", text::keys::of::<File<Entry>>()), ("known", keys)];
        text::keys::check_toml(&source, &tables).map_err(|error| error.at(&place))?;
        Ok((Self { entries }, warnings))
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries that are about a candidate's being slow on this case.
    pub(super) fn about_slowness(&self, seen: Symptoms<'_>) -> Vec<usize> {
        let fits = |entry: &Entry| entry.kind == Some(Kind::Slow) && entry.fits(seen);
        (0..self.entries.len()).filter(|&index| fits(&self.entries[index])).collect()
    }

    /// The parts in which the outcomes of a case differ, beyond all that is known.
    pub fn compare(
        &self,
        case: &Case,
        policy: &Policy,
        expected: &Outcome,
        actual: &Outcome,
    ) -> Option<Mismatch> {
        let remainder = self.subtract(case, &Interface::default(), policy, [expected, actual]);
        remainder.rest.map(|(mismatch, _)| mismatch)
    }

    /// Applies the transforming entries in order, and then asks whether any other matches what is left.
    pub(super) fn subtract(
        &self,
        case: &Case,
        interface: &Interface,
        policy: &Policy,
        outcomes: [&Outcome; 2],
    ) -> Remainder {
        let compare = |[expected, actual]: &[Outcome; 2]| policy.compare(expected, actual);
        let Some(whole) = policy.compare(outcomes[0], outcomes[1]) else {
            return Remainder::default();
        };
        let reading = LazyCell::new(|| Reading::of(case, interface));
        let fitting =
            |transforms: bool, outcomes: [&Outcome; 2], mismatch: Mismatch| -> Vec<usize> {
                // A panic is a crash, and also the failure that its exit code shows.
                let kinds =
                    [Kind::of, Kind::by_ends].map(|of| of(outcomes[0], outcomes[1], mismatch));
                let fits = |entry: &Entry| {
                    entry.transforms() == transforms
                        && entry.matches((case, &reading), outcomes, &kinds, mismatch)
                };
                (0..self.entries.len()).filter(|&index| fits(&self.entries[index])).collect()
            };
        let transformed = |entries: &mut dyn Iterator<Item = &usize>| {
            let mut outcomes = outcomes.map(Outcome::clone);
            entries.for_each(|&index| self.entries[index].transform(&mut outcomes));
            outcomes
        };
        let applied = fitting(true, outcomes, whole);
        let left = transformed(&mut applied.iter());
        let rest = compare(&left);
        // An entry has an effect if it mends a part on its own, or if the others cannot without it.
        let has_effect = |entry: &usize| {
            compare(&transformed(&mut [entry].into_iter())) != Some(whole)
                || compare(&transformed(&mut applied.iter().filter(|other| *other != entry)))
                    != rest
        };
        let mut used = applied.clone();
        used.retain(|entry| rest != Some(whole) && has_effect(entry));
        let matched = rest.map(|rest| fitting(false, left.each_ref(), rest)).unwrap_or_default();
        let rest = rest.filter(|_| matched.is_empty()).map(|rest| (rest, left));
        used.extend(matched);
        Remainder { rest, used }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::End;

    type Ending<'a> = (u8, &'a str);

    fn subtract(entries: &str, expected: Ending, actual: Ending) -> (Option<String>, Vec<usize>) {
        let known = Known { entries: toml::from_str::<File<Entry>>(entries).unwrap().known };
        let outcomes = [expected, actual].map(|(code, stdout)| Outcome {
            stdout: stdout.into(),
            end: End::Exit(code),
            ..Outcome::default()
        });
        let case = Case::with_args(["--wide", "frob(1)"]);
        let Remainder { rest, used } =
            known.subtract(&case, &Interface::default(), &Policy::EXACT, outcomes.each_ref());
        (rest.map(|(mismatch, _)| mismatch.to_string()), used)
    }

    #[test]
    fn a_transform_takes_out_its_own_difference_and_no_other() {
        let entries = r#"known = [{ reason = "a", exit_codes = { 2 = 5 } },
                                  { reason = "b", replace = { pattern = 'v\d+' } }]"#;
        assert_eq!(subtract(entries, (2, "v1 x"), (5, "v22 x")), (None, vec![0, 1]));
        assert_eq!(subtract(entries, (2, "v1 x"), (5, "v22 y")), (Some("stdout".into()), vec![0]));
        assert_eq!(subtract(entries, (5, "x"), (2, "x")), (Some("exit".into()), vec![]));
    }

    #[test]
    fn transforms_that_only_work_together_both_have_an_effect() {
        let entries = r#"known = [{ reason = "a", sort_lines = true },
                                  { reason = "b", replace = { pattern = '!' } },
                                  { reason = "c", replace = { pattern = 'a' } }]"#;
        assert_eq!(subtract(entries, (0, "x\ny\n"), (0, "y!\nx\n")), (None, vec![0, 1]));
    }

    #[test]
    fn modes_are_left_out_alone_or_with_the_files() {
        let mut outcomes = [(); 2].map(|()| Outcome::default());
        let modes = [(mirrorfuzz_oracle::RelPath::new("f").unwrap(), 0o600)].into();
        outcomes[0].attributes = Some(Default::default());
        outcomes[1].attributes =
            Some(mirrorfuzz_oracle::Attributes { modes, ..Default::default() });
        for (entry, is_known) in [
            ("ignore = ['modes']", true),
            ("ignore = ['files']", true),
            ("shape = 'files'", true),
            ("shape = 'links'", false),
            ("circumstances = ['clock']", true),
            ("circumstances = ['clock', 'stdin-file']", false),
        ] {
            let file = format!("known = [{{ reason = 'a', {entry} }}]");
            let known = Known { entries: toml::from_str::<File<Entry>>(&file).unwrap().known };
            let case = Case { clock: Some(1), ..Case::default() };
            let rest = known.compare(&case, &Policy::EXACT, &outcomes[0], &outcomes[1]);
            assert_eq!(rest.is_none(), is_known, "{entry}");
        }
    }

    #[test]
    fn an_entry_for_a_refusal_still_covers_the_panic_that_it_was_made_for() {
        let stderr = "thread 'main' panicked at 'too far', src/a.rs:3:9".into();
        let panic = Outcome { stderr, end: End::Exit(101), ..Outcome::default() };
        for (kind, is_known) in [("rejected", true), ("crash", true), ("failure", false)] {
            let file = format!("known = [{{ reason = 'a', kind = '{kind}' }}]");
            let known = Known { entries: toml::from_str::<File<Entry>>(&file).unwrap().known };
            let rest = known.compare(&Case::default(), &Policy::EXACT, &Outcome::default(), &panic);
            assert_eq!(rest.is_none(), is_known, "{kind}");
        }
    }

    #[test]
    fn an_entry_matches_only_if_all_its_conditions_hold() {
        let is_known = |conditions: &str| {
            subtract(&format!("known = [{{ reason = 'a', {conditions} }}]"), (0, "1"), (0, "2"))
                .0
                .is_none()
        };
        assert!(is_known("options = ['--wide'], words = ['frob'], kind = 'wrong-answer'"));
        assert!(is_known("args = 'ob[(]', candidate_stdout = '^2$', shape = 'number'"));
        assert!(!is_known("options = ['--wide'], words = ['fro']"));
        assert!(!is_known("options = ['--wide'], kind = 'crash'"));
        assert!(!is_known("oracle_stdout = '2'"));
    }
}
