//! A scoring as one HTML page: the verdict, then where it falls short, then each diff.

use super::blame::{Shortfall, causes, faults, missed_preferences, shortfalls};
use super::{STOPPED_EARLY, complaints_table, facts, headline, remarks, share, tallies, title};
use crate::report::html::{Bar, Page};
use crate::report::{Table, Tone, counted, percent};
use crate::score::{Ledger, Scorecard, Status, Tally, TestResult, Verdict};

const MOST_BARS: usize = 15;

const MOST_DIFFS: usize = 12;
const MOST_ROWS: usize = 300;

/// The report as one self-contained page.
pub fn html(card: &Scorecard) -> String {
    page(card).finish()
}

/// The page of [`html`], to which more can be added.
pub(crate) fn page(card: &Scorecard) -> Page {
    let mut page = Page::new(&format!("{} on the {} suite", card.candidate.name, card.suite.name));
    let (tone, headline) = headline(card);
    page.verdict(tone, &headline);
    if card.invalid > 0 {
        let mut table = Table::new(["tests", "why the harness could not judge"]);
        for (fault, count) in faults(card).into_iter().take(MOST_ROWS) {
            table.row([&*count.to_string(), fault]);
        }
        page.table(&table);
    } else {
        scores(&mut page, card);
    }
    if let Some(ledger) = &card.ledger {
        changes(&mut page, card, ledger);
    }
    if let Some(log) = &card.candidate.build_failure {
        page.heading("The build").code(log);
    } else {
        let shortfalls = shortfalls(card);
        if !shortfalls.is_empty() {
            overview(&mut page, card, &shortfalls);
            failures(&mut page, &shortfalls);
        }
        let missed = missed_preferences(card);
        if !missed.is_empty() {
            page.heading("Missed preferences")
                .note("These tests pass. They lower only the second score.");
            diffs(&mut page, &missed, false);
        }
    }
    all_features(&mut page, card);
    page.heading("How to check this result").facts(&facts(card));
    page
}

fn scores(page: &mut Page, card: &Scorecard) {
    let bar = |(group, tally): (&str, Tally)| Bar {
        label: group.into(),
        share: share(tally),
        figure: format!("{} of {}, {}", tally.passed, tally.total, percent(share(tally))),
        tone: if tally.passed == tally.total { Tone::Good } else { Tone::Plain },
        ..Bar::default()
    };
    page.heading("Tests passed").bars(&tallies(card).map(bar).collect::<Vec<_>>());
}

fn overview(page: &mut Page, card: &Scorecard, shortfalls: &[Shortfall<'_>]) {
    let causes = causes(card.tests.iter().filter(|test| test.verdict == Verdict::Fail));
    let figures: Vec<_> =
        causes.into_iter().map(|(cause, count)| (count.to_string(), cause)).collect();
    page.heading("Where it falls short").figures(&figures);
    let most = shortfalls.iter().map(|shortfall| shortfall.failures.len()).max().unwrap_or(1);
    let shown = |&(number, _): &(usize, _)| number < MOST_BARS || number + 1 == shortfalls.len();
    let bars = shortfalls.iter().enumerate().filter(shown).map(|(number, shortfall)| Bar {
        label: shortfall.feature.into(),
        share: shortfall.failures.len() as f64 / most as f64,
        figure: format!("{} of {} fail", shortfall.failures.len(), shortfall.among),
        tone: Tone::Bad,
        anchor: Some(number),
        ..Bar::default()
    });
    page.note("The features that explain the most failures. Each failure is counted once.");
    page.bars(&bars.collect::<Vec<_>>());
    let complaints = complaints_table(card, MOST_BARS);
    if !complaints.is_empty() {
        page.note("When it rejects good input or crashes, in the tests that may be shown:")
            .table(&complaints);
    }
}

fn failures(page: &mut Page, shortfalls: &[Shortfall<'_>]) {
    page.heading("Failures by feature").note(
        "In a diff, → is a tab, · is a space, and ‹ › encloses what could not be seen otherwise.",
    );
    for (number, Shortfall { feature, failures, .. }) in shortfalls.iter().enumerate() {
        let causes = causes(failures.iter().copied());
        let causes: Vec<_> =
            causes.iter().map(|(cause, count)| format!("{cause} ({count})")).collect();
        page.anchor(number)
            .subheading(&format!("{feature}: {}", counted(failures.len(), "failure")));
        page.note(&causes.join(", "));
        diffs(page, failures, number < MOST_BARS || number + 1 == shortfalls.len());
    }
}

/// The first diff on its own, and the next ones folded away.
fn diffs(page: &mut Page, tests: &[&TestResult], open_first: bool) {
    let shown = tests.iter().take(MOST_DIFFS).take_while(|test| test.detail.is_some()).count();
    let (shown, rest) = tests.split_at(shown);
    if let [first, others @ ..] = shown {
        diff(page, first, open_first);
        if !others.is_empty() {
            page.details(&format!("{} more", others.len()), false, |page| {
                others.iter().fold(page, |page, test| diff(page, test, true))
            });
        }
    }
    let hidden = rest.iter().filter(|test| test.hidden && test.detail.is_none()).count();
    if !rest.is_empty() {
        let hidden = if hidden > 0 { format!(", of which {hidden} hidden") } else { String::new() };
        page.note(&format!("Not shown: {}{hidden}.", counted(rest.len(), "test")));
    }
}

fn diff<'a>(page: &'a mut Page, test: &TestResult, open: bool) -> &'a mut Page {
    let Some(detail) = &test.detail else { return page };
    page.details(&format!("{} [{}]", title(test), remarks(test)), open, |page| {
        page.code(&detail.commands.join("\n")).diff(&detail.diff, ["expected", "candidate"]);
        if detail.stopped_early { page.note(STOPPED_EARLY) } else { page }
    })
}

fn changes(page: &mut Page, card: &Scorecard, ledger: &Ledger) {
    let counts = [
        (ledger.verified, "verified"),
        (ledger.gap, "gap"),
        (ledger.fixed, "fixed"),
        (ledger.regressed, "regressed"),
    ];
    page.heading("Against the baseline")
        .figures(&counts.map(|(count, status)| (count.to_string(), status)));
    for status in [Status::Regressed, Status::Fixed] {
        let mut table = Table::new(["test", "features"]);
        for test in card.tests.iter().filter(|test| test.status == Some(status)).take(MOST_ROWS) {
            table.row([title(test), test.labels.join(" ")]);
        }
        if !table.is_empty() {
            page.details(&format!("Tests that are {status}"), false, |page| page.table(&table));
        }
    }
}

fn all_features(page: &mut Page, card: &Scorecard) {
    let status = card.ledger.as_ref().map(|_| "status");
    let mut table = Table::new(["feature", "passed", "of", "rate"].into_iter().chain(status));
    let mut features: Vec<_> = card.features.iter().collect();
    features.sort_by(|a, b| share(*a.1).total_cmp(&share(*b.1)));
    for (feature, &tally) in features.into_iter().take(MOST_ROWS) {
        let status = card.ledger.as_ref().and_then(|ledger| ledger.features.get(feature));
        let (passed, total) = (tally.passed.to_string(), tally.total.to_string());
        let status = status.map(Status::to_string).unwrap_or_default();
        table.row([feature.clone(), passed, total, percent(share(tally)), status]);
    }
    if !table.is_empty() {
        let summary = format!("{}, the weakest first", counted(table.rows.len(), "feature"));
        page.heading("Scores by feature").details(&summary, false, |page| page.table(&table));
    }
}
