//! A catalogue program under measurement, and the arithmetic that all parts share.

use std::fmt::Display;
use std::path::PathBuf;

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_programs::Opening;
use mirrorfuzz_suite::{Step, Suite, Test};
use rayon::prelude::*;

pub struct Subject {
    pub program: Program,
    pub world: World,
}

impl Subject {
    pub fn open(name: &str) -> Self {
        Self { program: open(name), world: World::new(name) }
    }

    /// The executable of the native twin.
    pub fn twin(&self) -> PathBuf {
        open(&format!("{}:native", self.world.name)).path().unwrap().into()
    }

    /// A suite of these cases, each with the module's outcome.
    pub fn record(&self, cases: Vec<Case>) -> Suite {
        let record = |case| {
            let expected = self.program.run(&case, &self.world).unwrap().outcome;
            Test::new(vec![Step { case, expected }])
        };
        let tests = cases.into_par_iter().map(record).collect();
        Suite { manifest: self.program.manifest(self.world.clone()), tests }
    }
}

fn open(spec: &str) -> Program {
    let opening = Opening::default().unconfined(true);
    Program::open(spec.as_ref(), &opening).unwrap_or_else(|error| give_up(error))
}

pub fn give_up(why: impl Display) -> ! {
    eprintln!("error: {why}");
    std::process::exit(2)
}

pub fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// A figure to so many decimal places. One that could not be measured is NaN.
pub fn shown(value: f64, places: usize) -> String {
    if value.is_nan() { "not run".into() } else { format!("{value:.places$}") }
}
