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
use mirrorfuzz::fuzz::Known;
use mirrorfuzz::{Case, Error, Program, Result, Start, World};
use mirrorfuzz_engine::Reference;
use mirrorfuzz_oracle::Run;
use mirrorfuzz_oracle::wasm::{Module, Probed, Trace};
use mirrorfuzz_programs::Opening;
use mirrorfuzz_suite::compare::{Diff, Policy};
use mirrorfuzz_suite::text::shell;
use mirrorfuzz_suite::{Test, store};

use crate::input::Input;

/// Limits under which no case takes long. A difference is confirmed under the full ones.
const SEARCH_FUEL: u64 = 200_000_000;
const SEARCH_OUTPUT: u64 = 1 << 20;
const SEARCH_MS: u64 = 500;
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
    reference: Reference,
    search_world: World,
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
        let mut search_world = start.world.clone();
        (search_world.limits.fuel, search_world.limits.output, search_world.limits.time_ms) =
            (SEARCH_FUEL, SEARCH_OUTPUT, SEARCH_MS);
        let policy =
            env::var("MIRRORFUZZ_COMPARE").ok().map(|policy| policy.parse()).transpose()?;
        let policy = policy.unwrap_or_default();
        let mut reference = start.reference(&oracle.program, None, &policy)?;
        reference.learn(&start.docs)?;
        let known = path("MIRRORFUZZ_KNOWN").map(|file| Known::read(&file)).transpose()?;
        let (known, warnings) = known.unwrap_or_default();
        warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(Self { oracle, candidate, reference, search_world, policy, known })
    }

    fn test(&self, case: &Case) -> Result<Corpus> {
        if !self.reference.admits(case) {
            return Ok(Corpus::Reject);
        }
        let expected = self.oracle.run(case, &self.search_world)?;
        if self.reference.screen(&expected).is_some() {
            return Ok(Corpus::Reject);
        }
        let actual = self.candidate.run(case, &self.search_world)?;
        if self.known.compare(case, &self.policy, &expected.outcome, &actual.outcome).is_some() {
            self.confirm(case)?;
        }
        Ok(Corpus::Keep)
    }

    /// Aborts if the untouched programs differ, and the oracle's outcome passes the screens.
    fn confirm(&self, case: &Case) -> Result<()> {
        let (world, run) = (self.reference.world(), self.reference.run(case)?);
        let expected = run.outcome.clone();
        let actual = self.candidate.program.run(case, world)?.outcome;
        let Some(mismatch) = self.known.compare(case, &self.policy, &expected, &actual) else {
            return Ok(());
        };
        if self.reference.vet(&[case], &[run])?.is_some() {
            return Ok(());
        }
        let command = shell::command(&shell::word(world.name.as_bytes()), case);
        let diff = Diff::of(&expected, &actual, mismatch);
        eprintln!("\nThe programs differ in {mismatch}:\n  $ {command}\n{diff}");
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
