//! Finds out by trials whether a difference needs its arguments in some order, or several files.

use mirrorfuzz_engine::interface::{Part, Role};

use super::{Entry, Narrower, Reading, Trial};
use crate::{Case, Result};

impl Narrower<'_> {
    pub fn layout(&mut self, entry: &mut Entry) -> Result<()> {
        let Self { case, interface, .. } = *self;
        let (reading, mut parts) = (Reading::of(case, interface), interface.parse(&case.args));
        let is_file = |part: &Part| {
            let arg = &case.args[part.args.start];
            part.role == Role::Operand && (arg == b"-" || case.file_named(arg).is_some())
        };
        if let Some(last) = parts.iter().filter(|part| is_file(part)).skip(1).last() {
            let mut fewer = case.clone();
            fewer.args.drain(last.args.clone());
            if (self.trial)(&fewer)? == Trial::Gone {
                entry.least_operands = Some(reading.operands.len());
            }
        }
        if reading.has_option_after_operand {
            parts.sort_by_key(|part| matches!(part.role, Role::Operand | Role::Separator));
            let args = parts.into_iter().flat_map(|part| case.args[part.args].to_vec()).collect();
            entry.option_after_operand =
                (self.trial)(&Case { args, ..case.clone() })? == Trial::Gone;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_engine::interface::Interface;

    use super::*;

    fn layout(args: &str, shows: impl Fn(&[Vec<u8>]) -> bool) -> (Option<usize>, bool) {
        let (interface, mut entry) = (Interface::from_text("  -d  Delete\n"), Entry::default());
        let case = &Case::with_args(args.split(' '));
        let trial =
            &mut |case: &Case| Ok(if shows(&case.args) { Trial::Shows } else { Trial::Gone });
        Narrower { case, interface: &interface, plain: &[], trial }.layout(&mut entry).unwrap();
        (entry.least_operands, entry.option_after_operand)
    }

    #[test]
    fn order_and_number_become_conditions_only_where_they_matter() {
        assert_eq!(layout("- - -d", |_| true), (None, false));
        assert_eq!(layout("x -d", |args| args[1] == b"-d"), (None, true));
        assert_eq!(layout("-d - -", |args| args.len() > 2), (Some(2), false));
    }
}
