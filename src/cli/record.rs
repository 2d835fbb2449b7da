//! `record`: cases from a project's own tests. `recorder` is what then runs in the program's place.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use mirrorfuzz_oracle::native::Scratch;
use mirrorfuzz_programs::catalogue::which;
use mirrorfuzz_programs::record::{self, Session};
use mirrorfuzz_suite::store;
use mirrorfuzz_suite::text::counted;
use serde_json::json;

use super::flags::ConfinementFlags;
use super::{Exit, Ui};
use crate::{Error, Program, Result};

/// Run a project's own tests, and turn each call that they make of a program into a case
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz record --program sed/sed -o cases.jsonl -- make check\n  \
    cargo test --no-run && mirrorfuzz record --program target/debug/tool -o cases.jsonl -- cargo test\n\n\
    The tests run unconfined, and with no input. Build the program first.")]
pub struct Args {
    /// The executable that the tests call: its path, or a command on the PATH
    #[arg(long, value_name = "FILE")]
    program: OsString,
    /// The file to write the cases to, for `mint --corpus` or `fuzz --corpus`
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Replace a file that is there
    #[arg(long)]
    force: bool,
    /// The command that runs the tests
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

#[derive(clap::Args)]
pub struct RecorderArgs {
    session: PathBuf,
    program: PathBuf,
    #[arg(last = true, required = true)]
    words: Vec<OsString>,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    store::check_file(&args.output, args.force)?;
    let named = Path::new(&args.program);
    let file = Some(named.to_owned()).filter(|file| store::is_executable(file));
    let file = file.or_else(|| which(named)).ok_or_else(|| {
        Error::bad_input(format!(
            "{} is no executable, and no command on the PATH",
            named.display()
        ))
    })?;
    // Whatever would keep the cases from being replayed should show before the tests have run.
    let open = || Program::open(file.as_os_str(), &args.confinement.opening());
    open()?;
    ui.wind_up_on_interrupt();
    let notes = Scratch::new()?;
    let session = Session::start(&file, Path::new("."), notes.path(), &ui.watch)?;
    let ended = run_tests(&args.command, &session, ui)?;
    let blind_spot = session.blind_spot();
    let calls = session.finish()?;
    ui.watch.go_on("the recording")?;
    let recording = record::replay(calls, &open()?, &ui.watch)?;
    if !ended.success() {
        ui.warn(format_args!("the tests ended with {ended}"));
    }
    for (reason, &count) in &recording.left_out {
        ui.warn(format_args!("left out {}: {reason}", counted(count, "call")));
    }
    if recording.calls == 0 {
        let advice = blind_spot.unwrap_or("name the very file that they run");
        return Err(Error::no_verdict(format!(
            "the tests never called {}; {advice}",
            file.display()
        )));
    }
    if recording.cases.is_empty() {
        return Err(Error::no_verdict("no call could be made a case"));
    }
    blind_spot.inspect(|why| ui.warn(format_args!("calls may be missing: {why}")));
    store::write_file(&args.output, recording.rows().as_bytes())?;
    let (cases, replayed) =
        (recording.cases.len(), recording.cases.iter().filter(|it| it.replays).count());
    let json = json!({
        "cases": cases,
        "calls": recording.calls,
        "replayed": replayed,
        "left_out": recording.left_out,
        "exit": ended.code(),
    });
    ui.result(&json, || {
        format!(
            "Wrote {} to {}, from {}; {replayed} end as their calls did.",
            counted(cases, "case"),
            args.output.display(),
            counted(recording.calls, "call")
        )
    })?;
    Ok(Exit::Ok)
}

/// What the tests print goes to standard error, since standard output is for our result.
fn run_tests(words: &[OsString], session: &Session, ui: &Ui) -> Result<ExitStatus> {
    let failed = |cause| Error::io("run", words[0].as_ref(), &cause);
    let path =
        [session.commands().into(), env::var_os("PATH").unwrap_or_default()].join(":".as_ref());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("PATH", path).stdin(Stdio::null()).stdout(io::stderr());
    let mut tests = command.spawn().map_err(failed)?;
    loop {
        if let Some(status) = tests.try_wait().map_err(failed)? {
            return Ok(status);
        }
        if ui.watch.stopped() {
            tests.kill().map_err(failed)?;
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// Ends as the real program did.
pub fn stand_in(args: RecorderArgs) -> Result<Exit> {
    let status = record::stand_in(&args.session, &args.program, &args.words)?;
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    Ok(Exit::Code(status.code().unwrap_or(1) as u8))
}
