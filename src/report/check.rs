//! The report of `check`.

use std::cmp::Reverse;

use mirrorfuzz_suite::text::{counted, percent};

use super::Table;
use super::document::*;
use super::width::name_end;
use crate::check::{Basis, Coverage, Mutants, Report, Share, Survival};

const UNMEASURED: &str = "The suite is publishable as far as can be told. The oracle has no probes, so \
                          it is not known how much of its code is tested.";

/// How many rows of a list, and how many stretches of a file, are shown unless all are asked for.
const ROWS: usize = 10;
const STRETCHES: usize = 4;

/// The lists, then the figures, then the verdict. Unless `all` is set, long lists are cut short.
pub fn document(report: &Report, all: bool) -> Document {
    let mut lists = Vec::new();
    if let Some(coverage) = &report.coverage {
        lists.push(("Files, by lines not reached", files(coverage, all)));
        lists.push(("Functions, by edges not reached", functions(coverage, all)));
    }
    let mut failures = Table::new(["test", "differs in"]);
    report.oracle_failures.iter().for_each(|it| failures.row([&it.id, &it.differs.join(", ")]));
    let mut unfair = Table::new(["test", "why"]);
    report.unfair.iter().for_each(|it| unfair.row([&it.id, &it.to_string()]));
    let mut dummies = Table::new(["dummy", "of hidden", "of all", ""]);
    for dummy in &report.dummies {
        dummies.row_of(&[&dummy.name, &ratio(dummy.hidden), &ratio(dummy.all), &dummy.behaviour]);
    }
    lists.extend([
        ("Defects that survive", survivors(&report.mutants)),
        ("Omissions that no hidden test catches", omissions(report)),
        ("Features with no hidden test of their effect", untested(report)),
        ("Tests that the oracle fails", failures),
        ("Unfair hidden tests", unfair),
        ("Tests that dummies pass", dummies),
    ]);

    let mut blocks = Vec::new();
    for (title, mut table) in lists.into_iter().filter(|(_, table)| !table.rows.is_empty()) {
        table.shown = if all { usize::MAX } else { ROWS };
        let more = table.rows.len().saturating_sub(table.shown);
        blocks.extend([Block::Gap, Block::Line(strong(Tone::Plain, title)), Block::Table(table)]);
        if more > 0 {
            blocks.push(Block::Brief(vec![note(format!("and {more} more, which --all lists"))]));
        }
    }
    let problems = report.problems.iter().map(|it| strong(Tone::Bad, "Problem:") + plain(it));
    let verdict: Vec<Block> = match report.problems.is_empty() {
        true => vec![Block::Verdict(Tone::Good, "No problem found.".into())],
        false => problems.map(Block::Line).collect(),
    };
    let verdict = verdict.into_iter().chain(fitness(report)).collect();
    let figures = vec![Block::Gap, Block::Facts(facts(report)), Block::Gap];
    blocks.extend([Block::Lead(figures), Block::Lead(verdict)]);
    Document::new("The strength and fairness of a suite", blocks)
}

/// Whether the suite is fit to publish, and what keeps it from that beside its problems.
pub(super) fn fitness(report: &Report) -> Vec<Block> {
    let shortfalls = report
        .shortfalls
        .iter()
        .map(|it| Block::Line(strong(Tone::Warning, "Too weak:") + plain(it)));
    let verdict = match report.publishable {
        true if report.coverage.is_none() => Block::Verdict(Tone::Warning, UNMEASURED.into()),
        true => Block::Verdict(Tone::Good, "The suite is publishable.".into()),
        false => Block::Verdict(Tone::Warning, "The suite is not publishable.".into()),
    };
    shortfalls.chain([verdict]).collect()
}

/// The figures that decide that.
pub(super) fn strength(report: &Report) -> Vec<(&'static str, String)> {
    let (Report { sizes, omissions, .. }, mut facts) = (report, Vec::new());
    if !report.features.is_empty() {
        facts.push((
            "features",
            format!("{} have a hidden test of their effect", figure(report.features_tested())),
        ));
    }
    if omissions.total > 0 {
        let [hidden, any] = [omissions.caught_hidden, omissions.caught]
            .map(|count| Share { count, total: omissions.total });
        facts.push((
            "omissions",
            format!("{} caught by hidden tests, {} by any", figure(hidden), ratio(any)),
        ));
    }
    if sizes.reads_input && sizes.over_1_kib.total > 0 {
        let (large, median, largest) = (ratio(sizes.over_1_kib), sizes.median, sizes.largest);
        facts.push((
            "input",
            format!(
                "{large} of hidden tests have over 1 KiB; median {median} bytes, largest {largest}"
            ),
        ));
    }
    facts
}

fn untested(report: &Report) -> Table {
    let mut table = Table::new(["feature", ""]);
    for feature in report.features.iter().filter(|feature| feature.hidden == 0) {
        table.row([
            feature.name.as_str(),
            if feature.visible > 0 { "only visible" } else { "untested" },
        ]);
    }
    table
}

fn omissions(report: &Report) -> Table {
    let mut table = Table::new(["place", "function", "omission", ""]);
    for it in &report.omissions.survivors {
        let place = it.file.as_ref().zip(it.line).map(|(file, line)| format!("{file}:{line}"));
        let function = it.function.as_deref().map(name_end).unwrap_or_default();
        let caught = if it.caught_visible { "only visible" } else { "untested" };
        table.row_of(&[&place.unwrap_or_default(), &function, &it.omission, &caught]);
    }
    table
}

fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let Report { visible, hidden, mutants, .. } = report;
    let total = visible + hidden;
    let (exit_zero, readable) = (ratio(report.exit_zero), ratio(report.readable));
    let kinds = format!("{exit_zero} exit 0, {readable} are readable text");
    let mut facts = vec![
        ("tests", format!("{visible} visible and {hidden} hidden; {kinds}")),
        ("oracle", format!("passes {} of {total}", total - report.oracle_failures.len())),
        ("unfair", format!("{} of {}", report.unfair_tests(), counted(*hidden, "hidden test"))),
    ];
    if let Some(Coverage { lines, functions, edges, hidden_lines, hidden_edges, basis, .. }) =
        &report.coverage
    {
        let both =
            |all, hidden| format!("{}; {} by hidden tests alone", figure(all), ratio(hidden));
        facts.extend(lines.zip(*hidden_lines).map(|(all, hidden)| ("lines", both(all, hidden))));
        facts.extend([("functions", figure(*functions)), ("edges", both(*edges, *hidden_edges))]);
        let counted = match basis {
            Basis::Paths => "the program's own code, told by its source paths",
            Basis::Names => {
                "the program's own code, told by its functions' names; lines need DWARF"
            }
            Basis::Nothing => "libraries too, since neither paths nor names tell them apart",
        };
        facts.push(("counting", counted.into()));
    }
    if mutants.total > 0 {
        let caught = figure(Share { count: mutants.caught, total: mutants.total });
        let mut text = format!("{caught} caught, with --seed {}", mutants.seed);
        for survival in [Survival::Unreached, Survival::Unnoticed, Survival::Undecided] {
            let count = mutants.survivors.iter().filter(|it| it.survival == survival).count();
            if count > 0 {
                text += &format!("; {count} {}", word_for(survival));
            }
        }
        facts.push(("defects", text));
    }
    facts.extend(strength(report));
    facts
}

fn files(coverage: &Coverage, all: bool) -> Table {
    let mut files: Vec<_> = coverage.files.iter().collect();
    files.sort_by_key(|file| Reverse(missed(file.lines)));
    let mut table = Table::new(["file", "lines", "", "not reached"]);
    for file in files {
        let mut stretches = file.unreached.clone();
        if !all {
            stretches.sort_by_key(|[first, last]| Reverse(last - first));
            stretches.truncate(STRETCHES);
            stretches.sort_unstable();
        }
        let word = |[first, last]: &[u32; 2]| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        };
        let mut words: Vec<String> = stretches.iter().map(word).collect();
        words.extend((stretches.len() < file.unreached.len()).then(|| "...".into()));
        let unreached =
            if words.is_empty() { String::new() } else { format!("at {}", words.join(", ")) };
        table.row([&file.path, &fraction(file.lines), &ratio(file.lines), &unreached]);
    }
    table
}

fn functions(coverage: &Coverage, all: bool) -> Table {
    let mut functions: Vec<_> = coverage.by_function.iter().collect();
    functions.retain(|function| all || missed(function.edges) > 0);
    functions.sort_by_key(|function| Reverse(missed(function.edges)));
    let mut table = Table::new(["function", "edges", "", "place"]);
    for it in functions {
        let place = it.place.clone().unwrap_or_default();
        table.row([name_end(&it.name), fraction(it.edges), ratio(it.edges), place]);
    }
    table
}

/// Those that tests reach come first, since coverage already tells of the others.
fn survivors(mutants: &Mutants) -> Table {
    let mut survivors: Vec<_> = mutants.survivors.iter().collect();
    survivors.sort_by_key(|survivor| survivor.survival == Survival::Unreached);
    let mut table = Table::new(["place", "function", "defect", ""]);
    for it in survivors {
        let place = match (&it.file, it.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            _ => format!("offset {:#x}", it.offset),
        };
        table.row_of(&[&place, &name_end(&it.function), &it.defect, &word_for(it.survival)]);
    }
    table
}

fn word_for(survival: Survival) -> &'static str {
    match survival {
        Survival::Unreached => "not reached",
        Survival::Unnoticed => "not noticed",
        Survival::Undecided => "undecided",
    }
}

fn missed(share: Share) -> usize {
    share.total - share.count
}

fn ratio(share: Share) -> String {
    if share.total == 0 { String::new() } else { percent(share.ratio()) }
}

fn fraction(share: Share) -> String {
    format!("{} of {}", share.count, share.total)
}

fn figure(share: Share) -> String {
    format!("{} ({})", ratio(share), fraction(share))
}
