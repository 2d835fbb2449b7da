//! One call of a program that is being recorded.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, process};

use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::text::words::lists;
use mirrorfuzz_suite::{Case, Error, Result, case_json, parse_row};
use serde::{Deserialize, Serialize};

use super::files::Gatherer;
use super::session::{CALLS, Settings, real_program};
use super::streams;

/// What a shell keeps for itself.
const SHELL_VARIABLES: &str = "PATH PWD OLDPWD SHLVL _";
/// The variables in which test runners say which test is running.
const TEST_NAMES: [&str; 3] = ["PYTEST_CURRENT_TEST", "BATS_TEST_NAME", "NEXTEST_TEST_NAME"];

/// A call with all that it might depend on, and how it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The case as a row, or why no case can hold it.
    case: Result<serde_json::Value, String>,
    /// The files that no argument names, and that may not matter.
    pub(super) guessed: Vec<Vec<u8>>,
    /// The test that made it.
    pub(super) origin: String,
    pub(super) exit: Option<i32>,
    /// The digest of its standard output, where that could be seen.
    pub(super) printed: Option<String>,
}

impl Call {
    pub(super) fn case(&self) -> Result<Case, String> {
        let row = parse_row(&self.case.as_ref()?.to_string()).map_err(|error| error.to_string())?;
        row.cases().next().cloned().ok_or_else(String::new)
    }
}

/// Runs `program` as the call `words` would have, and leaves a note in `session` if that still goes on.
pub fn stand_in(session: &Path, program: &Path, words: &[OsString]) -> Result<ExitStatus> {
    let (called, args) =
        words.split_first().ok_or_else(|| Error::bad_input("the call has no name"))?;
    let real = &real_program(session, program)?;
    let mut command = Command::new(real);
    command.arg0(first_word(called.as_ref())).args(args);
    let Some(settings) = Settings::of(session) else {
        return Err(Error::io("run", real, &command.exec()));
    };
    let began = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let mut gatherer = Gatherer::new(&settings);
    args.iter().for_each(|arg| gatherer.add_arg(arg.clone().into_vec()));
    for variable in env::vars_os().filter(|variable| !settings.inherits(variable)) {
        if !lists(SHELL_VARIABLES, &variable.0.to_string_lossy()) {
            gatherer.add_variable(variable.0.into_vec(), variable.1.into_vec());
        }
    }
    gatherer.check_input();
    gatherer.add_neighbours(&streams::peek_at_input());
    let gathered = gatherer.finish();

    let ran = streams::run(command).map_err(|cause| Error::io("run", real, &cause))?;
    let guessed = gathered.as_ref().map(|(_, guessed)| guessed.clone()).unwrap_or_default();
    let case = gathered.and_then(|(case, _)| {
        let stdin = ran.input.ok_or("too much input")?;
        Ok(case_json(&Case { stdin, ..case }))
    });
    let call = Call {
        case,
        guessed,
        origin: origin(&settings),
        exit: ran.status.code(),
        printed: ran.printed,
    };
    // Whatever becomes of the note, the test must go on as it would have.
    let note = session.join(CALLS).join(format!("{began:024}-{}", process::id()));
    let _ = serde_json::to_vec(&call).map(|text| fs::write(note, text));
    Ok(ran.status)
}

/// A script is told the path at which it was found, where a program would have had the caller's word.
fn first_word(called: &Path) -> &OsStr {
    let search = env::var_os("PATH").unwrap_or_default();
    let was_searched = env::split_paths(&search).any(|folder| folder == folder_of(called));
    called.file_name().filter(|_| was_searched).unwrap_or(called.as_os_str())
}

/// The test that a runner names, or else the file of the project that the caller is running.
fn origin(settings: &Settings) -> String {
    if let Some(name) = TEST_NAMES.iter().find_map(|variable| env::var(variable).ok()) {
        return name;
    }
    let caller = fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id()));
    let words = caller.unwrap_or_default();
    let in_project =
        words.split(|&byte| byte == 0).filter(|word| !word.starts_with(b"-")).take(2).find_map(
            |word| {
                let word = OsString::from_vec(word.to_vec());
                let file = [Path::new(&word), &settings.root.join(&word)]
                    .into_iter()
                    .find(|it| it.is_file())?
                    .canonicalize();
                Some(file.ok()?.strip_prefix(&settings.root).ok()?.display().to_string())
            },
        );
    in_project.unwrap_or_default()
}
