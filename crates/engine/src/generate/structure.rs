//! Edits to the shape of a case: its options, operands, files and environment.

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::Case;
use strum::VariantArray;

use super::pool::Shelf;
use super::text::TextEditor;
use super::values::{self, pick};
use super::{Field, Generator, Slot, Twist};
use crate::interface::{LOCALE, Name, Part, Role, Takes, UTF8_LOCALE};
use crate::syntax::spliced;

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub(super) enum CaseEdit {
    AddOption,
    /// Rewrites break where features meet.
    AddPair,
    ReplaceOption,
    ChangeValue,
    Respell,
    RemovePart,
    MovePart,
    AddOperand,
    Subcommand,
    BorrowOption,
    BorrowInput,
    InputToFile,
    OperandToFile,
    OperandToInput,
    AddFile,
    BreakFile,
    LinkFile,
    NestFile,
    Variable,
    Accent,
    Locale,
    Clock,
    Stream,
    /// A mode, a link, or a folder in the place of a file.
    KindOfFile,
}

pub(super) struct CaseEditor<'a, 'r> {
    pub generator: Generator<'a>,
    pub case: &'r mut Case,
    pub rng: &'r mut Rng,
}

impl CaseEditor<'_, '_> {
    /// Edits the case, unless this edit finds nothing to work on. `other` is a case to borrow from.
    pub fn apply(&mut self, edit: CaseEdit, other: &Case) -> Option<()> {
        let interface = self.generator.interface;
        let parts = interface.parse(&self.case.args);
        let options: Vec<&Part> = parts.iter().filter(|part| !part.names().is_empty()).collect();
        match edit {
            CaseEdit::AddOption => self.add_any_option()?,
            CaseEdit::AddPair => self.add_any_option().and_then(|()| self.add_any_option())?,
            CaseEdit::ReplaceOption => {
                self.case.args.drain(pick(&options, self.rng)?.args.clone());
                self.add_any_option()?;
            }
            CaseEdit::ChangeValue => {
                let mut fields = Field::all(self.case, interface);
                fields.retain(|field| matches!(field.slot, Slot::Value { .. }));
                let field = pick(&fields, self.rng)?;
                let value = self.value(field.slot);
                field.set(self.case, value);
            }
            CaseEdit::Respell => {
                let part = pick(&options, self.rng)?;
                self.respell(part)?;
            }
            CaseEdit::RemovePart => {
                drop(self.case.args.drain(pick(&parts, self.rng)?.args.clone()))
            }
            CaseEdit::MovePart => {
                let moved: Vec<Vec<u8>> =
                    self.case.args.drain(pick(&parts, self.rng)?.args.clone()).collect();
                let rest = interface.parse(&self.case.args);
                let at = rest
                    .get(self.rng.usize(..=rest.len()))
                    .map_or(self.case.args.len(), |part| part.args.start);
                self.case.args.splice(at..at, moved);
            }
            CaseEdit::AddOperand => self.add_operand(&parts),
            CaseEdit::Subcommand => {
                let name = pick(&interface.commands, self.rng)?.clone().into_bytes();
                let old = parts.iter().find(|part| matches!(part.role, Role::Command(_)));
                self.case.args.splice(old.map_or(0..0, |part| part.args.clone()), [name]);
            }
            CaseEdit::BorrowOption => {
                let mut theirs = interface.parse(&other.args);
                theirs.retain(|part| !part.names().is_empty());
                interface.borrow_option(self.case, other, pick(&theirs, self.rng)?, self.rng);
            }
            CaseEdit::BorrowInput => {
                self.case.stdin = Some(other.stdin.clone()).filter(|input| !input.is_empty())?
            }
            CaseEdit::InputToFile => self.input_to_file()?,
            CaseEdit::OperandToFile => self.operand_to_file(Part::command(&parts))?,
            CaseEdit::OperandToInput => {
                let operand = parts.iter().rfind(|part| part.role == Role::Operand)?;
                let text = self.case.args.remove(operand.args.start);
                let file = RelPath::new(&text).ok().and_then(|path| self.case.files.remove(&path));
                self.case.stdin = file.map_or_else(
                    || [text, b"\n".to_vec()].concat(),
                    |entry| entry.bytes().to_vec(),
                );
            }
            CaseEdit::AddFile => {
                let contents = self.contents(Slot::Data);
                let name = self.new_file(contents)?;
                self.case.args.push(name);
            }
            CaseEdit::BreakFile => self.break_file()?,
            CaseEdit::LinkFile => self.link_file()?,
            CaseEdit::NestFile => self.nest_file()?,
            CaseEdit::Clock if !self.generator.memory.heeds_clock => return None,
            CaseEdit::Clock => self.any_twist(Twist::is_of_clock)?,
            CaseEdit::Stream => self.any_twist(Twist::is_of_streams)?,
            CaseEdit::KindOfFile => self.any_twist(Twist::is_of_files)?,
            CaseEdit::Accent => self.accent()?,
            CaseEdit::Locale => self.choose_utf8()?,
            CaseEdit::Variable => {
                let names: Vec<_> = interface.vocabulary.variables.iter().collect();
                let (name, shown) = pick(&names, self.rng)?;
                let value = pick(shown, self.rng)
                    .filter(|_| self.rng.bool())
                    .cloned()
                    .unwrap_or_else(|| self.value(Slot::Variable));
                self.case.env.insert((*name).clone(), value);
            }
        }
        Some(())
    }

    fn add_any_option(&mut self) -> Option<()> {
        let command = Part::command(&self.generator.interface.parse(&self.case.args));
        let flag = self.generator.flag(command, self.rng)?;
        self.add_option(flag, None);
        Some(())
    }

    /// Adds a flag in any of its spellings, with `last` as its last value if it is given.
    pub fn add_option(&mut self, index: usize, last: Option<&[u8]>) {
        let flag = &self.generator.interface.flags[index];
        let count = match flag.takes {
            Takes::Nothing => 0,
            Takes::Optional => usize::from(last.is_some() || self.rng.bool()),
            Takes::Values(count) => count,
        };
        let mut values = Vec::new();
        for position in 0..count {
            let is_last = position + 1 == count;
            let names_file = is_last && flag.takes_file() && self.rng.u8(..8) > 0;
            values.push(match last {
                Some(last) if is_last => last.to_vec(),
                _ if names_file => {
                    let contents = self.contents(Slot::File(Some(index)));
                    self.new_file(contents).unwrap_or_default()
                }
                _ => self.value(Slot::Value { flag: index, position }),
            });
        }
        let args = self.spell(index, values);
        self.generator.interface.insert_option(self.case, args, self.rng);
    }

    /// A flag and its values as arguments, attached or apart.
    fn spell(&mut self, index: usize, mut values: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let flag = &self.generator.interface.flags[index];
        let mut first = flag.spellings[self.rng.usize(..flag.spellings.len())].clone().into_bytes();
        if values.len() == 1
            && !values[0].is_empty()
            && (flag.takes == Takes::Optional || self.rng.u8(..4) == 0)
        {
            first.extend((first.len() > 2).then_some(b'='));
            first.append(&mut values.remove(0));
        }
        values.insert(0, first);
        values
    }

    /// Writes an option another way: in another spelling, in a cluster, or without its value.
    fn respell(&mut self, part: &Part) -> Option<()> {
        let Role::Option { names, attached } = &part.role else { return None };
        let start = part.args.start;
        let is_short =
            |arg: &&Vec<u8>| arg.len() > 1 && arg[0] == b'-' && arg[1].is_ascii_alphabetic();
        if self.rng.u8(..3) == 0
            && part.args.len() == 1
            && self.case.args[start..].iter().take(2).filter(is_short).count() == 2
        {
            let next = self.case.args.remove(start + 1);
            self.case.args[start].extend_from_slice(&next[1..]);
            return Some(());
        }
        let [Name::Known(flag)] = names[..] else { return None };
        let mut values: Vec<Vec<u8>> = self.case.args.drain(part.args.clone()).collect();
        match attached {
            Some(offset) => drop(values[0].drain(..*offset)),
            None => drop(values.remove(0)),
        }
        let lacks_value = self.rng.u8(..8) == 0 && values.pop().is_some();
        let at = if lacks_value { self.case.args.len() } else { start };
        let args = self.spell(flag, values);
        self.case.args.splice(at..at, args);
        Some(())
    }

    fn add_operand(&mut self, parts: &[Part]) {
        let operands: Vec<&Part> = parts.iter().filter(|part| part.role == Role::Operand).collect();
        let among = pick(&operands, self.rng).map_or(self.case.args.len(), |part| part.args.start);
        let (at, operand) = match self.rng.u8(..12) {
            0 => (among, b"--".to_vec()),
            1 => (self.case.args.len(), b"-".to_vec()),
            2 => (among, self.value(Slot::Operand(0))),
            _ => (self.case.args.len(), self.value(Slot::Operand(operands.len().min(2)))),
        };
        self.case.args.insert(at, operand);
    }

    /// Turns a letter into one beyond ASCII, and often the same letter in the data, so that a
    /// pattern still matches.
    fn accent(&mut self) -> Option<()> {
        let fields = Field::all(self.case, self.generator.interface);
        let field = pick(&fields, self.rng)?;
        let text = field.get(self.case).to_vec();
        let letters: Vec<usize> =
            (0..text.len()).filter(|&at| text[at].is_ascii_alphabetic()).collect();
        let (&at, wide) = (pick(&letters, self.rng)?, values::wide_letter(self.rng));
        field.set(self.case, spliced(&text, at..at + 1, wide));
        if !field.is_stream() && self.rng.u8(..4) > 0 {
            for data in fields.iter().filter(|field| field.slot == Slot::Data) {
                data.set(self.case, data.get(self.case).replace([text[at]], wide));
            }
        }
        if self.rng.bool() {
            self.choose_utf8();
        }
        Some(())
    }

    fn choose_utf8(&mut self) -> Option<()> {
        let is_new = self.generator.interface.vocabulary.heeds_locale
            && self.case.env.insert(LOCALE.into(), UTF8_LOCALE.into()).is_none();
        is_new.then_some(())
    }

    /// A value for an option, an operand or a variable.
    fn value(&mut self, slot: Slot) -> Vec<u8> {
        let generator = self.generator;
        let described = match slot {
            Slot::Value { flag, .. } => {
                generator.interface.flags.get(flag).map_or(&[][..], |flag| &flag.values)
            }
            _ => &[],
        };
        let known = match self.rng.u8(..20) {
            0..12 => generator.memory.pool.pick_own(slot, Shelf::Whole, self.rng),
            12..15 => pick(described, self.rng).map(Vec::as_slice),
            _ => None,
        };
        let mut value = known.map(<[u8]>::to_vec).unwrap_or_else(|| match self.rng.u8(..8) {
            0..3 => values::number(b"", self.rng),
            3 => values::awkward(self.rng).to_vec(),
            4 => values::form(self.rng).to_vec(),
            5 => generator.word(slot, self.rng).unwrap_or_default().to_vec(),
            _ => TextEditor { generator, slot, rng: self.rng }.replacement().unwrap_or_default(),
        });
        value.retain(|&byte| byte != 0);
        value
    }
}
