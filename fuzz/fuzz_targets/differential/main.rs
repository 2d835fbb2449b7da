//! Tests two programs against each other under libFuzzer, and stops at the first difference.
//!
//! The environment names the programs; `docs/libfuzzer.md` lists its variables.
#![no_main]

mod feedback;
mod input;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use mirrorfuzz::compare::{Diff, Policy};
use mirrorfuzz::fuzz::Known;
use mirrorfuzz::oracle::Run;
use mirrorfuzz::oracle::wasm::{Module, Probed, Trace};
use mirrorfuzz::program::Opening;
use mirrorfuzz::report::terminal;
use mirrorfuzz::suite::Test;
use mirrorfuzz::text::shell;
use mirrorfuzz::{Case, Error, Program, Result, Start, World, store};

use crate::input::Input;

/// Limits under which no case takes long. A difference is confirmed under the full ones.
const HASTY_FUEL: u64 = 200_000_000;
const HASTY_OUTPUT: u64 = 1 << 20;
const HASTY_MS: u64 = 500;
/// Logging operands slows a run, so only the cases whose size is a multiple of this do it.
const OPERAND_STRIDE: usize = 16;

static PAIR: OnceLock<Pair> = OnceLock::new();

fuzz_target!(
    init: {
        PAIR.get_or_init(|| Pair::from_environment().unwrap_or_else(give_up));
    },
    |input: Input| -> Corpus {
        let pair = PAIR.get().expect("libFuzzer runs `init` first");
        pair.test(&input.0).unwrap_or_else(give_up)
    }
);

struct Pair {
    oracle: Side,
    candidate: Side,
    start: Start,
    hasty: World,
    policy: Policy,
    known: Known,
}

struct Side {
    program: Program,
    probed: Option<Probed>,
    first_edge: usize,
}

impl Pair {
    fn from_environment() -> Result<Self> {
        let path = |name: &str| env::var_os(name).map(PathBuf::from);
        let oracle = Side::open("MIRRORFUZZ_ORACLE", &Opening::default(), 0)?;
        let guarded = Opening::default().hiding(oracle.program.secrets());
        let edges = oracle.probed.as_ref().map_or(0, Probed::edge_count);
        let candidate = Side::open("MIRRORFUZZ_CANDIDATE", &guarded, edges)?;
        let mut start = Start::new(&oracle.program)?;
        start.add_own(&oracle.program)?;
        path("MIRRORFUZZ_CORPUS").iter().try_for_each(|corpus| start.add_corpus(corpus))?;
        path("MIRRORFUZZ_SEED_INTO").iter().try_for_each(|folder| write_seeds(&start, folder))?;
        let mut hasty = start.world.clone();
        (hasty.limits.fuel, hasty.limits.output, hasty.limits.time_ms) =
            (HASTY_FUEL, HASTY_OUTPUT, HASTY_MS);
        let policy =
            env::var("MIRRORFUZZ_COMPARE").ok().map(|policy| policy.parse()).transpose()?;
        let known = path("MIRRORFUZZ_KNOWN").map(|file| Known::read(&file)).transpose()?;
        let (known, warnings) = known.unwrap_or_default();
        warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(Self { oracle, candidate, start, hasty, policy: policy.unwrap_or_default(), known })
    }

    fn test(&self, case: &Case) -> Result<Corpus> {
        if case.validate().is_err() || !self.start.scope.allows_case(case) {
            return Ok(Corpus::Reject);
        }
        let expected = self.oracle.run(case, &self.hasty)?;
        let is_sound = expected.outcome.end.exit_code().is_some() && !expected.usage.unsupported;
        if !is_sound || !self.start.scope.allows_outcome(&expected.outcome) {
            return Ok(Corpus::Reject);
        }
        let actual = self.candidate.run(case, &self.hasty)?;
        if self.known.compare(case, &self.policy, &expected.outcome, &actual.outcome).is_some() {
            self.confirm(case)?;
        }
        Ok(Corpus::Keep)
    }

    /// Aborts if the untouched programs differ, and the oracle's outcome depends on neither time nor chance.
    fn confirm(&self, case: &Case) -> Result<()> {
        let world = &self.start.world;
        let mut later = world.clone();
        (later.clock, later.random) = (world.clock + 34_664_831, world.random + 1);
        let expected = self.oracle.program.run(case, world)?.outcome;
        let actual = self.candidate.program.run(case, world)?.outcome;
        let Some(mismatch) = self.known.compare(case, &self.policy, &expected, &actual) else {
            return Ok(());
        };
        if self.oracle.program.run(case, &later)?.outcome != expected {
            return Ok(());
        }
        let command = terminal::command(&shell::command(&shell::word(world.name.as_bytes()), case));
        let diff = terminal::diff(&Diff::of(&expected, &actual, mismatch));
        eprintln!(
            "\nThe programs differ in {mismatch}:\n{}",
            terminal::plain(&format!("{command}\n{diff}"))
        );
        eprintln!("{}\n", shell::replay(self.candidate.program.spec(), &world.name, case));
        std::process::abort()
    }
}

impl Side {
    fn open(variable: &str, opening: &Opening, first_edge: usize) -> Result<Self> {
        let spec = env::var_os(variable)
            .ok_or_else(|| Error::bad_input(format!("set {variable} to a PROGRAM")))?;
        let program = Program::open(&spec, opening)?;
        let probed = program.module().map(Module::probed).transpose()?;
        probed.iter().try_for_each(Probed::prepare_operands)?;
        Ok(Self { program, probed, first_edge })
    }

    fn run(&self, case: &Case, world: &World) -> Result<Run> {
        let Some(probed) = &self.probed else { return self.program.run(case, world) };
        let mut trace = Trace::default();
        let run = match case.size() % OPERAND_STRIDE {
            0 => probed.run_with_operands(case, world, &mut trace)?,
            _ => probed.run(case, world, &mut trace)?,
        };
        feedback::report(&trace, self.first_edge);
        Ok(run)
    }
}

fn write_seeds(start: &Start, folder: &Path) -> Result<()> {
    let write =
        |case: &Case| store::write_file(&folder.join(Test::id_of([case])), &input::encode(case));
    start.corpus.iter().try_for_each(write)
}

/// A fault of the harness must not look like a finding, so it exits rather than aborts.
fn give_up<T>(error: Error) -> T {
    eprintln!("error: {error}");
    std::process::exit(2)
}
