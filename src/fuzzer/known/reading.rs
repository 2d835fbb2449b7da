//! A case's arguments as the conditions of an entry see them, whichever way they are spelled.

use mirrorfuzz_engine::interface::{Field, Interface, Role, Slot};

use crate::Case;

/// It is worked out once for a case, which is then held against many entries.
#[derive(Clone, Debug, Default)]
pub(in crate::fuzzer) struct Reading {
    /// Every spelling of each option that is used, and the subcommand.
    options: Vec<String>,
    /// Each value, after every spelling of its option.
    values: Vec<(Vec<String>, Vec<u8>)>,
    pub operands: Vec<Vec<u8>>,
    pub has_option_after_operand: bool,
}

impl Reading {
    pub fn of(case: &Case, interface: &Interface) -> Self {
        let mut reading = Self::default();
        for part in interface.parse(&case.args) {
            let spellings = part.names().iter().flat_map(|name| interface.spellings(name));
            reading.options.extend(spellings.cloned());
            match part.role {
                Role::Command(index) => reading.options.push(interface.commands[index].clone()),
                Role::Operand => reading.operands.push(case.args[part.args.start].clone()),
                Role::Option { .. } => {
                    reading.has_option_after_operand = !reading.operands.is_empty();
                }
                Role::Separator => {}
            }
        }
        for field in Field::all(case, interface) {
            if let Slot::Value { flag, .. } = field.slot
                && let Some(flag) = interface.flags.get(flag)
            {
                reading.values.push((flag.spellings.clone(), field.get(case).to_vec()));
            }
        }
        reading
    }

    pub fn uses(&self, option: &String) -> bool {
        self.options.contains(option)
    }

    pub fn values_of(&self, option: &String) -> impl Iterator<Item = &[u8]> {
        let own = self.values.iter().filter(move |(spellings, _)| spellings.contains(option));
        own.map(|(_, value)| value.as_slice())
    }
}
