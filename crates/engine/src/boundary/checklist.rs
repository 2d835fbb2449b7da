//! What a careful tester would try once in each place, and chance might take hours to reach.
//!
//! It is the same for every seed, so that a short campaign finds much what a long one does.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::words::letter_runs;

use super::{Knob, parts, usual};
use crate::hash::hash;
use crate::interface::{Field, Interface, Takes};
use crate::syntax::spliced;

/// Values that parsers of options, quoting and encodings tend to get wrong.
const AWKWARD: [&[u8]; 16] = [
    b"",
    b"-",
    b"--",
    b"=",
    b" ",
    b"\n",
    b"\t",
    b"\\",
    b"'",
    b",",
    b":",
    b".",
    b"0",
    b"ab",
    b"\xc3\xa9",
    b"\xff",
];
/// What is put before a value, and what after it.
const BEFORE: [&[u8]; 6] = [b"-", b"+", b"0", b" ", b"=", b","];
const AFTER: [&[u8]; 6] = [b" ", b",", b"-", b"\\", b"x", b"\xc3\xa9"];
/// A manual with more terms describes a language, which the search takes care of.
const MOST_TERMS: usize = 60;
/// Only this much of an argument is gone through.
const REACH: usize = 48;
/// The marks after which a letter picks an escape or a conversion.
const LEADERS: &[u8] = b"\\%";

/// One thing to try on a case.
pub struct Check<'a> {
    /// It is the same for the same thing in another case.
    pub key: u64,
    /// How long it can wait, from 0.
    pub delay: u32,
    case: &'a Case,
    subject: Subject,
}

enum Subject {
    /// An argument gets each awkward value, and the words of the data.
    Value(Field),
    /// An argument gets each term of the docs.
    Terms(Field),
    Number(Knob),
    /// A word gets each end of a class or of an encoding, one at a time, since most are errors.
    Characters(Field),
    /// The letter at this offset becomes every other.
    Letter(Field, usize),
    /// The digits of an escape get one too many or too few, and one outside their radix.
    Escape(Knob),
    /// A mark that has a meaning in an argument comes at this offset, where it may have another.
    Mark(Field, usize, u8),
    /// The data is empty, oddly ended or encoded, or comes in several files.
    Data(Field),
    /// One more switch.
    Switch(usize),
    /// The second option in the place of the first, which may rule it out.
    Swap([usize; 2]),
}

/// All that can be tried on a case that works.
pub fn checklist<'a>(case: &'a Case, interface: &Interface) -> Vec<Check<'a>> {
    let mut checks = Vec::new();
    let mut add = |key: u64, delay, subject| checks.push(Check { key, delay, case, subject });
    let mut flags = interface.flags_of(case);
    flags.sort_unstable();
    flags.dedup();
    let mut fields = Field::all(case, interface);
    fields.retain(|field| field.arg().is_some());
    for field in fields {
        let (text, slot) = (field.get(case), field.slot);
        let text = &text[..text.len().min(REACH)];
        add(hash(("value", slot)), 0, Subject::Value(field.clone()));
        add(hash(("characters", slot)), 2, Subject::Characters(field.clone()));
        add(hash(("terms", slot)), 0, Subject::Terms(field.clone()));
        for at in (0..text.len()).filter(|&at| text[at].is_ascii_alphabetic()) {
            let leader = text[..at].iter().rfind(|it| !it.is_ascii_digit() && **it != b'.');
            let is_code = at == 0 && text[1..].iter().all(u8::is_ascii_digit);
            if is_code || leader.is_some_and(|it| LEADERS.contains(it)) {
                add(hash(("letter", slot, leader)), 0, Subject::Letter(field.clone(), at));
            } else if let [.., b'\\', escape] = text[..at] {
                add(hash(("control", slot, escape)), 2, Subject::Letter(field.clone(), at));
            }
        }
        let marks = BTreeSet::from_iter(text.iter().copied().filter(u8::is_ascii_punctuation));
        for at in (1..=text.len()).filter(|&at| text[at - 1].is_ascii_punctuation()) {
            let before = text[..at].iter().rev().take(2).take_while(|it| it.is_ascii_punctuation());
            let before = Vec::from_iter(before);
            for &mark in &marks {
                add(hash(("mark", slot, &before, mark)), 2, Subject::Mark(field.clone(), at, mark));
            }
        }
    }
    for knob in Knob::all(case, interface).into_iter().filter(|it| it.quantity.is_number()) {
        let (slot, before) = knob.place(case);
        if let Some(escape) = before.iter().rev().take(2).position(|it| *it == b'\\') {
            let letter = &before[before.len() - escape..];
            add(hash(("escape", slot, letter)), 0, Subject::Escape(knob));
        } else if knob.is_arg() {
            add(hash(("number", slot, before.last())), 1, Subject::Number(knob));
        }
    }
    if let Some(data) = Field::data(case, interface) {
        let delay = flags.len().saturating_sub(1) as u32;
        add(hash(("characters", data.slot)), 0, Subject::Characters(data.clone()));
        add(hash(("data", &flags)), delay, Subject::Data(data));
    }
    let is_switch = |flag: &usize| {
        let described = &interface.flags[*flag];
        described.takes == Takes::Nothing && !described.speaks_of("help|version")
    };
    for switch in (0..interface.flags.len()).filter(is_switch).filter(|_| flags.len() < 3) {
        let mut all = [&flags[..], &[switch]].concat();
        all.sort_unstable();
        // Among few options, even the threes are few.
        let delay = flags.len() as u32 - u32::from(flags.len() > 1 && interface.flags.len() < 12);
        add(hash(("switch", all)), delay, Subject::Switch(switch));
    }
    if let [own] = flags[..] {
        for other in (0..interface.flags.len())
            .filter(|&it| it != own && interface.flags[it].takes != Takes::Nothing)
        {
            add(hash(("swap", other)), 0, Subject::Swap([own, other]));
        }
    }
    checks
}

impl Check<'_> {
    pub fn cases(&self, interface: &Interface, rng: &mut Rng) -> Vec<Case> {
        let mut cases = self.as_spelled(interface, rng);
        cases.extend(Vec::from_iter(cases.iter().filter_map(|case| attached(case, interface))));
        cases
    }

    fn as_spelled(&self, interface: &Interface, rng: &mut Rng) -> Vec<Case> {
        let case = self.case;
        let with = |field: &Field, text: Vec<u8>| {
            let mut case = case.clone();
            field.set(&mut case, text);
            case
        };
        match &self.subject {
            Subject::Value(field) => awkward_values(case, field, interface),
            Subject::Terms(field) => {
                let terms = &interface.vocabulary.terms;
                let terms = terms.iter().filter(|_| terms.len() <= MOST_TERMS);
                terms.flat_map(|term| parts::with_term(case, field, term, rng)).collect()
            }
            Subject::Number(knob) => {
                usual::integer_ends().map(|it| knob.replace(case, it.as_bytes())).collect()
            }
            Subject::Letter(field, at) => (b'a'..=b'z')
                .chain(b'A'..=b'Z')
                .map(|letter| with(field, spliced(field.get(case), *at..at + 1, &[letter])))
                .collect(),
            Subject::Characters(field) => {
                let text = field.get(case);
                let at = text.iter().position(u8::is_ascii_alphabetic).map_or(0, |at| at + 1);
                usual::all_encoded().map(|it| with(field, spliced(text, at..at, &it))).collect()
            }
            Subject::Escape(knob) => {
                let own = knob.text(case);
                let ends = [own, &own[..own.len() - 1]].into_iter().flat_map(|start| {
                    ["", "0", "7", "8", "9", "a", "f", "g"]
                        .map(|it| [start, it.as_bytes()].concat())
                });
                let alike = b"079f".map(|digit| vec![digit; own.len()]);
                ends.chain(alike).map(|digits| knob.replace(case, &digits)).collect()
            }
            Subject::Mark(field, at, mark) => {
                vec![with(field, spliced(field.get(case), *at..*at, &[*mark]))]
            }
            Subject::Data(field) => {
                let odd = odd_data(field.get(case)).map(|text| with(field, text));
                odd.into_iter().chain(in_two_files(case, field).into_iter().flatten()).collect()
            }
            Subject::Switch(switch) => {
                let mut case = case.clone();
                interface.insert_option(&mut case, interface.spell_as_shown(*switch, None), rng);
                vec![case]
            }
            &Subject::Swap([own, other]) => {
                let values = interface.flags[other].values.iter().map(Vec::as_slice).take(2);
                let swap = |value| {
                    let mut case = interface.without_flag(case, own);
                    interface.insert_option(
                        &mut case,
                        interface.spell_as_shown(other, Some(value)),
                        rng,
                    );
                    case
                };
                [&b"2"[..]].into_iter().chain(values).map(swap).collect()
            }
        }
    }
}

/// The case with a value that starts with a hyphen joined to its option. Many parsers refuse it
/// otherwise, which hides what the program would make of it.
fn attached(case: &Case, interface: &Interface) -> Option<Case> {
    let mut parts = interface.parse(&case.args).into_iter().map(|part| part.args);
    let at =
        parts.find(|args| args.len() == 2 && case.args[args.start + 1].starts_with(b"-"))?.start;
    let mut case = case.clone();
    let value = case.args.remove(at + 1);
    let option = &mut case.args[at];
    option.extend(option.starts_with(b"--").then_some(b'=').into_iter().chain(value));
    Some(case)
}

fn awkward_values(case: &Case, field: &Field, interface: &Interface) -> Vec<Case> {
    let (own, data) = (field.get(case), Field::data(case, interface));
    let others = Field::all(case, interface).into_iter().filter(|it| it.slot != field.slot);
    let echoes = others.filter_map(|it| Some(it.get(case).fields().next()?.to_vec())).take(3);
    let word = data.iter().filter_map(|it| Some(letter_runs(it.get(case)).next()?.to_vec()));
    let values = (AWKWARD.map(<[u8]>::to_vec).into_iter().chain(echoes).chain(word))
        .chain(BEFORE.map(|before| [before, own].concat()))
        .chain(AFTER.map(|after| [own, after].concat()));
    let change = |value: Vec<u8>| {
        let mut changed = case.clone();
        // A value that the data has, as it has its separator, does nothing unless the data follows.
        if let Some(data) = data.as_ref().filter(|_| !own.is_empty() && !value.is_empty()) {
            data.set(&mut changed, data.get(case).replace(own, &value));
        }
        field.set(&mut changed, value);
        changed
    };
    values.map(change).collect()
}

fn odd_data(text: &[u8]) -> [Vec<u8>; 8] {
    let at = text.iter().position(u8::is_ascii_alphanumeric).unwrap_or(0);
    let with = |bytes: &[u8]| spliced(text, at..at, bytes);
    [
        Vec::new(),
        text.trim_ascii_end().to_vec(),
        text.replace("\n", "\r\n"),
        [b"\n", &text.replace("\n", "\n\n")[..]].concat(),
        text.repeat(2),
        with("é".as_bytes()),
        with(b"\xff"),
        with(b"\0"),
    ]
}

/// The case with its data in two files, and in a file and on standard input.
fn in_two_files(case: &Case, data: &Field) -> Option<[Case; 2]> {
    let (mut case, text) = (case.clone(), data.get(case).to_vec());
    let [first, second] = ["one.txt", "two.txt"].map(RelPath::new);
    let first = data.file().cloned().or(first.ok())?;
    if data.is_stdin() {
        case.args.push(first.as_bytes().to_vec());
        case.files.insert(first.clone(), Entry::File(std::mem::take(&mut case.stdin)));
    }
    let at = case.args.iter().position(|arg| arg == first.as_bytes())? + 1;
    let (mut piped, second) = (Case { stdin: text.clone(), ..case.clone() }, second.ok()?);
    piped.args.insert(at, b"-".to_vec());
    case.args.insert(at, second.as_bytes().to_vec());
    case.files.insert(second, Entry::File(text));
    Some([case, piped])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interface() -> Interface {
        Interface::from_text("  -d D  Split there\n  -s  Skip\n  -z  Zero\n")
    }

    fn tried(args: &[&str], stdin: &str) -> Vec<Case> {
        let (case, interface) =
            (Case { stdin: stdin.into(), ..Case::with_args(args.iter().copied()) }, interface());
        let (checks, mut rng) = (checklist(&case, &interface), Rng::with_seed(1));
        checks.iter().flat_map(|check| check.cases(&interface, &mut rng)).collect()
    }

    #[test]
    fn the_data_follows_a_separator_to_each_awkward_value() {
        let all = tried(&["-d", ";"], "a;b\n");
        assert!(all.iter().any(|it| it.args == [&b"-d"[..], b"\n"] && it.stdin == b"a\nb\n"));
        let names = [b"one.txt".to_vec(), b"two.txt".to_vec()];
        assert!(all.iter().any(|it| it.args.ends_with(&names) && it.files.len() == 2));
    }

    #[test]
    fn a_value_with_a_hyphen_is_also_joined_to_its_option() {
        let all = tried(&["-d", "5"], "");
        for wanted in [&["-d", "-1"][..], &["-d-1"]] {
            assert!(all.iter().any(|it| *it == Case::with_args(wanted.iter().copied())));
        }
    }

    #[test]
    fn a_conversion_gets_every_letter_and_its_width_the_ends_of_the_integers() {
        let all = tried(&["%5.2f"], "");
        for wanted in ["%5.2g", "%5.2X", "%4294967296.2f", "%5.255f"] {
            assert!(all.iter().any(|it| it.args == [wanted.as_bytes()]), "{wanted}");
        }
    }

    #[test]
    fn an_escape_gets_a_digit_outside_its_radix_and_a_bracket_the_delimiter() {
        let all = tried(&[r"/[^]]/\o101/"], "");
        for wanted in [r"/[^]]/\o108/", r"/[^]]/\o1010/", r"/[^]/]/\o101/"] {
            assert!(all.iter().any(|it| it.args == [wanted.as_bytes()]), "{wanted}");
        }
    }

    #[test]
    fn two_switches_are_one_check_whichever_came_first() {
        let [first, second] = ["-s", "-z"].map(|it| Case::with_args([it]));
        let keys = |case| {
            let checks = checklist(case, &interface()).into_iter();
            let switches = checks.filter(|it| matches!(it.subject, Subject::Switch(_)));
            Vec::from_iter(switches.map(|it| it.key))
        };
        assert_eq!(keys(&first).iter().filter(|key| keys(&second).contains(key)).count(), 1);
    }
}
