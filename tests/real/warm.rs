//! Real programs run alike from an image and cold. `ENTRIES` and `CASES` say which, and on how many cases.

use mirrorfuzz::{Case, Start, Watch};
use mirrorfuzz_engine::search::{Feedback, Review, Search, Tried};
use mirrorfuzz_oracle::wasm::{self, Module, Runtime, Setup};
use mirrorfuzz_programs::cache_dir;
use rayon::prelude::*;

use crate::catalogue::open;

struct EveryCase;

impl Feedback for EveryCase {
    type Report = Case;

    fn examine(&self, tried: &Tried, _: &mut fastrand::Rng) -> mirrorfuzz::Result<Review<Case>> {
        Ok(Review { classes: Vec::new(), is_dead_end: false, report: Some(tried.case.clone()) })
    }
}

#[test]
#[ignore = "needs `mirrorfuzz build hexyl jq gron`"]
fn a_searchs_cases_have_the_same_outcome_and_fuel_warm_as_cold() {
    let entries = std::env::var("ENTRIES").unwrap_or("hexyl jq gron".into());
    let count = std::env::var("CASES").map_or(1500, |count| count.parse().unwrap());
    let mut options = wasm::Options::default();
    options.start = wasm::Start::Cold;
    let runtime =
        Runtime::with_options(cache_dir().map(|it| it.join("compiled")), options).unwrap();
    for name in entries.split(' ') {
        let program = open(name);
        let mut start = Start::new(&program).unwrap();
        start.add_own(&program).unwrap();
        (start.seed, start.runs) = (1, Some(count as u64 * 10));
        let mut reference = start.reference(&program, None, &Default::default()).unwrap();
        let mut search = Search::new(&mut reference, None, &start, &Watch::default()).unwrap();
        let mut cases = Vec::new();
        while cases.len() < count {
            cases.extend(search.round(&EveryCase, Default::default()).unwrap().unwrap());
        }
        fastrand::Rng::with_seed(1).shuffle(&mut cases);

        let warm = program.module().unwrap();
        let cold = Module::new(&runtime, warm.bytes().into(), Setup::default()).unwrap();
        let is_warm = |case: &&Case| {
            let run = warm.run(case, &start.world).unwrap();
            assert_eq!(run, cold.run(case, &start.world).unwrap(), "{name}: {case:?}");
            assert_eq!(warm.image_fuel(case, &start.world).unwrap(), run.usage.spared_fuel);
            run.usage.spared_fuel > 0
        };
        let warm_runs = cases.par_iter().filter(is_warm).count();
        println!("{name}: {} cases, of which {warm_runs} started warm", cases.len());
        let has_initializer = bstr::ByteSlice::contains_str(warm.bytes(), "mirrorfuzz_warm");
        assert!(has_initializer || !["hexyl", "jq", "gron"].contains(&name), "{name}");
        assert_eq!(warm_runs * 2 > cases.len(), has_initializer, "{name}");
    }
}
