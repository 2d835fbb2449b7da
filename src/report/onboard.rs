//! The report of `onboard`.

use mirrorfuzz_suite::text::{counted, percent};

use super::document::*;
use super::{Table, path_word};
use crate::onboard::{Kind, Target};

/// As much of a failed build's output as says what its first error is.
const LOG_LINES: usize = 3;

pub fn document(targets: &[Target]) -> Document {
    let mut table = Table::new(["NAME", "ORACLE", "VISIBLE", "HIDDEN", "LINES", "RESULT"]);
    for target in targets {
        let kind =
            target.kind.map_or("", |kind| if kind == Kind::Module { "module" } else { "native" });
        let [visible, hidden] = [target.visible, target.hidden]
            .map(|count| target.suite.as_ref().map(|_| count.to_string()).unwrap_or_default());
        let lines = target.lines.map(percent).unwrap_or_default();
        table.row([&*target.name, kind, &visible, &hidden, &lines, result(target).1]);
    }
    let fit = targets.iter().filter(|target| target.publishable).count();
    let tone = if fit == targets.len() { Tone::Good } else { Tone::Warning };
    let verdict =
        format!("{fit} of {} gave a publishable suite.", counted(targets.len(), "source"));
    let details = targets.iter().flat_map(|target| [Block::Gap, details(target)]);
    let summary = [Block::Gap, Block::Table(table), Block::Gap, Block::Verdict(tone, verdict)];
    Document::new("Onboarding", details.skip(1).chain([Block::Lead(summary.into())]))
}

fn result(target: &Target) -> (Tone, &'static str) {
    match (&target.suite, target.publishable) {
        (_, true) => (Tone::Good, "publishable"),
        (Some(_), _) => (Tone::Warning, "too weak"),
        (None, _) => (Tone::Bad, "no suite"),
    }
}

/// The first line of a message, and what a build printed after it.
fn message(title: &str, text: &str) -> [Block; 2] {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    [
        Block::Line(strong(Tone::Plain, title) + plain(first)),
        Block::Code(Vec::from_iter(rest.lines().take(LOG_LINES)).join("\n")),
    ]
}

fn details(target: &Target) -> Block {
    let paths = [("suite", &target.suite), ("oracle", &target.oracle), ("recipe", &target.recipe)];
    let paths = paths
        .into_iter()
        .filter_map(|(name, path)| Some((name, path.as_ref()?.display().to_string())));
    let agreement = target.agreement.filter(|_| target.kind == Some(Kind::Module));
    let proof =
        agreement.map(|it| ("proof", format!("passes {} of its twin's trial", percent(it))));
    let mut body = vec![Block::Facts(paths.chain(proof).collect())];
    body.extend(target.kept.then(|| note("Kept from an earlier run; --force starts afresh.")));
    body.extend(target.why_native.iter().flat_map(|why| message("Native, since:", why)));
    body.extend(target.why_no_probes.iter().flat_map(|why| message("No coverage, since:", why)));
    body.extend(target.problems.iter().flat_map(|problem| message("Problem:", problem)));
    if let Some((oracle, suite)) = target.oracle.as_ref().zip(target.suite.as_ref())
        && !target.publishable
    {
        let mut command =
            format!("mirrorfuzz mint {} -o {} --force", path_word(oracle), path_word(suite));
        command.extend(target.docs.iter().map(|path| format!(" --docs {}", path_word(path))));
        command.extend(target.corpus.iter().map(|path| format!(" --corpus {}", path_word(path))));
        body.push(item(
            plain("To mint it again, with seeds, a scope or more time:"),
            [Block::Command("", command)],
        ));
    }
    let (tone, result) = result(target);
    item(strong(Tone::Plain, &target.source) + strong(tone, result), body)
}
