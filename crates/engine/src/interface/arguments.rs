//! Divides a command line into options with their values, a subcommand, and operands.

use std::ops::Range;

use super::{Interface, Takes};

/// Arguments that belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Their indices. After an option's first come its values.
    pub args: Range<usize>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Command(usize),
    Operand,
    /// `--`.
    Separator,
    /// One option, or a cluster of short ones, of which the last takes the values.
    Option {
        names: Vec<Name>,
        /// Where a value starts inside the first argument.
        attached: Option<usize>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name {
    Known(usize),
    Unknown(String),
}

impl Part {
    /// The options in this part.
    pub fn names(&self) -> &[Name] {
        match &self.role {
            Role::Option { names, .. } => names,
            _ => &[],
        }
    }

    /// The known flags in this part.
    pub fn flags(&self) -> impl Iterator<Item = usize> {
        self.names()
            .iter()
            .filter_map(|name| if let Name::Known(index) = name { Some(*index) } else { None })
    }

    /// The subcommand among these parts.
    pub fn command(parts: &[Self]) -> Option<usize> {
        parts
            .iter()
            .find_map(|part| if let Role::Command(index) = part.role { Some(index) } else { None })
    }
}

impl Interface {
    /// Divides arguments as `getopt_long` and its kin would.
    pub fn parse(&self, args: &[Vec<u8>]) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::with_capacity(args.len());
        let (mut command, mut options_ended, mut operands, mut index) = (None, false, 0, 0);
        while let Some(arg) = args.get(index) {
            let mut values = 0;
            let role = if options_ended {
                Role::Operand
            } else if arg == b"--" {
                options_ended = true;
                Role::Separator
            } else if let Some((names, attached)) = self.option(arg, command) {
                if let Some(Name::Known(flag)) = names.last()
                    && let Takes::Values(count) = self.flags[*flag].takes
                {
                    values = count - usize::from(attached.is_some());
                }
                Role::Option { names, attached }
            } else {
                operands += 1;
                let named =
                    self.commands.iter().position(|name| operands == 1 && name.as_bytes() == arg);
                command = command.or(named);
                named.map_or(Role::Operand, Role::Command)
            };
            let end = args.len().min(index + 1 + values);
            parts.push(Part { args: index..end, role });
            index = end;
        }
        parts
    }

    fn option(&self, arg: &[u8], command: Option<usize>) -> Option<(Vec<Name>, Option<usize>)> {
        let body = arg.strip_prefix(b"-")?;
        let equals = memchr::memchr(b'=', arg);
        let (spelling, attached) =
            (&arg[..equals.unwrap_or(arg.len())], equals.map(|index| index + 1));
        let unknown =
            |spelling: &[u8]| Name::Unknown(String::from_utf8_lossy(spelling).into_owned());
        if let Some(flag) = self.flag(spelling, command) {
            return Some((vec![Name::Known(flag)], attached));
        }
        if body.starts_with(b"-") {
            let name =
                self.abbreviated(spelling, command).map_or_else(|| unknown(spelling), Name::Known);
            return Some((vec![name], attached));
        }
        let mut names = Vec::new();
        for (index, &letter) in body.iter().enumerate() {
            let rest = (index + 1 < body.len()).then_some(index + 2);
            match self.flag(&[b'-', letter], command) {
                Some(flag) if self.flags[flag].takes != Takes::Nothing => {
                    names.push(Name::Known(flag));
                    return Some((names, rest));
                }
                Some(flag) => names.push(Name::Known(flag)),
                None if letter.is_ascii_alphabetic() => names.push(unknown(&[b'-', letter])),
                None => return (index > 0).then_some((names, Some(index + 1))),
            }
        }
        (!names.is_empty()).then_some((names, None))
    }

    /// The one flag whose long spelling starts with `prefix`.
    fn abbreviated(&self, prefix: &[u8], command: Option<usize>) -> Option<usize> {
        let mut matches = (0..self.flags.len()).filter(|&index| {
            let flag = &self.flags[index];
            [None, command].contains(&flag.command)
                && flag.spellings.iter().any(|long| long.as_bytes().starts_with(prefix))
        });
        matches.next().filter(|_| matches.next().is_none())
    }
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_suite::Case;

    use super::*;

    const HELP: &str =
        "  -n, --quiet  say less\n  -e, --expression=SCRIPT  add\n  --arg name value   bind\n";

    #[test]
    fn clusters_abbreviations_and_values_resolve_to_their_options() {
        let used = |args: &[&str]| {
            Interface::from_text(HELP).options_used(&Case::with_args(args.iter().copied()))
        };
        assert_eq!(used(&["-nep"]), ["--expression", "--quiet"]);
        assert_eq!(used(&["--expr", "-n"]), ["--expression"]);
        assert_eq!(used(&["--arg", "-n", "-n", "-5", "--", "-e"]), ["--arg"]);
        assert_eq!(used(&["--other=1", "-x"]), ["--other", "-x"]);
    }
}
