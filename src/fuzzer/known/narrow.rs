//! Finds out by trials which parts of a shrunk case its difference needs, and words that as conditions.
//!
//! `cut -d , -f 1` may differ on any separator, or only on a comma. So each piece of its values and its
//! input is changed in turn. What can be anything is left out, what can be any of its class becomes that
//! class, and the rest stays as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use mirrorfuzz_engine::interface::{Field, Interface, Part, Slot};
use mirrorfuzz_suite::Pattern;

use super::Entry;
use crate::{Case, Result};

/// A case with more different pieces, or a longer text, did not shrink, and its size is what it needs.
const MOST_PIECES: usize = 14;
const LONGEST: usize = 120;
/// How many other options are tried in the place of each.
const OTHER_OPTIONS: usize = 3;
const ANYTHING: &str = ".*";
/// With these, a pattern is over bytes, and `.` matches a line end too.
const FLAGS: &str = "(?s-u)";

/// What became of a difference when its case was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::fuzzer) enum Trial {
    /// The oracle now ends otherwise, or the programs differ in another way, so nothing was learned.
    Unclear,
    Gone,
    Shows,
}

/// A case, and the means to try others in its place.
pub(in crate::fuzzer) struct Narrower<'a> {
    pub case: &'a Case,
    pub interface: &'a Interface,
    /// Plain cases that work, which lend their options and their data.
    pub plain: &'a [&'a Case],
    pub trial: &'a mut dyn FnMut(&Case) -> Result<Trial>,
}

/// Runs of letters, of digits and of bytes outside ASCII, and each other byte alone.
pub(in crate::fuzzer) fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let tests = [u8::is_ascii_alphabetic, u8::is_ascii_digit, |byte: &u8| !byte.is_ascii()];
    text.chunk_by(move |left, right| tests.iter().any(|test| test(left) && test(right)))
}

fn literal(text: &[u8]) -> String {
    text.iter().fold(String::new(), |mut source, &byte| {
        let _ = match byte {
            b' '..=b'~' => write!(source, "{}", regex::escape(&char::from(byte).to_string())),
            _ => write!(source, "\\x{byte:02x}"),
        };
        source
    })
}

/// A piece's class as a pattern, with others of that class.
fn class_of(piece: &[u8]) -> (&'static str, [&'static [u8]; 3]) {
    match piece[0] {
        b'0'..=b'9' => ("[0-9]+", [b"2", b"1", b"3"]),
        b'a'..=b'z' => ("[a-z]+", [b"b", b"a", b"qz"]),
        b'A'..=b'Z' => ("[A-Z]+", [b"B", b"A", b"QZ"]),
        b' ' | b'\t' => (r"[ \t]", [b" ", b"\t", b"\t"]),
        0x80.. => (r"[\x80-\xff]+", ["é".as_bytes(), b"\xfe", "日".as_bytes()]),
        b'!'..=b'~' => ("[[:punct:]]", [b":", b"_", b"@"]),
        _ => ("[[:cntrl:]]", [b"\x02", b"\x1c", b"\x1c"]),
    }
}

fn compiled(source: &str) -> Option<Pattern> {
    let is_plain = !source.contains(r"\x") && !source.contains(ANYTHING) && !source.contains("[^");
    format!("{}{source}", if is_plain { "" } else { FLAGS }).try_into().ok()
}

impl Narrower<'_> {
    /// Takes from `entry` each option for which others will do.
    pub fn options(&mut self, entry: &mut Entry) -> Result<()> {
        let Self { case, interface, plain, .. } = *self;
        let (own, parts) = (interface.flags_of(case), interface.parse(&case.args));
        let mut others = BTreeMap::new();
        for lender in plain {
            for part in interface.parse(&lender.args) {
                if let [flag] = Vec::from_iter(part.flags())[..]
                    && !own.contains(&flag)
                {
                    others.entry(flag).or_insert(&lender.args[part.args]);
                }
            }
        }
        for flag in BTreeSet::from_iter(own.iter().copied()) {
            let described = &interface.flags[flag];
            // Those that take the same value are the likeliest to do the same job.
            let mut others = Vec::from_iter(&others);
            others.sort_by_key(|(other, _)| {
                interface.flags[**other].placeholder != described.placeholder
            });
            for (&other, words) in others.into_iter().take(OTHER_OPTIONS) {
                let mut changed = case.clone();
                for Part { args, .. } in parts.iter().rev().filter(|part| part.flags().eq([flag])) {
                    let is_alike =
                        args.len() == 2 && interface.flags[other].takes == described.takes;
                    let own_value = case.args.get(args.start + 1).filter(|_| is_alike);
                    let words = own_value
                        .map_or(words.to_vec(), |it| interface.spell_as_shown(other, Some(it)));
                    changed.args.splice(args.clone(), words);
                }
                if changed != *case && (self.trial)(&changed)? == Trial::Shows {
                    entry.options.retain(|option| option != described.label());
                    break;
                }
            }
        }
        Ok(())
    }

    /// Gives `entry` what the values, the operands and the input must be like.
    pub fn texts(&mut self, entry: &mut Entry) -> Result<()> {
        let Self { case, interface, .. } = *self;
        let mut fields = Field::all(case, interface);
        fields.retain(|field| field.slot != Slot::Variable);
        if !self.needs_its_input(entry)? {
            fields.retain(|field| !field.is_stream());
        }
        let mut needs = BTreeMap::new();
        for field in fields.iter().filter(|field| field.get(case).len() <= LONGEST) {
            for piece in pieces(field.get(case)).filter(|piece| *piece != b"\n") {
                // A refusal's message says what is wrong, and a small number only says where.
                let is_position = entry.candidate_stderr.is_some()
                    && piece.len() < 3
                    && piece[0].is_ascii_digit();
                if !needs.contains_key(piece) && !is_position {
                    let is_tried = needs.len() < MOST_PIECES;
                    let need = match is_tried {
                        true => self.need(&fields, piece, entry.candidate_stderr.is_some())?,
                        false => Some(literal(piece)),
                    };
                    needs.insert(piece, need);
                }
            }
        }
        for field in &fields {
            let Some(pattern) = self.pattern(field, &needs)?.and_then(|it| compiled(&it)) else {
                continue;
            };
            match field.slot {
                Slot::Value { flag, .. } => {
                    let label = interface.flags.get(flag).map(|flag| flag.label().to_owned());
                    if label.as_ref().is_none_or(|label| !entry.options.contains(label)) {
                        // Any option will do, and the value may be attached to it.
                        entry.args = compiled(
                            &String::from(pattern).replace(FLAGS, "").replace("^$", "^$|=$"),
                        );
                        continue;
                    }
                    entry.values.extend(label.map(|label| (label, pattern)));
                }
                Slot::Operand(_) => entry.operands.push(pattern),
                _ => entry.input = Some(pattern),
            }
        }
        Ok(())
    }

    /// Whether other input takes the difference away. If it is a matter of size, that is noted in `entry`.
    fn needs_its_input(&mut self, entry: &mut Entry) -> Result<bool> {
        let Self { case, interface, plain, .. } = *self;
        let Some(field) = Field::place_for_data(case, interface) else { return Ok(false) };
        let lent = plain.iter().filter_map(|it| Some(Field::data(it, interface)?.get(it)));
        let others = Vec::from_iter(lent.take(1).chain([b"7 pears\n10 figs\n".as_slice()]));
        let mut results = Vec::new();
        for data in others.into_iter().filter(|data| *data != field.get(case)) {
            let mut changed = case.clone();
            field.set(&mut changed, data.to_vec());
            results.push((self.trial)(&changed)?);
        }
        if results.contains(&Trial::Shows) && !results.contains(&Trial::Gone) {
            return Ok(false);
        }
        match case.input_size() {
            0 if results.contains(&Trial::Gone) => entry.most_input = Some(0),
            // Shrinking seldom gets to the very least.
            size if field.get(case).len() > LONGEST => entry.least_input = Some(size / 2),
            _ => {}
        }
        Ok(true)
    }

    /// The best that comes of putting any of `others` wherever `piece` stands.
    fn swap(&mut self, fields: &[Field], piece: &[u8], others: &[&[u8]]) -> Result<Trial> {
        let mut best = Trial::Unclear;
        for &other in others.iter().filter(|other| **other != piece) {
            let mut changed = self.case.clone();
            for field in fields {
                let swapped =
                    pieces(field.get(self.case)).map(|it| if it == piece { other } else { it });
                field.set(&mut changed, swapped.flatten().copied().collect());
            }
            best = best.max((self.trial)(&changed)?);
            // Another position or count may need more input than shrinking has left.
            if best == Trial::Gone
                && other[0].is_ascii_digit()
                && let Some(data) = Field::data(&changed, self.interface)
            {
                let line = data.get(&changed).trim_ascii_end().repeat(3);
                data.set(&mut changed, [&line[..], b"\n"].concat().repeat(3));
                best = best.max((self.trial)(&changed)?);
            }
            if best == Trial::Shows {
                break;
            }
        }
        Ok(best)
    }

    /// The pattern that a piece must match, or `None` if it can be anything. Beside a message, a
    /// piece stays as it is only if another is seen to take the difference away.
    fn need(
        &mut self,
        fields: &[Field],
        piece: &[u8],
        has_message: bool,
    ) -> Result<Option<String>> {
        let (class, kin) = class_of(piece);
        let mut strangers: Vec<&[u8]> = vec![b"q", b"2"];
        strangers.retain(|it| class_of(it).0 != class);
        let among_strangers = self.swap(fields, piece, &strangers)?;
        if among_strangers == Trial::Shows {
            return Ok(None);
        }
        let among_kin = self.swap(fields, piece, &kin)?;
        let is_long_number = piece.len() > 1 && piece[0].is_ascii_digit();
        Ok(match (among_kin, among_strangers) {
            // The program takes nothing else there, so it goes without saying.
            (Trial::Shows, Trial::Unclear) => None,
            (Trial::Shows, _) => Some(class.into()),
            _ if is_long_number
                && self.swap(fields, piece, &[&[piece, b"7"].concat()])? == Trial::Shows =>
            {
                Some(format!("[0-9]{{{},}}", piece.len()))
            }
            (Trial::Unclear, _) if has_message && piece[0].is_ascii_alphabetic() => {
                Some(class.into())
            }
            _ => Some(literal(piece)),
        })
    }

    /// The pattern for one field, from what each piece needs and whether anything may come between two.
    fn pattern(
        &mut self,
        field: &Field,
        needs: &BTreeMap<&[u8], Option<String>>,
    ) -> Result<Option<String>> {
        let (case, text) = (self.case, field.get(self.case));
        let mut with = |text: Vec<u8>| {
            let mut changed = case.clone();
            field.set(&mut changed, text);
            (self.trial)(&changed)
        };
        if text.is_empty() {
            let is_needed = !field.is_stream() && with(b"1".to_vec())? != Trial::Shows;
            return Ok(is_needed.then(|| "^$".into()));
        }
        if text.len() > LONGEST {
            return Ok((!field.is_stream()).then(|| format!("^[^\\x00]{{{LONGEST}}}")));
        }
        let (mut parts, mut at, mut is_joined) = (Vec::<&str>::new(), 0, false);
        for piece in pieces(text) {
            let need = needs.get(piece).and_then(Option::as_deref);
            if let Some(need) = need {
                let parted = [&text[..at], b"q", &text[at..]].concat();
                if !parts.is_empty() && (!is_joined || with(parted)? == Trial::Shows) {
                    parts.push(ANYTHING);
                }
                parts.push(need);
            }
            (at, is_joined) = (at + piece.len(), need.is_some());
        }
        // `12` is not to match `123`.
        let is_number = |part: Option<&&str>| part.is_some_and(|it| it.parse::<f64>().is_ok());
        let before = if is_number(parts.first()) { "(^|[^0-9])" } else { "" };
        let after = if is_number(parts.last()) { "([^0-9]|$)" } else { "" };
        let mut source = format!("{before}{}{after}", parts.concat());
        if field.is_stream()
            && !text.ends_with(b"\n")
            && with([text, b"\n"].concat())? == Trial::Gone
        {
            source = match source.is_empty() {
                true => r"[^\n]$".into(),
                false => format!(r"{source}(.*[^\n])?$"),
            };
        } else if source.is_empty()
            && field.is_stream()
            && text.split(|&it| it == b'\n').rev().skip(1).any(<[u8]>::is_empty)
        {
            source = r"(^|\n)\n".into();
        }
        Ok((!source.is_empty()).then_some(source))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The conditions for a difference that shows where `shows` says.
    fn narrowed(args: &str, stdin: &str, shows: impl Fn(&str, &[u8]) -> bool) -> String {
        let interface = Interface::from_text("  -d, --delim D  Split\n  -f, --field N  Take\n");
        let case = Case { stdin: stdin.into(), ..Case::with_args(args.split(' ')) };
        let trial = &mut |case: &Case| {
            let args = String::from_utf8_lossy(&case.args.join(&b' ')).into_owned();
            Ok(if shows(&args, &case.stdin) { Trial::Shows } else { Trial::Gone })
        };
        let mut entry = Entry { options: interface.options_used(&case), ..Entry::default() };
        Narrower { case: &case, interface: &interface, plain: &[], trial }
            .texts(&mut entry)
            .unwrap();
        entry.options.clear();
        entry.into_toml("").unwrap().lines().skip(2).collect()
    }

    #[test]
    fn only_what_a_difference_needs_becomes_a_condition() {
        assert_eq!(narrowed("-d ,", "a\n", |_, _| true), "");
        assert_eq!(
            narrowed("-d ,", "a\n", |args, _| args == "-d ,"),
            r#"values = { --delim = "," }"#
        );
        let is_large = |args: &str, _: &[u8]| args[3..].parse().is_ok_and(|it: u32| it > 255);
        assert_eq!(narrowed("-f 256", "", is_large), r#"values = { --field = "[0-9]{3,}" }"#);
        assert!(narrowed("-f 1", "é\n", |_, data| !data.is_ascii()).contains(r"[\x80-\xff]+"));
        assert_eq!(narrowed("-f 1", "", |_, data| data.is_empty()), "most_input = 0");
        assert!(narrowed("-f 1", "a", |_, data| !data.ends_with(b"\n")).ends_with(r"[^\n]$'"));
    }
}
