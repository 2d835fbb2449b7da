//! Refuses, for every command and before any work, an output that would destroy another of its
//! outputs, one of its inputs, or a part of a suite.
//!
//! The paths are taken from the parsed command line, so a new flag is covered without a call.

use std::any::TypeId;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command};
use mirrorfuzz_suite::{Suite, store};

use super::output::{FormatFlags, is_earlier_output};
use crate::{Error, Result};

/// The arguments that name what a command writes, by their ids, beside the [`FormatFlags`].
/// Any other path is an input.
const OUTPUTS: [&str; 7] = ["output", "out", "junit", "csv", "probe_output", "answers", "unpack"];
/// Those that are an output of one command, and an input of another.
const OUTPUTS_OF: [(&str, &str); 2] = [("serve", "query_log"), ("add", "file")];
/// What a new suite or campaign starts from. It may replace the suite that gave them, since they
/// are read whole before it is written.
const CARRIED_OVER: [&str; 5] = ["keep", "fresh_hidden", "corpus", "docs", "scope_from"];
/// What only a program reads, and the names of catalogue entries.
const NOT_READ: [&str; 2] = ["allow", "names"];

/// A path on the command line.
struct Named<'a> {
    arg: &'a Arg,
    path: &'a Path,
}

/// Checks the paths that `matches` gives the innermost subcommand.
pub fn check(command: &Command, matches: &ArgMatches) -> Result<()> {
    if let Some((name, inner)) = matches.subcommand() {
        return command.find_subcommand(name).map_or(Ok(()), |command| check(command, inner));
    }
    let (outputs, inputs): (Vec<_>, Vec<_>) = paths(command, matches).partition(|named| {
        let id = named.id();
        OUTPUTS.contains(&id)
            || FormatFlags::has(id)
            || OUTPUTS_OF.contains(&(command.get_name(), id))
    });
    for (index, output) in outputs.iter().enumerate() {
        let fault = (outputs[..index].iter().find_map(|other| output.fault_beside(other)))
            .or_else(|| output.fault_in_suite())
            .or_else(|| inputs.iter().find_map(|input| output.fault_over(input)));
        if let Some(fault) = fault {
            let other = if output.is_folder() { "a new or empty folder" } else { "another path" };
            return Err(Error::bad_input(format!("{output} {fault}; choose {other}")));
        }
    }
    Ok(())
}

fn paths<'a>(command: &'a Command, matches: &'a ArgMatches) -> impl Iterator<Item = Named<'a>> {
    // What follows `--` is the program's own arguments.
    let args = command.get_arguments().filter(|arg| !arg.is_last_set());
    let args = args.filter(|arg| !NOT_READ.contains(&arg.get_id().as_str()));
    let named = args.flat_map(|arg| {
        let id = arg.get_id().as_str();
        let paths = matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten();
        let programs = matches.try_get_many::<OsString>(id).into_iter().flatten().flatten();
        let paths = paths.map(PathBuf::as_path).chain(programs.map(Path::new));
        paths.map(move |path| Named { arg, path })
    });
    named.filter(|named| named.path != "-" && !store::is_device(named.path))
}

impl Named<'_> {
    fn id(&self) -> &str {
        self.arg.get_id().as_str()
    }

    fn value_name(&self) -> &str {
        self.arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
    }

    fn is_folder(&self) -> bool {
        matches!(self.value_name(), "DIR" | "SUITE")
    }

    /// What is wrong with writing both this and `other`.
    fn fault_beside(&self, other: &Self) -> Option<String> {
        let holds = |outer: &Self, inner: &Self| {
            let (folder, path) = (store::resolve(outer.path), store::resolve(inner.path));
            // A report may go into the folder of a campaign, beside the campaign's own files.
            let rest = path.strip_prefix(folder);
            rest.is_ok_and(|rest| !outer.is_folder() || Suite::is_own_path(rest))
        };
        if store::is_same(self.path, other.path) {
            Some(format!("and {other} are the same file"))
        } else {
            (holds(self, other) || holds(other, self)).then(|| format!("overlaps {other}"))
        }
    }

    fn fault_in_suite(&self) -> Option<String> {
        let suite = Suite::owner_of(self.path)?;
        Some(format!("lies among the own files of the suite {}", suite.display()))
    }

    /// What is wrong with writing this where `input` is read.
    fn fault_over(&self, input: &Self) -> Option<String> {
        // A suite is often called after its program, which is then a name and not that folder.
        let is_name = input.arg.get_value_parser().type_id() == TypeId::of::<OsString>();
        let may_be_replaced = is_name || CARRIED_OVER.contains(&input.id());
        let succeeds = match input.id() {
            // A result may take the place of the one that it follows, and so may an imported suite.
            "baseline" | "failed" => self.id() == "output",
            "file" => self.is_folder() && input.path.is_dir(),
            _ => self.is_folder() && may_be_replaced,
        };
        if !input.path.exists() || succeeds {
            return None;
        }
        if self.path.is_dir() && !self.is_folder() {
            // No command replaces a folder that it did not write, and each says why.
            return None;
        }
        let location = Suite::location(input.path);
        let mut parts = Suite::own_files(location).into_iter().chain(Suite::owner_of(input.path));
        let is_part = store::is_same(self.path, input.path)
            || parts.any(|part| store::is_same(self.path, &part))
            || self.replaces_a_file_in(input.path);
        is_part.then(|| format!("would replace what is read from {input}"))
    }

    /// A report may be kept inside an input, such as a submission's folder, and be written again.
    fn replaces_a_file_in(&self, folder: &Path) -> bool {
        self.value_name() == "FILE"
            && (matches!(self.id(), "output" | "junit" | "csv") || FormatFlags::has(self.id()))
            && self.path.is_file()
            && store::resolve(self.path).starts_with(store::resolve(folder))
            && !is_earlier_output(self.path, self.id() == "output")
    }
}

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(long) = self.arg.get_long() {
            write!(f, "--{long} ")?;
        }
        write!(f, "{}", self.path.display())
    }
}
