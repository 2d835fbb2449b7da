//! The report of `mint`.

use std::path::Path;

use mirrorfuzz_suite::docs;

use super::check::{fitness, strength};
use super::document::*;
use crate::check::Report;
use crate::mint::Minted;

/// Saved output is known for a secret by its last two lines, which hold the seed.
pub fn document(
    (minted, checked): (&Minted, Option<&Report>),
    folder: &Path,
    docs: &docs::Summary,
    replay: &str,
) -> Document {
    let Minted { suite, edges, defects_tried, defect_tests, .. } = minted;
    let minting = suite.manifest.minting.clone().unwrap_or_default();
    let (total, hidden) = (suite.tests.len(), suite.hidden().count());
    let headline = format!(
        "Wrote {total} tests to {}: {} visible and {hidden} hidden; {}% exit 0.",
        folder.display(),
        total - hidden,
        suite.tests.iter().filter(|test| test.expects_success()).count() * 100 / total
    );
    let mut facts = vec![("search", search(minting.runs, *edges))];
    if *defects_tried > 0 {
        let defects = format!("{defects_tried} planted, {defect_tests} tests added for survivors");
        facts.push(("defects", defects));
    }
    facts.extend(checked.into_iter().flat_map(strength));
    let screens = minting.screens.iter().map(|(name, count)| format!("{name} {count}"));
    facts.push(("set aside", Vec::from_iter(screens).join(", ")));
    facts.extend([("documents", docs.to_string()), ("digest", suite.digest())]);
    let again = plain("To mint it again (whoever has the seed has the hidden tests):");
    let again = item(again, [Block::Command("", replay.into())]);
    let problems = checked
        .iter()
        .flat_map(|it| &it.problems)
        .map(|it| Block::Line(strong(Tone::Bad, "Problem:") + plain(it)));
    let verdict = problems.chain(checked.into_iter().flat_map(fitness));
    Document::new(
        "A minted suite",
        [item(plain(headline), [Block::Facts(facts)])].into_iter().chain(verdict).chain([again]),
    )
}

/// How far a search went. Without probes it sees no edges.
pub(super) fn search(runs: u64, edges: usize) -> String {
    match edges {
        0 => format!("{runs} runs"),
        _ => format!("{runs} runs, which reached {edges} edges"),
    }
}
