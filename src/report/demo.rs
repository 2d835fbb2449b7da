//! The pieces of `demo`, each of which is printed as soon as it is known.

use mirrorfuzz_audit::submission::{Audit, Level};
use mirrorfuzz_suite::results::Scorecard;

use super::document::*;
use super::{Table, audit};

/// A step's title, and the command that does the same.
pub fn step(title: &str, command: &str) -> Document {
    let line = strong(Tone::Plain, title) + dim(format!(" mirrorfuzz {command}"));
    Document::new(title, [Block::Line(line)])
}

pub fn scores(cards: &[(&str, Scorecard)]) -> Document {
    let mut table = Table::new(["rewrite", "visible", "hidden", "solved"]);
    for (name, card) in cards {
        let passed =
            |group| card.groups.get(group).map(|it| format!("{} of {}", it.passed, it.total));
        let [visible, hidden] = ["visible", "hidden"].map(passed).map(Option::unwrap_or_default);
        table.row([*name, &visible, &hidden, if card.solved { "yes" } else { "no" }]);
    }
    Document::new("Scores", [Block::Table(table)])
}

pub fn audit(name: &str, audit: &Audit) -> Document {
    let title = plain(format!("{name}:")) + strong(audit::tone(audit.verdict), audit.verdict);
    let flags = audit.signals.iter().filter(|signal| signal.status == Level::Flagged);
    let flags = flags.map(|signal| paragraph(format!("{}: {}", signal.name, signal.summary)));
    Document::new(name, [item(title, flags)])
}
