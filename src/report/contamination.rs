//! The report of `audit target` and `audit corpus`. It quotes the target's source, but no hidden test
//! and no canary.

use mirrorfuzz_audit::Verdict;
use mirrorfuzz_audit::corpus::{Found, Scan};
use mirrorfuzz_audit::target::{Comparison, Contamination, Estimate, Probe, Sample, Screening};
use mirrorfuzz_suite::text::{counted, percent};

use super::audit::tone;
use super::document::*;
use super::table::{Bar, Table};

/// How many functions, files or tests a terminal names.
const LISTED: usize = 5;
/// How many answers of each probe a page quotes, and the longest list of places that it unfolds.
const QUOTED: usize = 10;

pub fn document(report: &Contamination) -> Document {
    let mut blocks = Vec::new();
    if let Some(screening) = &report.screening {
        blocks.extend(screening.probes.iter().map(|it| probe(it, &screening.model)));
        let notes = screening.notes.iter().map(|note| paragraph(format!("note: {note}")));
        blocks.extend([Block::Gap, note(costs(screening)), Block::Lead(notes.collect())]);
    }
    if let Some(scan) = &report.corpus {
        let title = headline("corpus", scan.verdict, &scan.reason);
        blocks.push(section("The corpus", [item(title, findings(scan))]));
    }
    let Contamination { target, verdict, .. } = report;
    let verdict = Block::Verdict(tone(*verdict), format!("{target}: {verdict}"));
    blocks.extend([Block::Gap, Block::Lead(vec![verdict, figures(report)])]);
    Document::new(format!("Has {target} leaked?"), blocks)
}

fn headline(subject: &str, verdict: Verdict, reason: &str) -> Text {
    strong(Tone::Plain, format!("{subject}:"))
        + strong(tone(verdict), verdict)
        + plain(format!("({reason})"))
}

fn figures(report: &Contamination) -> Block {
    let probes = report.screening.iter().flat_map(|screening| &screening.probes);
    let mut figures = Vec::from_iter(probes.filter_map(|it| {
        let meaning = format!("in {}; the threshold is {:.3}", it.probe.name(), it.threshold?);
        Some((format!("{:.3}", it.target.similarity?.mean), meaning))
    }));
    if let Some(Scan { source, hidden_tests, .. }) = &report.corpus {
        let found = |share, what| (percent(share), format!("of the {what} found"));
        figures.extend(source.as_ref().map(|it| found(it.share, "source")));
        figures.extend(hidden_tests.as_ref().and_then(|it| Some(found(it.share?, "hidden tests"))));
    }
    Block::Figures(figures)
}

fn probe(comparison: &Comparison, model: &str) -> Block {
    let Comparison { probe, verdict, reason, target, .. } = comparison;
    let heading = match probe {
        Probe::Recall => "Writing a function from its name",
        Probe::Continuation => "Continuing a function from its first lines",
    };
    let answers = target.answers.iter().zip(target.scores()).take(QUOTED).enumerate();
    let answers = answers.map(|(rank, (it, score))| {
        let title = plain(format!("{score:.3}  {}  {}:{}", it.function, it.file, it.line));
        let sides =
            vec![[target.name.clone(), it.original.clone()], [model.into(), it.written.clone()]];
        Block::Item {
            title,
            open: rank == 0,
            body: vec![Block::Extra(vec![Block::Excerpts(sides)])],
        }
    });
    let mut body = vec![similarities(comparison)];
    if target.scored > 0 {
        let closest = item(plain("closest:"), cut(answers, LISTED));
        body.push(closest.extra_unless(*verdict >= Verdict::Suspicious));
    }
    section(heading, [item(headline(probe.name(), *verdict, reason), body)])
}

/// A probe's figures for each program.
fn similarities(comparison: &Comparison) -> Block {
    let mut table = Table::new(["program", "similarity", "95% interval", "scored", "verbatim"]);
    let mut row = |name: &str, estimate: Option<Estimate>, sample: Option<&Sample>, tone| {
        let (mean, interval) = estimate
            .map(|it| (format!("{:.3}", it.mean), format!("{:.3}-{:.3}", it.low, it.high)))
            .unwrap_or_default();
        let (scored, verbatim) = sample
            .map(|it| (format!("{} of {}", it.scored, it.answers.len()), it.verbatim.to_string()))
            .unwrap_or_default();
        let bar =
            estimate.map(|it| Bar { share: it.mean, interval: Some((it.low, it.high)), tone });
        let row = table.row_of(&[&name, &mean, &interval, &scored, &verbatim]);
        row.bars.extend(bar.map(|bar| ("similarity", bar)));
    };
    let Comparison { target, verdict, threshold, .. } = comparison;
    row(&format!("{} (target)", target.name), target.similarity, Some(target), tone(*verdict));
    for baseline in &comparison.baselines {
        row(&baseline.name, baseline.similarity, Some(baseline), Tone::Plain);
    }
    row("all baselines", comparison.baseline, None, Tone::Plain);
    table.row(["threshold", &threshold.map(|it| format!("{it:.3}")).unwrap_or_default()]);
    Block::Table(table)
}

fn costs(Screening { model, endpoint, requests, .. }: &Screening) -> String {
    format!(
        "{model} at {endpoint}: {} from the cache, {} sent, {} tokens in and {} out",
        counted(requests.cached, "answer"),
        counted(requests.sent, "request"),
        requests.input_tokens,
        requests.output_tokens
    )
}

/// Each figure of a scan, with the places that bear it out.
fn findings(scan: &Scan) -> Vec<Block> {
    let places = |items: &[Found]| -> Vec<_> {
        let place = |it: &Found| {
            Some(format!("{} of {}, at {}", percent(it.share()), it.name, it.place.as_ref()?))
        };
        items.iter().filter_map(place).collect()
    };
    let (megabytes, files) = (scan.bytes as f64 / 1e6, counted(scan.files, "file"));
    let mut findings = vec![paragraph(format!("read: {megabytes:.1} MB in {files}"))];
    if let Some(source) = &scan.source {
        let figure = format!("source: {} of {} bytes of code", percent(source.share), source.size);
        findings.push(finding(figure, places(&source.files)));
    }
    if let Some(tests) = &scan.hidden_tests {
        let mut figure = format!("hidden tests: {} of {}", tests.found, tests.sought);
        if let others @ 1.. = tests.total - tests.sought {
            figure += &format!(", leaving out {others} with too little text of their own");
        }
        findings.push(finding(figure, places(&tests.tests)));
    }
    for canary in &scan.canaries {
        let figure = format!("{}: {}", canary.name, if canary.found { "found" } else { "absent" });
        findings.push(finding(figure, canary.places.iter().map(ToString::to_string).collect()));
    }
    if scan.unread_files > 0 {
        let causes = scan.unread.iter().map(|it| format!("{}: {}", it.file, it.cause));
        let figure = format!("not read to the end: {}", counted(scan.unread_files, "file"));
        findings.push(finding(figure, causes.collect()));
    }
    findings
}

fn finding(figure: String, places: Vec<String>) -> Block {
    let mut body = cut(places.iter().map(paragraph), LISTED);
    if places.len() > LISTED {
        body.push(Block::Brief(vec![note("and more, under --json or --html")]));
    }
    Block::Item { title: plain(figure), open: places.len() <= QUOTED, body }
}
