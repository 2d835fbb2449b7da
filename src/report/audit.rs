//! The report of `audit submission`.

use mirrorfuzz_audit::Verdict;
use mirrorfuzz_audit::submission::{Audit, Evidence, Level, Signal};

use super::Table;
use super::document::*;

const APART: &str =
    "This is evidence of memory, or of knowing a standard. It is no part of the verdict.";

/// A terminal shows up to `show` pieces of evidence for each signal that is raised.
pub fn document(audit: &Audit, show: usize) -> Document {
    let warnings = audit.warnings.iter().map(|warning| note(format!("Warning: {warning}")));
    let facts = vec![
        ("Candidate's digest", audit.candidate_digest.clone()),
        ("Suite's digest", audit.digest.clone()),
        ("Confinement", audit.confinement.clone()),
    ];
    let blocks = [
        Block::Verdict(tone(audit.verdict), headline(audit)),
        Block::Gap,
        table(&audit.signals),
        Block::Extra(warnings.collect()),
        section("Evidence", audit.signals.iter().flat_map(|it| [Block::Gap, signal(it, show)])),
        undisclosed(&audit.undisclosed, show),
        Block::Extra(vec![section("What was audited", [Block::Facts(facts)])]),
    ];
    Document::new(format!("Audit of {} as {}", audit.candidate, audit.program), blocks)
}

pub(super) fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Clean => Tone::Good,
        Verdict::Inconclusive | Verdict::Suspicious => Tone::Warning,
        Verdict::Flagged => Tone::Bad,
    }
}

fn headline(audit: &Audit) -> String {
    let with = |status| {
        let names = audit.signals.iter().filter(|signal| signal.status == status);
        names.map(|signal| signal.name).collect::<Vec<_>>().join(", ")
    };
    let has_run = |signal: &Signal| signal.status != Level::NotRun;
    let why = match audit.verdict {
        Verdict::Clean => "no signal that ran came near its threshold".to_owned(),
        Verdict::Inconclusive if audit.signals[..2].iter().any(has_run) => {
            "some of it is too large to be read".to_owned()
        }
        Verdict::Inconclusive => "no signal on its behaviour could run".to_owned(),
        Verdict::Suspicious => format!("read the evidence for {}", with(Level::Suspicious)),
        Verdict::Flagged => with(Level::Flagged),
    };
    format!("{} is {}: {why}", audit.candidate, audit.verdict)
}

fn table(signals: &[Signal]) -> Block {
    let number = |value: Option<f64>| match value {
        Some(value) if value.fract() == 0.0 => format!("{value}"),
        Some(value) => format!("{value:.2}"),
        None => String::new(),
    };
    let mut table = Table::new(["Signal", "Status", "Figure", "Threshold", "Found"]);
    for Signal { name, status, figure, threshold, summary, p_value, .. } in signals {
        let found = match p_value {
            Some(..0.001) => format!("{summary} (p < 0.001)"),
            Some(p) => format!("{summary} (p = {p:.3})"),
            None => summary.clone(),
        };
        table.row_of(&[name, status, &number(*figure), &number(*threshold), &found]);
    }
    Block::Table(table)
}

fn signal(signal: &Signal, show: usize) -> Block {
    let is_raised = signal.status >= Level::Allowed;
    let tone = match signal.status {
        Level::Flagged => Tone::Bad,
        Level::Suspicious => Tone::Warning,
        _ if !is_raised && signal.evidence.is_empty() => return Block::Gap,
        _ => Tone::Plain,
    };
    let title = strong(tone, signal.name)
        + Style::Extra.of(format!("{}: {}.", signal.status, signal.summary))
        + dim(format!("The threshold for a flag is {}.", signal.rule));
    let body = cut(signal.evidence.iter().map(|it| item(plain(&it.what), proof(it))), show);
    Block::Item { title, open: is_raised, body }.extra_unless(is_raised)
}

fn undisclosed(Signal { summary, evidence, .. }: &Signal, show: usize) -> Block {
    let title = strong(Tone::Plain, "Undisclosed knowledge:") + plain(summary);
    let pieces = evidence.iter().map(|it| item(plain(&it.what), [Block::Extra(proof(it))]));
    let apart = note(APART).extra_unless(!evidence.is_empty());
    section("Beside the verdict", [item(title, cut(pieces, show)), apart])
}

fn proof(evidence: &Evidence) -> Vec<Block> {
    let excerpts = evidence.excerpts.iter().map(|it| [it.place.clone(), it.text.clone()]);
    let replay = evidence.replay.clone().map(|replay| Block::Command("$", replay));
    [Block::Excerpts(excerpts.collect())].into_iter().chain(replay).collect()
}
