//! `export`: a suite in another harness's format.

use std::ffi::OsString;
use std::path::PathBuf;

use mirrorfuzz_oracle::Entry;
use mirrorfuzz_programs::Opening;
use mirrorfuzz_serve::harbor;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::text::{counted, one_line};
use mirrorfuzz_suite::tree::{place_in, write_folder};
use mirrorfuzz_suite::{Exported, Harness, Suite, store};
use serde_json::json;

use super::task::this_executable;
use super::{Exit, Ui};
use crate::report::path_word;
use crate::{Error, Program, Result};

/// Write a suite in another harness's format
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz export jq-suite --format mirrorcode -o jq.jsonl\n  \
    mirrorfuzz export findings --format trycmd -o tests/cmd\n  \
    mirrorfuzz export jq-suite --format harbor --oracle jq -o jq-task")]
pub struct Args {
    /// A suite's folder, or a file of rows
    suite: PathBuf,
    /// The format to write
    #[arg(long)]
    format: Format,
    /// Where to write it
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// Export only the tests with this id or label, or in this group, such as `visible`
    #[arg(long, value_name = "ID|LABEL", allow_hyphen_values = true)]
    only: Vec<String>,
    /// The program's name (argv[0]), if the suite has none
    #[arg(long)]
    name: Option<String>,
    /// Replace what is there; in a Harbor task, files that you added or edited are kept
    #[arg(long)]
    force: bool,
    /// The module that the agent may ask, from a container of its own
    #[arg(long, help_heading = "Harbor")]
    oracle: Option<OsString>,
    /// The base of all images
    #[arg(long, default_value = harbor::IMAGE, help_heading = "Harbor")]
    image: String,
    /// The Linux build of mirrorfuzz that goes into the images [default: this executable]
    #[arg(long, value_name = "PATH", help_heading = "Harbor")]
    mirrorfuzz: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One file of MirrorCode rows
    Mirrorcode,
    /// A Harbor task's folder, with a separate verifier
    Harbor,
    /// A folder of TOML cases for the Rust crate trycmd
    Trycmd,
    /// A folder of .t files for cram
    Cram,
    /// A folder of TRACTOR's JSON vectors
    Tractor,
    /// A folder for plain pytest, which ProgramBench's evaluator also takes
    Pytest,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let mut suite = Suite::open(&args.suite)?;
    if !args.only.is_empty() {
        let tests = suite.find(&args.only).map_err(|error| error.at(args.suite.display()))?;
        suite.tests = tests.into_iter().cloned().collect();
    }
    if let Some(name) = args.name.as_ref().filter(|_| suite.manifest.world.name.is_empty()) {
        suite.manifest.world.name.clone_from(name);
    }
    match args.format {
        Format::Mirrorcode => mirrorcode(&suite, &args, ui),
        Format::Harbor => harbor(suite, args, ui),
        Format::Trycmd => folder(&suite, Harness::Trycmd, &args, ui),
        Format::Cram => folder(&suite, Harness::Cram, &args, ui),
        Format::Tractor => folder(&suite, Harness::Tractor, &args, ui),
        Format::Pytest => folder(&suite, Harness::Pytest, &args, ui),
    }
}

fn folder(suite: &Suite, harness: Harness, args: &Args, ui: &Ui) -> Result<Exit> {
    let (output, manifest) = (&args.output, &suite.manifest);
    if manifest.world.name.is_empty() && !matches!(harness, Harness::Tractor) {
        return Err(Error::bad_input("the suite does not name its program; give that with --name"));
    }
    let files = suite.to_folder(harness)?;
    let summary = summary(&files, args)?;
    // The folder may hold other tests, so only files of the same names are in the way.
    let own = files.contents.iter().filter(|(_, entry)| matches!(entry, Entry::File(_)));
    own.into_iter()
        .try_for_each(|(path, _)| store::check_file(&place_in(output, path), args.force))?;
    let has_hidden = suite.hidden().next().is_some();
    if has_hidden && !output.exists() {
        store::create_folder(output)?;
        store::set_mode(output, 0o700)?;
    } else if has_hidden && !store::is_private(output) {
        return Err(Error::bad_input(format!(
            "others can read {}, and the suite has hidden tests; choose a new folder, or pass --only visible",
            output.display()
        )));
    }
    write_folder(output, &files.contents)?;
    ui.result(&tally(&files), || summary)?;
    Ok(Exit::Ok)
}

fn tally<T>(tests: &Exported<T>) -> serde_json::Value {
    let left_out: usize = tests.left_out.values().sum();
    json!({"exported": tests.exported, "left_out": left_out, "reasons": tests.left_out})
}

/// What will have been written and left out. It is an error if that is nothing.
fn summary<T>(tests: &Exported<T>, args: &Args) -> Result<String> {
    let reasons = tests.left_out.iter().map(|(reason, count)| format!("{count} {reason}"));
    let reasons = match tests.left_out.values().sum() {
        0_usize => "left out 0".to_owned(),
        left_out => format!("left out {left_out}: {}", reasons.collect::<Vec<_>>().join(", ")),
    };
    if tests.exported == 0 {
        let message = format!("there is no test to export; {reasons}");
        return Err(Error::no_verdict(message).at(args.suite.display()));
    }
    Ok(format!(
        "Wrote {} to {}; {reasons}.",
        counted(tests.exported, "test"),
        args.output.display()
    ))
}

fn harbor(mut suite: Suite, args: Args, ui: &Ui) -> Result<Exit> {
    let oracle = args.oracle.map(|spec| Program::open(&spec, &Opening::default())).transpose()?;
    let mut options = harbor::Options::new(args.mirrorfuzz.map_or_else(this_executable, Ok)?);
    (options.image, options.oracle, options.force) = (args.image, oracle.as_ref(), args.force);
    let left_out = suite.manifest.withhold_docs();
    let aside = harbor::export(&suite, &args.output, &options)?;
    if !left_out.is_empty() {
        ui.warn(format_args!("of the suite's docs, the agent does not get {left_out}"));
    }
    if let Some(aside) = aside {
        let files = Vec::from_iter(aside.files.iter().map(|file| path_word(file))).join(" ");
        ui.warn(format_args!(
            "these files may hold changes of yours, and were moved to {}: {files}",
            path_word(&aside.folder)
        ));
    }
    if oracle.is_none() {
        ui.warn("with no --oracle, the agent has docs and tests but no reference to ask");
    }
    let tests = counted(suite.tests.len(), "test");
    ui.say(format_args!("Wrote a Harbor task of {tests} to {}.", args.output.display()));
    ui.print_json(&json!({"exported": suite.tests.len(), "left_out": 0, "reasons": {}}))?;
    Ok(Exit::Ok)
}

fn mirrorcode(suite: &Suite, args: &Args, ui: &Ui) -> Result<Exit> {
    store::check_file(&args.output, args.force)?;
    let rows = suite.to_mirrorcode();
    let summary = summary(&rows, args)?;
    let policy = &suite.manifest.policy;
    if ![Policy::EXACT, Policy::MIRRORCODE].contains(policy) {
        ui.warn(format_args!(
            "the suite compares `{policy}`, and the rows will be held to MirrorCode's rules"
        ));
    }
    let readers = store::Readers::of(suite.hidden().next().is_some());
    store::write_file_for(readers, &args.output, rows.contents.as_bytes())?;
    let name = &suite.manifest.world.name;
    if !name.is_empty() {
        ui.watch.note(&format!(
            "The rows do not hold the program's name: score them with --name {name}."
        ));
    }
    let leading = &suite.manifest.scope.leading_args;
    if !leading.is_empty() {
        let words = one_line(leading.join(" ").as_bytes());
        ui.watch
            .note(&format!("The rows are for `{name} {words}`, and leave those arguments out."));
    }
    if args.output == *"/dev/stdout" {
        ui.watch.note(&summary);
    } else {
        ui.result(&tally(&rows), || summary)?;
    }
    Ok(Exit::Ok)
}
