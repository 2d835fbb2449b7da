//! `run`: one case on one program, with its streams and exit code passed through.

use std::ffi::OsString;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mirrorfuzz_oracle::{Attributes, Confinement, Entry, Run};
use mirrorfuzz_programs::ProgramKind;
use mirrorfuzz_suite::text::circumstances;
use mirrorfuzz_suite::tree::{place_in, write_attributes, write_folder};
use serde_json::{Value, json};

use super::case::CaseFlags;
use super::flags::{ConfinementFlags, LimitFlags, RuntimeFlag};
use super::streams::{OWN_FAILURE, exit_code, pass_on, read_stdin};
use super::{Exit, Ui};
use crate::{Error, ErrorKind, Program, Result, World};

/// Run one case: standard input and a copy of a folder go in, the streams and exit code come out
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  echo '{\"a\": 1}' | mirrorfuzz run jq -- .a
  mirrorfuzz run sed.wasm --dir before --out after -- -i s/a/b/ notes.txt
  mirrorfuzz run cal --clock 2031-07-19 --stdout-is terminal </dev/null

Exit codes: the program's own, or 124 for a limit, 125 for a failure of mirrorfuzz itself, 134 for \
a trap, 128 + N for signal N, and 2 for a program or folder that cannot be read.")]
pub struct Args {
    /// A module, component, executable, script, program.toml, submission or catalogue entry
    program: OsString,
    #[command(flatten)]
    runtime: RuntimeFlag,
    #[command(flatten)]
    case: CaseFlags,
    /// Save the working folder as the program left it, in this new or empty folder
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The program's argv[0] [default: its own name, else the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// Keep installed copies of this program from it, as from a candidate
    #[arg(long, value_name = "NAME")]
    rewrite_of: Option<String>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    match run_case(args, ui) {
        Err(error) if error.kind() != ErrorKind::BadInput => {
            ui.error(&error);
            Ok(Exit::Code(OWN_FAILURE))
        }
        other => other,
    }
}

fn run_case(args: Args, ui: &Ui) -> Result<Exit> {
    if let Some(out) = &args.out
        && out.symlink_metadata().is_ok()
        && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    {
        let fault = "exists and is not an empty folder; give --out a new path";
        return Err(Error::bad_input(format!("{} {fault}", out.display())));
    }
    let opening = args.confinement.for_candidate(args.rewrite_of.as_deref().unwrap_or(""), []);
    let program = Program::open(&args.program, &args.runtime.apply(opening))?;
    program.check_built()?;
    ui.warn_each(program.confinement_gaps());
    let mut world = World::new(args.name.as_deref().unwrap_or(program.name()));
    args.limits.apply(&mut world.limits);
    let mut case = args.case.read(read_stdin)?;
    case.validate()?;

    let run = program.run(&case, &world)?;
    let outcome = &run.outcome;
    if ui.json {
        ui.print_json(&as_json(&run, &program))?;
    } else {
        pass_on(outcome)?;
        if outcome.end.exit_code().is_none() {
            ui.warn(format_args!("{} ended with {}", program.spec(), outcome.end));
        }
    }
    if let Some(out) = &args.out {
        case.apply(outcome);
        write_folder(out, &case.files)?;
        let attributes = [&Attributes::default(), &case.attributes];
        write_attributes(&case.files, attributes, |path| place_in(out, path))?;
    }
    Ok(Exit::Code(exit_code(&outcome.end)))
}

fn as_json(run: &Run, program: &Program) -> Value {
    let Run { outcome, usage } = run;
    let bytes = |bytes: &[u8]| match str::from_utf8(bytes) {
        Ok(text) => json!(text),
        Err(_) => json!({ "base64": STANDARD.encode(bytes) }),
    };
    let changes = outcome.changes.iter().map(|(path, entry)| {
        let path = bytes(path.as_bytes());
        match entry {
            Some(Entry::File(data)) => {
                json!({"path": path, "kind": "file", "contents": bytes(data)})
            }
            Some(Entry::Link(to)) => json!({"path": path, "kind": "link", "target": bytes(to)}),
            Some(Entry::Dir) => json!({"path": path, "kind": "folder"}),
            None => json!({"path": path, "kind": "deleted"}),
        }
    });
    let modes = outcome.attributes.as_ref().map(|known| {
        Vec::from_iter(known.modes.iter().map(|(path, &mode)| {
            json!({"path": bytes(path.as_bytes()), "mode": circumstances::mode(mode)})
        }))
    });
    let hard_links = outcome.attributes.as_ref().map(|known| {
        Vec::from_iter(known.hard_links.iter().map(|(name, first)| {
            json!({"path": bytes(name.as_bytes()), "target": bytes(first.as_bytes())})
        }))
    });
    let (kind, confinement) = match program.is_fuelled() && !usage.went_native {
        true => (ProgramKind::Module, Confinement::Wasm),
        false => (program.kind(), program.confinement()),
    };
    json!({
        "stdout": bytes(&outcome.stdout),
        "stderr": bytes(&outcome.stderr),
        "end": outcome.end,
        "changes": changes.collect::<Vec<_>>(),
        "modes": modes,
        "hard_links": hard_links,
        "kind": kind,
        "confinement": confinement.to_string(),
        "digest": program.digest(),
        "fuel": usage.fuel,
        "memory": usage.memory,
        "ran_natively": usage.went_native,
        "seconds": usage.time.as_secs_f64(),
    })
}
