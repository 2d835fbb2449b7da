//! Renders a report for the terminal.

use std::cmp::Reverse;

use super::{
    Basis, Coverage, FileCoverage, FunctionCoverage, Mutants, Report, Share, Survival, Survivor,
};
use crate::report::terminal::{dim, strong};
use crate::report::{Table, Tone, counted, percent};

/// How many rows of a list, and how many stretches of a file, are shown unless all are asked for.
const ROWS: usize = 10;
const STRETCHES: usize = 4;

impl Report {
    /// The lists, then the figures, then the verdict. Unless `all` is set, long lists are cut short.
    pub fn terminal(&self, all: bool) -> String {
        let mut parts = Vec::new();
        let mut list = |title: &str, header: &[&str], rows: Vec<Vec<String>>| {
            parts.extend(section(title, header, &rows, if all { usize::MAX } else { ROWS }));
        };
        if let Some(coverage) = &self.coverage {
            list(
                "Files, by lines not reached",
                &["file", "lines", "", "not reached"],
                files(coverage, all),
            );
            list(
                "Functions, by edges not reached",
                &["function", "edges", "", "place"],
                functions(coverage, all),
            );
        }
        list(
            "Defects that survive",
            &["place", "function", "defect", ""],
            survivors(&self.mutants),
        );
        let failures = self.oracle_failures.iter();
        let failures = failures.map(|failure| vec![failure.id.clone(), failure.differs.join(", ")]);
        list("Tests that the oracle fails", &["test", "differs in"], failures.collect());
        let unfair = self.unfair.iter().map(|unfair| vec![unfair.id.clone(), unfair.to_string()]);
        list("Unfair hidden tests", &["test", "why"], unfair.collect());
        let dummies = self.dummies.iter().map(|dummy| {
            vec![dummy.name.into(), ratio(dummy.hidden), ratio(dummy.all), dummy.behaviour.clone()]
        });
        list("Tests that dummies pass", &["dummy", "of hidden", "of all", ""], dummies.collect());
        parts.push(self.figures());
        let problems = self
            .problems
            .iter()
            .map(|problem| format!("{} {problem}", strong(Tone::Bad, "Problem:")));
        parts.push(match problems.collect::<Vec<_>>() {
            lines if lines.is_empty() => strong(Tone::Good, "No problem found."),
            lines => lines.join("\n"),
        });
        parts.join("\n\n")
    }

    fn figures(&self) -> String {
        let total = self.visible + self.hidden;
        let (exit_zero, readable) = (ratio(self.exit_zero), ratio(self.readable));
        let mut rows = vec![
            (
                "tests",
                format!(
                    "{} visible and {} hidden; {exit_zero} exit 0, {readable} are readable text",
                    self.visible, self.hidden
                ),
            ),
            ("oracle", format!("passes {} of {total}", total - self.oracle_failures.len())),
            (
                "unfair",
                format!("{} of {}", self.unfair_tests(), counted(self.hidden, "hidden test")),
            ),
        ];
        if let Some(coverage) = &self.coverage {
            rows.extend(coverage.lines.map(|lines| ("lines", figure(lines))));
            rows.extend([
                ("functions", figure(coverage.functions)),
                ("edges", figure(coverage.edges)),
            ]);
            let counted = match coverage.basis {
                Basis::Paths => "the program's own code, told by its source paths",
                Basis::Names => {
                    "the program's own code, told by its functions' names; lines need DWARF"
                }
                Basis::Nothing => "libraries too, since neither paths nor names tell them apart",
            };
            rows.push(("counting", counted.into()));
        }
        let mutants = &self.mutants;
        if mutants.total > 0 {
            let caught = figure(Share { count: mutants.caught, total: mutants.total });
            let mut text = format!("{caught} caught, with --seed {}", mutants.seed);
            for survival in [Survival::Unreached, Survival::Unnoticed, Survival::Undecided] {
                let count = mutants
                    .survivors
                    .iter()
                    .filter(|survivor| survivor.survival == survival)
                    .count();
                if count > 0 {
                    text.push_str(&format!("; {count} {}", word_for(survival)));
                }
            }
            rows.push(("defects", text));
        }
        rows.iter().map(|(name, text)| format!("{name:<10} {text}")).collect::<Vec<_>>().join("\n")
    }
}

fn section(title: &str, header: &[&str], rows: &[Vec<String>], most: usize) -> Option<String> {
    let mut table = Table::new(header.iter().copied());
    for row in rows.iter().take(most) {
        table.row(row);
    }
    let more = match rows.len().saturating_sub(most) {
        0 => String::new(),
        more => format!("\n{}", dim(&format!("and {more} more, which --all lists"))),
    };
    let title = strong(Tone::Plain, title);
    (!rows.is_empty())
        .then(|| format!("{title}\n{}{more}", table.without_empty_columns().terminal()))
}

fn files(coverage: &Coverage, all: bool) -> Vec<Vec<String>> {
    let mut files: Vec<_> = coverage.files.iter().collect();
    files.sort_by_key(|file| Reverse(missed(file.lines)));
    let row = |file: &FileCoverage| {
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
        vec![file.path.clone(), fraction(file.lines), ratio(file.lines), unreached]
    };
    files.into_iter().map(row).collect()
}

fn functions(coverage: &Coverage, all: bool) -> Vec<Vec<String>> {
    let mut functions: Vec<_> = coverage.by_function.iter().collect();
    functions.retain(|function| all || missed(function.edges) > 0);
    functions.sort_by_key(|function| Reverse(missed(function.edges)));
    let row = |function: &FunctionCoverage| {
        let place = function.place.clone().unwrap_or_default();
        vec![brief(&function.name), fraction(function.edges), ratio(function.edges), place]
    };
    functions.into_iter().map(row).collect()
}

/// Those that tests reach come first, since coverage already tells of the others.
fn survivors(mutants: &Mutants) -> Vec<Vec<String>> {
    let mut survivors: Vec<_> = mutants.survivors.iter().collect();
    survivors.sort_by_key(|survivor| survivor.survival == Survival::Unreached);
    let row = |survivor: &Survivor| {
        let place = match (&survivor.file, survivor.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            _ => format!("offset {:#x}", survivor.offset),
        };
        vec![
            place,
            brief(&survivor.function),
            survivor.defect.clone(),
            word_for(survivor.survival).into(),
        ]
    };
    survivors.into_iter().map(row).collect()
}

fn word_for(survival: Survival) -> &'static str {
    match survival {
        Survival::Unreached => "not reached",
        Survival::Unnoticed => "not noticed",
        Survival::Undecided => "undecided",
    }
}

/// The end of a name, which in Rust and Go is its telling part.
fn brief(name: &str) -> String {
    const WIDTH: usize = 60;
    match name.char_indices().rev().nth(WIDTH) {
        Some((at, _)) if at > 3 => format!("...{}", &name[at..]),
        _ => name.to_owned(),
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
