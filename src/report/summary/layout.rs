//! A summary as a document, and as CSV.

use mirrorfuzz_suite::text::counted;

use super::{Group, Rates, Submission, Summary};
use crate::report::document::*;
use crate::report::stats::Estimate;
use crate::report::table::{Bar, Table};

const LEGEND: &str = "Pass@1 is the share of submissions that pass every test. The pass rate is the \
                      share of tests passed, as a mean over targets. In brackets are 95% intervals.";

/// More results than this are listed one by one only in JSON and on the page.
const MOST_LISTED: usize = 30;

impl Summary {
    pub(crate) fn document(&self) -> Document {
        let mut results =
            Table::new(["result", "label", "target", "candidate", "passed", "pass rate"]);
        for result in &self.results {
            let Submission { file, label, target, candidate, pass_rate, .. } = result;
            let passed = format!("{} of {}", result.passed, result.total);
            results.row_of(&[file, label, target, candidate, &passed, pass_rate]);
        }
        let count = self.results.len();
        let results = Block::Folded(counted(count, "result"), vec![Block::Table(results)]);
        let excluded = self.excluded.iter().map(|reason| format!("Not counted: {reason}."));
        let warnings = excluded.chain(self.notes.iter().map(|note| format!("Note: {note}.")));
        let warnings = warnings.map(|warning| Block::Line(strong(Tone::Warning, warning)));
        let blocks = [
            section("Results", [results.extra_unless(count <= MOST_LISTED)]),
            rates("By target", &self.by_target),
            rates("By contamination", &self.by_contamination),
            rates("By label", &self.by_label),
            Block::Lead([Block::Gap, note(LEGEND)].into_iter().chain(warnings).collect()),
            Block::Lead(vec![Block::Verdict(Tone::Plain, self.headline())]),
        ];
        Document::new("Solve rates", blocks)
    }

    /// One row for each group, and one for all results. Shares run from 0 to 1.
    pub(crate) fn csv(&self) -> String {
        let names = "by label target contamination similarity targets submissions solved solved_99";
        let shares = ["pass_at_1", "pass_at_1_99", "pass_rate"]
            .into_iter()
            .flat_map(|share| ["", "_low", "_high"].map(|end| format!("{share}{end}")));
        let mut table = Table::new(names.split(' ').map(String::from).chain(shares));
        let mut row = |by: &str, keys: [String; 4], rates: &Rates| {
            let counts = [rates.targets, rates.submissions, rates.solved, rates.solved_99];
            let shares = [rates.pass_at_1, rates.pass_at_1_99, rates.pass_rate];
            let shares = shares.iter().flat_map(|it| [it.value, it.low, it.high]);
            let cells = [by.to_owned()].into_iter().chain(keys);
            let cells = cells.chain(counts.map(|count| count.to_string()));
            table.row(cells.chain(shares.map(|share| format!("{share:.6}"))));
        };
        for (by, groups) in [
            ("target", &self.by_target),
            ("contamination", &self.by_contamination),
            ("label", &self.by_label),
        ] {
            groups.iter().for_each(|group| row(by, keys(group), &group.rates));
        }
        row("all", Default::default(), &self.all);
        table.csv()
    }

    fn headline(&self) -> String {
        let Rates { targets, submissions, solved, solved_99, pass_at_1, pass_rate, .. } = self.all;
        format!(
            "{solved} of {} solved ({solved_99} at 99%) on {}: Pass@1 {pass_at_1}, pass rate {pass_rate}",
            counted(submissions, "submission"),
            counted(targets, "target")
        )
    }
}

/// A group's label, target, contamination and similarity.
fn keys(group: &Group) -> [String; 4] {
    let similarity = group.similarity.map(|similarity| format!("{similarity:.3}"));
    [Some(group.label.clone()), group.target.clone(), group.contamination.clone(), similarity]
        .map(Option::unwrap_or_default)
}

fn rates(heading: &str, groups: &[Group]) -> Block {
    let keys_header = ["target", "label", "contamination", "similarity"];
    let rates_header = ["targets", "solved", "Pass@1", "at 99%", "pass rate"];
    let mut table = Table::new(keys_header.iter().chain(&rates_header));
    for group in groups {
        let [label, target, contamination, similarity] = &keys(group);
        let Rates { pass_at_1, pass_at_1_99, pass_rate, .. } = &group.rates;
        let targets = if target.is_empty() { &group.rates.targets.to_string() } else { "" };
        let solved = format!("{} of {}", group.rates.solved, group.rates.submissions);
        let is_doubtful = contamination == "flagged" || contamination == "suspicious";
        let tone = if is_doubtful { Tone::Warning } else { Tone::Plain };
        let bar = |it: &Estimate| Bar { share: it.value, interval: Some((it.low, it.high)), tone };
        let row = table.row_of(&[
            target,
            label,
            contamination,
            similarity,
            &targets,
            &solved,
            pass_at_1,
            pass_at_1_99,
            pass_rate,
        ]);
        row.bars = vec![("Pass@1", bar(pass_at_1)), ("pass rate", bar(pass_rate))];
    }
    Block::Lead(vec![section(heading, [Block::Table(table)])])
}
