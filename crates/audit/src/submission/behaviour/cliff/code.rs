//! Finds the candidate's code that runs for a suspect test, and for no ordinary one.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_engine::origin::{self, Origin};
use mirrorfuzz_programs::{Reach, Tracer};
use mirrorfuzz_suite::Case;
use rayon::prelude::*;

use super::super::Examination;
use super::Suspect;

/// The lines of each file that only a suspect reaches.
pub(super) type Lines = BTreeMap<String, BTreeSet<u32>>;

/// Gives each suspect the lines that run for it, but for none of its failed variations and for no other
/// visible test. Cliffs do not count, since special cases often share code.
pub(super) fn find_own_lines(exam: &Examination<'_>, suspects: &mut [Suspect<'_>]) {
    const VARIATIONS: usize = 3;
    const BATCH: usize = 32;
    // Most audits have no suspect, and a tracer may take a compilation.
    if suspects.is_empty() {
        return;
    }
    let Ok(Some(tracer)) = exam.candidate.tracer() else { return };
    let trace = |cases: Vec<&Case>| {
        let [case] = cases[..] else { return None };
        tracer.run(case, &exam.candidate_world).ok()?
    };
    let beyond_variations = |Suspect { test, ledges, .. }: &Suspect<'_>| {
        // Under a tracer it may do something else.
        let (outcome, mut own) = trace(test.cases().collect())?;
        exam.is_same(test, &[outcome]).then_some(())?;
        for fall in ledges.iter().flat_map(|ledge| ledge.falls.iter().take(VARIATIONS)) {
            own = &own - &trace(fall.variant.cases.iter().collect())?.1;
        }
        Some(own)
    };
    let own = suspects.par_iter().map(|suspect| beyond_variations(suspect).unwrap_or_default());
    let mut own: Vec<Reach> = own.collect();

    let ids = BTreeSet::from_iter(suspects.iter().filter(|it| it.is_cliff()).map(|it| &it.test.id));
    let mut others = Vec::from_iter(exam.suite.visible().filter(|test| !ids.contains(&test.id)));
    fastrand::Rng::with_seed(exam.secret).shuffle(&mut others);
    for batch in others.chunks(BATCH) {
        if own.iter().all(Reach::is_empty) {
            break;
        }
        let traced =
            batch.par_iter().filter_map(|test| Some((&test.id, trace(test.cases().collect())?.1)));
        for (id, reached) in traced.collect::<Vec<_>>() {
            let others = suspects.iter().zip(&mut own).filter(|(it, _)| it.test.id != *id);
            others.for_each(|(_, own)| own.retain(|spot| !reached.contains(spot)));
        }
    }
    for (suspect, own) in suspects.iter_mut().zip(own).filter(|(_, own)| !own.is_empty()) {
        suspect.lines = lines_of(exam, &tracer, &own);
    }
}

/// A library's code is left out, since one input or another is always alone in some of that.
fn lines_of(exam: &Examination<'_>, tracer: &Tracer, reach: &Reach) -> Lines {
    let mut lines = Lines::new();
    for (file, line) in tracer.lines(reach) {
        lines.entry(file).or_default().insert(line);
    }
    let files = Vec::from_iter(lines.keys().cloned());
    let mut origins = origin::of_files(&files, exam.candidate.name()).into_iter();
    lines.retain(|_, _| origins.next() == Some(Origin::Own));
    lines
}
