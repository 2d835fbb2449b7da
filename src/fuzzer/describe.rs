//! Writes a group of reproducers up as a finding.

use std::collections::BTreeSet;

use mirrorfuzz_engine::origin::{self, Origin};
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_suite::compare::Diff;
use mirrorfuzz_suite::text::{one_line, percent, shell};
use mirrorfuzz_suite::{Circumstance, Step, Test};

use super::features::features;
use super::groups::Group;
use super::localize::{Element, FIRST_EDGE, element_of};
use super::reproduce::Reproducer;
use super::triage::Triage;
use super::{Example, Finding, Kind, Sides, Status};
use crate::{Outcome, Program};

/// A finding names at most this many functions of each program, and none whose best edge scores
/// below this share of the top one.
const NEAR_TOP: f32 = 0.6;
const MAX_FUNCTIONS: usize = 3;

impl Triage<'_> {
    pub fn finding(&self, search: &Search<'_>, group: &Group) -> Finding {
        let Reproducer { case, difference, status, undefined, .. } = &group.leader;
        let (reference, kind) = (search.reference(), difference.kind());
        let replay = |spec| shell::replay(spec, &reference.world().name, case);
        let example = |Reproducer { case, difference, .. }: &Reproducer| Example {
            kind: difference.kind(),
            summary: difference.signature.to_string(),
            features: features(case, reference),
            case: case.clone(),
            size: case.size(),
            command: shell::command(&shell::word(reference.world().name.as_bytes()), case),
        };
        let elements = &group.leader.spectrum.0;
        let first_of_candidate = FIRST_EDGE + search.oracle_edges() as Element;
        let (in_oracle, in_candidate) =
            elements.split_at(elements.partition_point(|&it| it < first_of_candidate));
        let in_oracle = &in_oracle[group.leader.spectrum.features().len()..];
        Finding {
            id: Test::id_of([case]),
            status: if undefined.is_some() { Status::Undefined } else { *status },
            loses_data: difference.signature.loses_data,
            undefined: undefined.clone(),
            count: group.members().map(|member| member.count).sum::<u64>().max(1),
            example: example(&group.leader),
            replay: Sides {
                oracle: replay(reference.oracle().spec()),
                candidate: replay(self.pair.candidate.spec()),
            },
            diff: Diff::of_runs_on(
                &case.files,
                &difference.outcomes[0],
                &difference.outcomes[1],
                difference.mismatch,
            ),
            functions: Sides {
                oracle: self.functions(search, in_oracle, kind, &self.runtime.oracle),
                candidate: self.functions(search, in_candidate, kind, &self.runtime.candidate),
            },
            others: group.members().skip(1).map(example).collect(),
        }
    }

    /// The names of the functions that hold the most suspicious of these edges.
    fn functions(
        &self,
        search: &Search<'_>,
        edges: &[Element],
        kind: Kind,
        runtime: &BTreeSet<u32>,
    ) -> Vec<String> {
        let mut suspects = Vec::from_iter(edges.iter().map(|&it| self.localizer.suspect(it, kind)));
        suspects.sort_by(|left, right| right.score.total_cmp(&left.score));
        let bar = suspects.first().map_or(0.0, |top| top.score * NEAR_TOP);
        let mut listed = BTreeSet::new();
        suspects
            .iter()
            .take_while(|suspect| suspect.score > bar)
            .filter_map(|suspect| function_of(search, suspect.element))
            .filter(|(index, name)| !runtime.contains(index) && listed.insert(*name))
            .take(MAX_FUNCTIONS)
            .map(|(_, name)| name.to_owned())
            .collect()
    }
}

/// Tells `-v` what most surely goes with a finding, and why each of its other cases joined it.
pub(super) fn log_finding(search: &Search<'_>, group: &Group) {
    let (case, top) = (&group.leader.case, group.leader.cause.top);
    let features = features(case, search.reference());
    let feature = features.into_iter().find(|feature| element_of(feature) == top.element);
    let code = || function_of(search, top.element).map(|(_, name)| format!("an edge in {name}"));
    let name = one_line(feature.or_else(code).as_deref().unwrap_or("not known").as_bytes());
    let (id, score) = (Test::id_of([case]), percent(top.score.into()));
    tracing::debug!("finding {id}: the top suspect is {name}; {score} or more of its runs differ");
    group.others.iter().for_each(|(other, rule)| group.log_join(other, *rule, search.reference()));
}

/// The index and name of the function, in either program, that holds an edge.
fn function_of<'a>(search: &'a Search<'_>, element: Element) -> Option<(u32, &'a str)> {
    let edge = element.checked_sub(FIRST_EDGE)?;
    let (probed, edge) = match edge.checked_sub(search.oracle_edges() as u32) {
        Some(edge) => (search.guide()?, edge),
        None => (search.probed()?, edge),
    };
    let index = probed.function_of(edge);
    Some((index, probed.function_name(index)?))
}

/// The functions of a language's own library, which are passed through and seldom at fault. In a
/// module where no function is known as the program's own, none is known as the library's.
pub(super) fn runtime_functions(program: &Program, probed: Option<&Probes>) -> BTreeSet<u32> {
    let Some(probed) = probed else { return BTreeSet::new() };
    let origins = origin::of_program(program, probed);
    let is_told_apart = origins.values().any(|&it| it == Origin::Own);
    let runtime = origins.iter().filter(|(_, it)| is_told_apart && **it == Origin::Runtime);
    runtime.map(|(&index, _)| index).collect()
}

/// The test that a finding stands as in its campaign's suite.
pub(super) fn test_of(finding: &Finding, expected: Outcome) -> Test {
    let Example { kind, summary, features, case, .. } = &finding.example;
    let mut test = Test::new(vec![Step { case: case.clone(), expected }]);
    test.name = format!("{kind}: {summary}");
    test.labels =
        features.iter().filter(|feature| looks_like_an_option(feature)).cloned().collect();
    test.labels.extend(Circumstance::of(case).map(|it| it.name().into()));
    test.labels.insert(kind.name().into());
    test.labels.extend((finding.status == Status::Fixed).then(|| "fixed".into()));
    test
}

/// A case that probes the parser may have such arguments as `---e`, which make no useful label.
fn looks_like_an_option(feature: &str) -> bool {
    let name = feature.strip_prefix("--").or_else(|| feature.strip_prefix('-'));
    name.is_some_and(|name| name.starts_with(char::is_alphanumeric))
}
