//! Runs recorded calls as cases, and takes out of each what does not matter to it.

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use bstr::ByteSlice;
use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::{Case, Outcome, Result, Watch, World, case_json};
use rayon::prelude::*;

use super::Call;
use crate::Program;

/// The label of every recorded case.
const LABEL: &str = "recorded";
/// That of a case which does not do what its call did.
const DIFFERS: &str = "differs-from-its-call";

/// What a run of someone's tests came to.
#[derive(Debug, Default)]
pub struct Recording {
    pub calls: usize,
    /// How many calls no case can hold, by the reason.
    pub left_out: BTreeMap<String, usize>,
    /// The different cases.
    pub cases: Vec<Recorded>,
}

#[derive(Debug)]
pub struct Recorded {
    pub case: Case,
    /// The test that made the call, where that is known.
    pub origin: String,
    /// Whether the case ends as the call did, and prints what that was seen to print.
    pub replays: bool,
}

impl Recording {
    /// The cases as a file of rows.
    pub fn rows(&self) -> String {
        let row = |Recorded { case, origin, replays }: &Recorded| {
            let mut row = case_json(case);
            row["name"] =
                format!("{LABEL} from {}", if origin.is_empty() { "the tests" } else { origin })
                    .into();
            row["labels"] = if *replays { &[LABEL][..] } else { &[LABEL, DIFFERS] }.into();
            format!("{row}\n")
        };
        self.cases.iter().map(row).collect()
    }
}

/// A part of a case that was taken in only because the call might depend on it.
enum Extra {
    Variable(Vec<u8>),
    File(RelPath),
}

pub fn replay(calls: Vec<Call>, program: &Program, watch: &Watch) -> Result<Recording> {
    watch.status(&format!("replaying {} calls", calls.len()));
    let replay = |call: &Call| match call.case() {
        Ok(case) => replay_one(call, case, program),
        Err(reason) => Ok(Err(reason)),
    };
    let (mut recording, mut seen) =
        (Recording { calls: calls.len(), ..Recording::default() }, BTreeSet::new());
    for result in calls.par_iter().map(replay).collect::<Result<Vec<_>>>()? {
        match result {
            Ok(recorded) => {
                recording.cases.extend(seen.insert(recorded.case.clone()).then_some(recorded))
            }
            Err(reason) => *recording.left_out.entry(reason).or_default() += 1,
        }
    }
    Ok(recording)
}

fn replay_one(call: &Call, mut case: Case, program: &Program) -> Result<Result<Recorded, String>> {
    if let Err(error) = case.validate() {
        return Ok(Err(error.to_string()));
    }
    case.env.retain(|name, value| !holds_the_users(name, value));
    let world = World::new(program.name());
    let run = |case: &Case| program.run(case, &world).map(|run| run.outcome);
    let whole = match run(&case) {
        Err(error) if error.is_lacking() => return Ok(Err(error.to_string())),
        outcome => outcome?,
    };
    let files = call.guessed.iter().flat_map(RelPath::new).map(Extra::File);
    let extras = Vec::from_iter(case.env.keys().cloned().map(Extra::Variable).chain(files));
    // Where two runs differ anyway, everything would seem to matter.
    let is_steady = extras.is_empty() || run(&case)? == whole;
    let mut pending = vec![&extras[..]];
    while let Some(part) = pending.pop().filter(|part| !part.is_empty()) {
        let plainer = without(&case, part);
        if !is_steady || plainer == case || is_alike(&run(&plainer)?, &whole) {
            case = plainer;
        } else if part.len() > 1 {
            pending.extend(<[_; 2]>::from(part.split_at(part.len() / 2)));
        }
    }
    let prints_alike = |digest: &String| *digest == blake3::hash(&whole.stdout).to_string();
    let replays =
        whole.end.exit_code().map(i32::from) == call.exit && call.printed.iter().all(prints_alike);
    Ok(Ok(Recorded { case, origin: call.origin.clone(), replays }))
}

/// Whether the tests made this variable from one of ours. Short values are alike by chance.
fn holds_the_users(name: &[u8], value: &[u8]) -> bool {
    env::vars_os().any(|(our_name, ours)| {
        let shortest = if our_name.as_encoded_bytes() == name { 3 } else { 12 };
        ours.len() >= shortest && value.contains_str(ours.as_encoded_bytes())
    })
}

/// Modes are listed for all files, and so differ with the files that there are.
fn is_alike(one: &Outcome, other: &Outcome) -> bool {
    (&one.stdout, &one.stderr, &one.end, &one.changes)
        == (&other.stdout, &other.stderr, &other.end, &other.changes)
}

fn without(case: &Case, extras: &[Extra]) -> Case {
    let mut case = case.clone();
    for extra in extras {
        match extra {
            Extra::Variable(name) => drop(case.env.remove(name)),
            Extra::File(name) => drop(case.files.remove(name)),
        }
    }
    case.attributes = case.attributes.of(&case.files);
    case
}
