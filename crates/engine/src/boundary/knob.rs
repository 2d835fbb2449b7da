//! The quantities of a case that can be set to a value.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_suite::Case;
use regex::bytes::Regex;

use crate::generate::pick;
use crate::interface::{Field, Interface, Slot};
use crate::syntax::{Extent, Syntax, TokenKind, spliced};

/// Only this much of each text has knobs.
pub(super) const REACH: usize = 512;
/// No knob makes a text longer than this.
const LONGEST: usize = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    Decimal,
    /// The digits of an escape or of a number such as `0x1f`, in this radix.
    Digits(u32),
    /// The length of a word, a number, a string, or of a whole text.
    Length,
    /// The length of a line, without its end.
    Line,
    /// How many lines, fields or items there are. The knob's range is one of them, with its separator.
    Count,
    /// How many pairs of one bracket stand around something.
    Depth,
    /// A code point.
    Character,
}

/// One quantity of a case, and the piece of text that has it.
#[derive(Clone, Debug)]
pub struct Knob {
    pub quantity: Quantity,
    pub value: i64,
    field: Field,
    range: Range<usize>,
}

impl Quantity {
    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Decimal | Self::Digits(_))
    }

    pub(super) fn is_size(self) -> bool {
        matches!(self, Self::Length | Self::Line | Self::Count | Self::Depth)
    }
}

impl Knob {
    pub fn all(case: &Case, interface: &Interface) -> Vec<Self> {
        let mut knobs = Vec::new();
        for field in Field::all(case, interface) {
            let text = field.get(case);
            let start = &text[..text.len().min(REACH)];
            let mut add = |quantity, value: i64, range| {
                knobs.push(Self { quantity, value, field: field.clone(), range });
            };
            numbers(start, &mut add);
            nested_sizes(start, &mut add);
            line_sizes(text, field.is_stream(), &mut add);
            for (from, to, character) in start.char_indices() {
                add(Quantity::Character, u32::from(character).into(), from..to);
            }
        }
        knobs
    }

    /// One whose quantity `counts`. The arguments have few beside the data, and get half of the picks.
    pub(super) fn pick<'a>(
        knobs: &'a [Self],
        counts: impl Fn(Quantity) -> bool,
        rng: &mut Rng,
    ) -> Option<&'a Self> {
        let (args, data): (Vec<_>, Vec<_>) =
            knobs.iter().filter(|it| counts(it.quantity)).partition(|it| it.is_arg());
        let from_args = data.is_empty() || !args.is_empty() && rng.bool();
        pick(if from_args { &args } else { &data }, rng).copied()
    }

    /// Knobs in the order in which they are worth solving for, each with a further value and the case
    /// that has it. The numbers of the arguments come first, and then one or two of each quantity.
    pub fn steps<'a>(
        case: &'a Case,
        interface: &Interface,
        rng: &'a mut Rng,
    ) -> impl Iterator<Item = (Self, i64, Case)> + use<'a> {
        use Quantity::*;
        let all = Self::all(case, interface);
        let mut knobs =
            Vec::from_iter(all.iter().filter(|it| it.is_arg() && it.quantity.is_number()));
        rng.shuffle(&mut knobs);
        knobs.truncate(4);
        let mut kinds = [Decimal, Decimal, Length, Length, Line, Count, Depth, Character];
        rng.shuffle(&mut kinds);
        let is_of = |kind| move |it: Quantity| it == kind || kind == Decimal && it.is_number();
        knobs.extend(kinds.into_iter().filter_map(|kind| Self::pick(&all, is_of(kind), rng)));
        let mut moved = Vec::new();
        Vec::from_iter(knobs.into_iter().cloned()).into_iter().filter_map(move |knob| {
            let to = knob.value.saturating_add(knob.step(rng));
            let case = knob.set(case, to).filter(|case| !moved.contains(case))?;
            moved.push(case.clone());
            Some((knob, to, case))
        })
    }

    /// Mostly one, which keeps a run on its path. A number may be at the top of its range already, and
    /// a quotient only follows a long step.
    fn step(&self, rng: &mut Rng) -> i64 {
        match rng.u8(..if self.quantity.is_number() { 6 } else { 1 }) {
            0..4 => 1,
            4 => -1,
            _ => self.value.max(3),
        }
    }

    pub(super) fn is_arg(&self) -> bool {
        !self.field.is_stream()
    }

    /// Its slot, and the text before it there.
    pub(super) fn place<'a>(&self, case: &'a Case) -> (Slot, &'a [u8]) {
        (self.field.slot, &self.field.get(case)[..self.range.start])
    }

    pub(super) fn text<'a>(&self, case: &'a Case) -> &'a [u8] {
        &self.field.get(case)[self.range.clone()]
    }

    pub(super) fn replace(&self, case: &Case, with: &[u8]) -> Case {
        let mut changed = case.clone();
        self.field.set(&mut changed, spliced(self.field.get(case), self.range.clone(), with));
        changed
    }

    /// The case with this quantity at another value, if it can have that.
    pub fn set(&self, case: &Case, value: i64) -> Option<Case> {
        let (old, size) = (self.text(case), usize::try_from(value).ok().filter(|it| *it < LONGEST));
        let width = old.len();
        let new = match self.quantity {
            _ if value == self.value => return None,
            // The zero of `02` may be needed, as in a date.
            Quantity::Decimal if old[0] == b'0' => format!("{value:0width$}").into_bytes(),
            Quantity::Decimal => value.to_string().into_bytes(),
            Quantity::Digits(_) if value < 0 => return None,
            Quantity::Digits(8) => format!("{value:0width$o}").into_bytes(),
            Quantity::Digits(_) if old.iter().any(u8::is_ascii_uppercase) => {
                format!("{value:0width$X}").into_bytes()
            }
            Quantity::Digits(_) => format!("{value:0width$x}").into_bytes(),
            Quantity::Length | Quantity::Line => {
                let filler = if old.is_empty() { b"a" } else { old };
                filler.iter().copied().cycle().take(size?).collect()
            }
            Quantity::Count => {
                let copies = usize::try_from(value.checked_sub(self.value - 1)?).ok()?;
                (copies.checked_mul(width)? < LONGEST).then(|| old.repeat(copies))?
            }
            Quantity::Depth => {
                let more = size?.checked_sub(self.value as usize)?;
                [&old[..1].repeat(more), old, &old[width - 1..].repeat(more)].concat()
            }
            Quantity::Character => char::from_u32(value.try_into().ok()?)?.to_string().into_bytes(),
        };
        Some(self.replace(case, &new))
    }
}

type Add<'a> = dyn FnMut(Quantity, i64, Range<usize>) + 'a;

fn numbers(text: &[u8], add: &mut Add<'_>) {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let hex = r"\\u([[:xdigit:]]{4})|\\x([[:xdigit:]]{2})|0[xX]([[:xdigit:]]+)";
        Regex::new(&format!(r"(?-u){hex}|\\o?([0-3][0-7]{{2}})|(\B-[0-9]+|[0-9]+)"))
            .expect("the pattern is valid")
    });
    for found in NUMBER.captures_iter(text) {
        let Some((group, digits)) = (1..=5).find_map(|it| Some((it, found.get(it)?))) else {
            continue;
        };
        let radix = [16, 16, 16, 8, 10][group - 1];
        let value = digits.as_bytes().to_str().map(|it| i64::from_str_radix(it, radix));
        let quantity = if radix == 10 { Quantity::Decimal } else { Quantity::Digits(radix) };
        let value = value.ok().and_then(Result::ok).unwrap_or(i64::MAX);
        // The zero of `%05d` is a flag, and has to stay however long the number gets.
        if radix == 10 && matches!(digits.as_bytes(), [b'0', b'1'..=b'9', ..]) {
            add(quantity, value, digits.start() + 1..digits.end());
        }
        add(quantity, value, digits.range());
    }
}

/// The lengths of words and strings, and the items and the depth of each pair of brackets.
fn nested_sizes(text: &[u8], add: &mut Add<'_>) {
    let (syntax, mut depth) = (Syntax::new(text), 0);
    for (index, token) in syntax.tokens.iter().enumerate() {
        let Range { start, end } = token.bytes;
        match token.kind {
            TokenKind::Word | TokenKind::Number => {
                add(Quantity::Length, (end - start) as i64, start..end)
            }
            TokenKind::Quoted if end - start > 1 => {
                add(Quantity::Length, (end - start - 2) as i64, start + 1..end - 1);
            }
            TokenKind::Close => depth -= 1,
            TokenKind::Open => {
                depth += 1;
                let group = syntax.group(index);
                add(Quantity::Depth, depth, syntax.bytes(&group));
                let (mut at, mut commas) = (index + 1, Vec::new());
                while at + 1 < group.end {
                    commas.extend((syntax.token(at) == b",").then_some(at));
                    let is_open = syntax.tokens[at].kind == TokenKind::Open;
                    at = if is_open { syntax.group(at).end } else { at + 1 };
                }
                if let Some(&comma) = commas.first() {
                    let first = end..syntax.tokens[comma].bytes.end;
                    add(Quantity::Count, commas.len() as i64 + 1, first);
                }
            }
            _ => {}
        }
    }
    // The fields of the first line, such as the columns of a table or the items of `1,3,5`.
    let first = text.lines().next().unwrap_or_default();
    let syntax = Syntax::new(first);
    if let fields @ [first, _, ..] = &syntax.spans(Extent::Field)[..] {
        add(Quantity::Count, fields.len() as i64, syntax.with_separator(first));
    }
}

fn line_sizes(text: &[u8], is_stream: bool, add: &mut Add<'_>) {
    if text.is_empty() {
        return;
    }
    add(Quantity::Length, text.len() as i64, 0..text.len());
    let (mut start, count) = (0, text.lines().count());
    for line in text.lines_with_terminator().filter(|_| is_stream) {
        let length = line.len() - usize::from(line.ends_with(b"\n"));
        add(Quantity::Line, length as i64, start..start + length);
        if start == 0 && length < line.len() {
            add(Quantity::Count, count as i64, 0..line.len());
        }
        start += line.len();
        if start > REACH {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text with its last knob of one quantity and value set to another.
    fn set(text: &str, quantity: Quantity, [from, to]: [i64; 2]) -> String {
        let case = Case { stdin: text.into(), ..Case::default() };
        let knobs = Knob::all(&case, &Interface::default());
        let knob = knobs.iter().rfind(|it| (it.quantity, it.value) == (quantity, from));
        String::from_utf8(knob.unwrap().set(&case, to).unwrap().stdin).unwrap()
    }

    #[test]
    fn each_quantity_is_read_and_written_in_its_own_form() {
        assert_eq!(set(".[-2]", Quantity::Decimal, [-2, 7]), ".[7]");
        assert_eq!(set("2024-02-11", Quantity::Decimal, [2, 9]), "2024-09-11");
        assert_eq!(set(r"\u00E9", Quantity::Digits(16), [0xe9, 0x7ff]), r"\u07FF");
        assert_eq!(set(r"\101", Quantity::Digits(8), [65, 8]), r"\010");
        assert_eq!(set(r#"x "abc""#, Quantity::Length, [3, 5]), r#"x "abcab""#);
        assert_eq!(set("a\nbcd\n", Quantity::Line, [3, 1]), "a\nb\n");
        assert_eq!(set("a\nb\n", Quantity::Count, [2, 4]), "a\na\na\nb\n");
        assert_eq!(set("[[1,2],3,4]", Quantity::Count, [3, 2]), "[3,4]");
        assert_eq!(set("[[1]]", Quantity::Depth, [2, 4]), "[[[[1]]]]");
        assert_eq!(set("é", Quantity::Character, [0xe9, 0x7f]), "\x7f");
    }
}
