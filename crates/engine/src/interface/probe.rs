//! Asks a program to describe itself.

use std::fs;

use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::text::to_plain;
use mirrorfuzz_suite::{Case, Outcome, Result, World};

use super::{Conventions, Interface, Takes, options};

const MAX_COMMANDS: usize = 64;
const MAX_EXECUTABLE: u64 = 256 << 20;

/// An option and a file that no program knows. Neither has a word in it that a message may have.
const UNKNOWN_OPTION: &str = "--zq-xj";
const MISSING_FILE: &str = "zqxj";

impl Interface {
    /// Learns from the program's help and version texts, then from `docs`, then from its strings.
    pub fn learn(program: &Program, world: &World, docs: &[&str]) -> Result<Self> {
        let run = |args: &[&str]| -> Result<(Case, Outcome)> {
            let case = Case::with_args(args.iter().copied());
            let outcome = program.run(&case, world)?.outcome;
            Ok((case, outcome))
        };
        let text_of = |outcome: &Outcome| {
            let both = [outcome.stdout.as_slice(), &outcome.stderr].concat();
            to_plain(&String::from_utf8_lossy(&both))
        };
        let ask = |args: &[&str]| {
            run(args).map(|(_, outcome)| (text_of(&outcome), outcome.end.is_success()))
        };
        let unknown = run(&[UNKNOWN_OPTION])?;
        // A program that takes no notice of options has neither a help nor a version to print.
        let ordinary = unknown.1.end.is_success().then(|| text_of(&unknown.1));
        let mut interface = Self::default();
        for args in [["--help"].as_slice(), &["-h"], &["-help"], &["help"], &[]] {
            let (text, _) = ask(args)?;
            if options::flags(&text).len() > options::flags(&interface.help).len()
                || interface.help.is_empty()
            {
                interface.help = text;
            }
            if options::flags(&interface.help).len() > 2 {
                break;
            }
        }
        let help = interface.help.clone();
        if ordinary.as_ref() == Some(&help) && options::flags(&help).is_empty() {
            interface.help.clear();
        }
        interface.commands = options::commands(&help);
        interface.read_docs(&world.name, &[&help]);
        for (index, command) in interface.commands.clone().iter().enumerate().take(MAX_COMMANDS) {
            let (text, _) = ask(&[command, "--help"])?;
            interface.add_flags(&text, Some(index));
            interface.read_docs(&world.name, &[&text]);
            interface.help.push_str(&text);
        }
        if let (version, true) = ask(&["--version"])?
            && ordinary.as_ref() != Some(&version)
        {
            let first = version
                .lines()
                .next()
                .filter(|line| line.len() > 4 && line.contains(|c: char| c.is_ascii_digit()));
            // A program with no such option may treat it as data, and print what any run prints.
            interface.banner = first
                .filter(|line| line.contains(&world.name) || line.contains('.'))
                .map(Into::into);
        }
        interface.read_docs(&world.name, docs);
        let mut misuses = vec![unknown];
        let free = ["-Z", "-Y", "-Q", "-K"].into_iter().find(|letter| interface.lacks(letter));
        misuses.extend(free.map(|letter| run(&[letter])).transpose()?);
        let needs_value =
            interface.flags.iter().find(|flag| matches!(flag.takes, Takes::Values(_)));
        misuses.extend(needs_value.map(|flag| run(&[flag.label()])).transpose()?);
        let (case, outcome) = run(&[MISSING_FILE])?;
        interface.conventions = Conventions::new(&world.name, misuses, (&case, &outcome));
        interface.vocabulary.read_program(&world.name, &strings_of(program));
        Ok(interface)
    }
}

/// The bytes in which a program keeps its strings.
pub(crate) fn strings_of(program: &Program) -> Vec<Vec<u8>> {
    if let Some(module) = program.module() {
        return module.data();
    }
    let path = program.path().filter(|path| {
        path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_EXECUTABLE)
    });
    path.and_then(|path| fs::read(path).ok()).into_iter().collect()
}
