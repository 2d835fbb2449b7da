//! The reports of `suite list`, `show` and `diff`.
//!
//! Saved output is known for a secret by the way in which [`list`] and [`tests`] mark a hidden test.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::text::{circumstances, counted, one_line, printable, shell};
use mirrorfuzz_suite::{Case, Outcome, Suite, SuiteDiff, Test, Tier};
use serde::Serialize;

use super::Table;
use super::document::*;
use super::width::clipped;

/// More lines of one kind than this are summed up.
pub const MOST_LISTED: usize = 20;

/// A suite's size and digest, with which most `suite` commands end.
#[derive(Serialize)]
pub struct Standing {
    digest: String,
    visible: usize,
    hidden: usize,
}

#[derive(Default, Serialize)]
pub struct LabelCount {
    pub hidden: usize,
    pub visible: usize,
}

impl Standing {
    pub fn of(suite: &Suite) -> Self {
        let (visible, hidden) = (suite.visible().count(), suite.hidden().count());
        Self { digest: suite.digest(), visible, hidden }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { digest, visible, hidden } = self;
        write!(f, "{visible} visible and {hidden} hidden tests, digest {digest}")
    }
}

pub fn list(tests: &[&Test], standing: &Standing) -> Document {
    let mut table = Table::new(["id", "set", "tier", "name or arguments", "labels"]);
    for test @ Test { id, name, labels, tier, .. } in tests.iter().copied() {
        let args = test.cases().flat_map(|case| &case.args).map(|arg| shell::word(arg));
        let shown = if name.is_empty() { &Vec::from_iter(args).join(" ") } else { name };
        let unusual_tier = if *tier == Tier::Hard { "" } else { &tier.to_string() };
        let labels = Vec::from_iter(labels.iter().map(String::as_str)).join(" ");
        table.row([id, set(test), unusual_tier, &clipped(shown, 60), &labels]);
    }
    Document::new("Tests", [Block::Table(table), note(standing)])
}

pub fn labels(counts: &BTreeMap<&str, LabelCount>, standing: &Standing) -> Document {
    let mut table = Table::new(["label", "visible", "hidden"]);
    for (label, LabelCount { visible, hidden }) in counts {
        table.row_of(&[label, visible, hidden]);
    }
    Document::new("Labels", [Block::Table(table), note(standing)])
}

pub fn settings(suite: &Suite) -> Document {
    let mut settings = suite.manifest.settings();
    settings.retain(|(_, value)| !value.is_empty());
    Document::new("Settings", [Block::Facts(settings), paragraph(Standing::of(suite))])
}

/// Each test as commands with their expected outcomes.
pub fn tests<'a>(suite: &Suite, tests: impl IntoIterator<Item = &'a Test>) -> Document {
    let (name, public_ids) = (&suite.manifest.world.name, suite.public_ids());
    let program = if name.is_empty() { "PROGRAM".into() } else { shell::word(name.as_bytes()) };
    let mut blocks = Vec::new();
    for test in tests {
        let mut facts = vec![set(test).to_owned(), test.tier.to_string()];
        facts.extend(test.labels.iter().cloned());
        facts.extend(test.duals.iter().map(|dual| format!("dual {dual}")));
        let public_id = public_ids.of(test);
        facts.extend((public_id != test.id).then(|| format!("{public_id} in results")));
        let title = strong(Tone::Plain, format!("{} {}", test.id, test.name).trim_end());
        let steps = test.starts().zip(&test.steps).flat_map(|(start, step)| {
            let command = Block::Command("$", shell::command(&program, &step.case));
            std::iter::once(command).chain(outcome(&start, &step.expected))
        });
        blocks.extend([Block::Gap, item(title + dim(format!("({})", facts.join(", "))), steps)]);
    }
    Document::new("Tests", blocks)
}

fn set(test: &Test) -> &'static str {
    if test.hidden { "hidden" } else { "visible" }
}

fn outcome(start: &Case, outcome: &Outcome) -> Vec<Block> {
    let part = |title: String, bytes: &[u8]| {
        let is_open = bytes.last().is_some_and(|&last| last != b'\n');
        let body = std::iter::once(Block::Code(printable(bytes)));
        item(strong(Tone::Plain, title), body.chain(is_open.then(|| note("‹no newline›"))))
    };
    let streams = [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)].into_iter();
    let streams = streams.filter(|(_, it)| !it.is_empty()).map(|(name, it)| part(name.into(), it));
    let changes = outcome.changes.iter().map(|(path, change)| match change {
        Some(Entry::File(contents)) => part(format!("file {path}"), contents),
        Some(Entry::Dir) => part(format!("folder {path}"), b""),
        Some(Entry::Link(to)) => part(format!("link {path} to {}", one_line(to)), b""),
        None => part(format!("deleted {path}"), b""),
    });
    let facts = changed_attributes(start, outcome).into_iter().chain([outcome.end.to_string()]);
    streams.chain(changes).chain(facts.map(|fact| part(fact, b""))).collect()
}

/// A line for each mode and hard link that a run of `start` changed.
fn changed_attributes(start: &Case, outcome: &Outcome) -> Vec<String> {
    let Some(new) = &outcome.attributes else { return Vec::new() };
    let mut left = start.clone();
    left.apply(outcome);
    let old = start.attributes.of(&left.files);
    let modes = BTreeSet::from_iter(old.modes.keys().chain(new.modes.keys()));
    let modes = modes.into_iter().filter(|path| old.modes.get(path) != new.modes.get(path));
    let modes = modes.map(|path| {
        let mode = new.mode(path, left.files.get(path).unwrap_or(&Entry::Dir));
        format!("mode {} of {path}", circumstances::mode(mode))
    });
    let made = new.hard_links.iter().filter(|(name, to)| old.hard_links.get(name) != Some(to));
    let made = made.map(|(name, first)| format!("hard link {name} to {first}"));
    let parted = old.hard_links.iter().filter(|(name, _)| !new.hard_links.contains_key(name));
    let parted = parted.map(|(name, first)| format!("{name} is no longer a hard link to {first}"));
    modes.chain(made).chain(parted).collect()
}

/// What changed from one suite to another. `-` marks the old and `+` the new.
pub fn diff(diff: &SuiteDiff) -> Document {
    let mut blocks = Vec::from_iter(diff.settings.iter().map(|(name, [old, new])| {
        item(strong(Tone::Plain, name), [format!("  - {old}"), format!("  + {new}")].map(paragraph))
    }));
    blocks.extend(
        diff.removed.iter().map(|id| Block::Line(strong(Tone::Bad, "removed") + plain(id))),
    );
    blocks.extend(diff.added.iter().map(|id| Block::Line(strong(Tone::Good, "added") + plain(id))));
    for (index, test) in diff.changed.iter().enumerate() {
        let parts = plain(format!("{}: {}", test.id, test.changed.join(", ")));
        let diff = Block::Diff(test.diff.clone(), ["old", "new"].map(String::from));
        let diff = diff.extra_unless(index < MOST_LISTED);
        blocks.push(item(strong(Tone::Warning, "changed") + parts, [diff]));
    }
    let [added, removed, changed] = [diff.added.len(), diff.removed.len(), diff.changed.len()];
    let counts = format!("{} added, {removed} removed, {changed} changed", counted(added, "test"));
    blocks.push(Block::Lead(vec![paragraph(counts)]));
    Document::new("Changes to a suite", blocks)
}
