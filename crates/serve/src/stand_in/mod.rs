//! An executable with the reference's name, which has the server run each of its calls.
//!
//! It is a few lines of text. The first names mirrorfuzz as its interpreter, which spares a shell.

mod circumstances;
mod client;
mod files;

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::text::shell;
use mirrorfuzz_suite::{Case, Error, Outcome, Result, Watch, input};

use super::{Address, TOKEN_VARIABLE};

/// The name of a small executable that runs stand-ins as `mirrorfuzz stand-in` does, but starts sooner.
pub const RUNNER: &str = "mirrorfuzz-stand-in";

const FORMAT: &str = "1";
const SERVER_VARIABLE: &str = "MIRRORFUZZ_SERVER";
/// Names more variables to forward.
const ENV_VARIABLE: &str = "MIRRORFUZZ_ENV";
/// The longest `#!` line that every Linux reads whole.
const LONGEST_FIRST_LINE: usize = 127;

#[derive(Clone, Debug)]
pub struct StandIn {
    server: Address,
    /// The variables that are forwarded. All of them would put the agent's keys in the log.
    variables: Vec<String>,
}

impl StandIn {
    /// The text of a stand-in that `mirrorfuzz` runs. A relative socket lies in the task folder.
    pub(super) fn text(mirrorfuzz: &Path, server: &Address, variables: &[&str]) -> String {
        let program = shell::word(mirrorfuzz.as_os_str().as_bytes());
        let command = if mirrorfuzz.ends_with(RUNNER) { "" } else { " stand-in" };
        let direct = format!("#!{program}{command}");
        let start = if mirrorfuzz.is_absolute()
            && mirrorfuzz == Path::new(&program)
            && direct.len() <= LONGEST_FIRST_LINE
        {
            direct
        } else {
            format!("#!/bin/sh\nexec {program}{command} \"$0\" \"$@\"")
        };
        format!("{start}\n# format: {FORMAT}\n# server: {server}\n# env: {}\n", variables.join(" "))
    }

    /// Reads a stand-in's file. `MIRRORFUZZ_SERVER` and `MIRRORFUZZ_ENV` have their say.
    pub fn open(file: &Path) -> Result<Self> {
        let text = mirrorfuzz_suite::text::read_text(file)?;
        let setting = |key: &str| {
            text.lines().find_map(|line| {
                Some(line.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(':')?.trim())
            })
        };
        let (Some(FORMAT), Some(server)) = (setting("format"), setting("server")) else {
            let cause = "not a stand-in that this mirrorfuzz reads; `mirrorfuzz task` makes one";
            return Err(Error::bad_input(cause).at(file.display()));
        };
        let server = match env::var(SERVER_VARIABLE).ok().filter(|text| !text.is_empty()) {
            Some(text) => text.parse::<Address>().map_err(|error| error.at(SERVER_VARIABLE))?,
            None => match server.parse::<Address>().map_err(|error| error.at(file.display()))? {
                Address::Socket(path) => Address::Socket(task_folder(file)?.join(path)),
                port => port,
            },
        };
        let more = env::var(ENV_VARIABLE).unwrap_or_default();
        let names = setting("env").unwrap_or_default().split(' ').chain(more.split([' ', ',']));
        let variables = names.filter(|name| !name.is_empty()).map(String::from).collect();
        Ok(Self { server, variables })
    }

    /// Has the reference run on `args`, `stdin` and the files that `args` name, and makes its
    /// changes in the current folder.
    pub fn run(&self, args: Vec<OsString>, stdin: Vec<u8>, watch: &Watch) -> Result<Outcome> {
        let variable = |name: &String| Some((name.clone().into(), env::var_os(name)?.into_vec()));
        let mut case = Case {
            args: args.into_iter().map(OsString::into_vec).collect(),
            env: self.variables.iter().filter_map(variable).collect(),
            stdin,
            clock: circumstances::clock()?,
            streams: circumstances::streams()?,
            ..Case::default()
        };
        let outside = files::gather(&mut case, watch)?;
        let token = env::var(TOKEN_VARIABLE).ok();
        let outcome = client::run_reference(&self.server, token.as_deref(), &case)?;
        files::apply(case, &outcome, &outside)?;
        Ok(outcome)
    }
}

/// The folder above the `bin` that really holds the stand-in, which may be reached through a link.
fn task_folder(file: &Path) -> Result<PathBuf> {
    Ok(input::real_path(file)?.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned())
}
