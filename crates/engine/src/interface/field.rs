//! The places in a case that hold text, and what kind of text each holds.

use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::Case;

use super::{Interface, LOCALE, Name, Part, Role};
use crate::syntax::replace_word;

/// A kind of place. Text that worked in a slot is likely to work there again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The first, the second, or a later operand that names no file.
    Operand(usize),
    /// One of the values of a flag.
    Value {
        flag: usize,
        position: usize,
    },
    /// Standard input, or a file that an operand names.
    Data,
    /// A file that this flag names, or that no argument does.
    File(Option<usize>),
    Variable,
    /// Not a place: code from the docs and from the program's strings.
    Docs,
    /// Not a place: all of the above.
    Any,
}

#[derive(Clone, Debug)]
enum Place {
    Arg { index: usize, offset: usize },
    Stdin,
    File(RelPath),
    Variable(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub slot: Slot,
    place: Place,
}

impl Field {
    /// Every field of a case. Option names, subcommands, the names of its files and its locale are not fields.
    pub fn all(case: &Case, interface: &Interface) -> Vec<Self> {
        let mut fields = vec![Self { slot: Slot::Data, place: Place::Stdin }];
        let mut named: Vec<(&RelPath, Slot)> = Vec::new();
        let mut operands = 0;
        for part in interface.parse(&case.args) {
            let flag = part
                .names()
                .last()
                .map(|name| if let Name::Known(flag) = name { *flag } else { usize::MAX });
            for (position, (index, offset)) in values(&part).enumerate() {
                let text = &case.args[index][offset..];
                if let Some(path) = case.file_named(text) {
                    named.push((path, flag.map_or(Slot::Data, |flag| Slot::File(Some(flag)))));
                    continue;
                }
                let slot = flag
                    .map_or(Slot::Operand(operands.min(2)), |flag| Slot::Value { flag, position });
                operands += usize::from(flag.is_none());
                fields.push(Self { slot, place: Place::Arg { index, offset } });
            }
        }
        for (path, _) in case.files.iter().filter(|(_, entry)| matches!(entry, Entry::File(_))) {
            let slot = named
                .iter()
                .find(|(name, _)| *name == path)
                .map_or(Slot::File(None), |(_, slot)| *slot);
            fields.push(Self { slot, place: Place::File(path.clone()) });
        }
        fields.extend(
            case.env
                .keys()
                .filter(|name| *name != LOCALE)
                .map(|name| Self { slot: Slot::Variable, place: Place::Variable(name.clone()) }),
        );
        fields
    }

    /// The field that holds most of a case's data, if it has any.
    pub fn data(case: &Case, interface: &Interface) -> Option<Self> {
        Self::place_for_data(case, interface).filter(|field| !field.get(case).is_empty())
    }

    /// The same, or else the place where its data would go.
    pub fn place_for_data(case: &Case, interface: &Interface) -> Option<Self> {
        let fields = Self::all(case, interface).into_iter();
        fields.filter(|field| field.slot == Slot::Data).max_by_key(|field| field.get(case).len())
    }

    pub fn get<'a>(&self, case: &'a Case) -> &'a [u8] {
        match &self.place {
            Place::Arg { index, offset } => &case.args[*index][*offset..],
            Place::Stdin => &case.stdin,
            Place::File(path) => case.files[path].bytes(),
            Place::Variable(name) => &case.env[name],
        }
    }

    /// Replaces the text, less any NUL where a process could not be given one.
    pub fn set(&self, case: &mut Case, mut text: Vec<u8>) {
        if !self.is_stream() {
            text.retain(|&byte| byte != 0);
        }
        match &self.place {
            Place::Arg { index, offset } => drop(case.args[*index].splice(*offset.., text)),
            Place::Stdin => case.stdin = text,
            Place::File(path) => drop(case.files.insert(path.clone(), Entry::File(text))),
            Place::Variable(name) => drop(case.env.insert(name.clone(), text)),
        }
    }

    /// Whether this is standard input or a file's contents.
    pub fn is_stream(&self) -> bool {
        matches!(self.place, Place::Stdin | Place::File(_))
    }

    pub fn is_stdin(&self) -> bool {
        matches!(self.place, Place::Stdin)
    }

    /// The file that holds this field.
    pub fn file(&self) -> Option<&RelPath> {
        if let Place::File(path) = &self.place { Some(path) } else { None }
    }

    /// The index of the argument that holds this field.
    pub fn arg(&self) -> Option<usize> {
        if let Place::Arg { index, .. } = self.place { Some(index) } else { None }
    }
}

/// For each value in a part, its argument and where in that argument it starts.
fn values(part: &Part) -> impl Iterator<Item = (usize, usize)> {
    let first = match part.role {
        Role::Operand => Some(0),
        Role::Option { attached, .. } => attached,
        Role::Command(_) | Role::Separator => None,
    };
    first
        .map(|offset| (part.args.start, offset))
        .into_iter()
        .chain(part.args.clone().skip(1).map(|index| (index, 0)))
}

/// Replaces a whole word wherever it stands in these fields of a case.
pub fn rename_word(case: &mut Case, fields: &[Field], word: &[u8], with: &[u8]) {
    for field in fields {
        let text = replace_word(field.get(case), word, with);
        field.set(case, text);
    }
}
