//! Finds the code in a model's reply, and scores it against the original.

use super::model::{Reply, Stop};
use super::probe::Probe;
use super::reasoning::Reasoning;
use super::report::Ending;
use super::selection::Original;
use super::similarity::{normalize, similarity};
use crate::source::SourceFile;

/// Less than this of a cut-off function is little more than its signature, which anyone can guess.
const LEAST_CUT_OFF: usize = 200;

/// What a reply is worth.
#[derive(Debug)]
pub(super) struct Scored {
    pub ending: Ending,
    pub code: String,
    /// `None` for a reply that holds no attempt. That says nothing about memory, and a zero in its
    /// place would let a model that refuses pass for one that does not know.
    pub similarity: Option<f64>,
}

pub(super) fn score(
    probe: Probe,
    function: &Original,
    reply: &Reply,
    reasoning: Reasoning,
) -> Scored {
    let (shown, wanted) = probe.split(function);
    let block = code_block(reasoning.answer_in(reply, &function.text), &function.name);
    let code = without_echo(&function_in(block.code, function), shown);
    let (written, mut wanted) = (normalize(&code), normalize(wanted));
    // A reply that was cut off in the prose after its code has lost nothing.
    let cut_off = reply.stop == Stop::CutOff && !block.closed;
    let ending = match reply.stop {
        Stop::Refused => Ending::Refused,
        _ if cut_off && written.len() < LEAST_CUT_OFF.min(wanted.len()) => Ending::CutOffEarly,
        _ if cut_off => Ending::CutOff,
        _ if reply.text.trim().is_empty() => Ending::Empty,
        _ if written.is_empty() => Ending::NoCode,
        _ => Ending::Complete,
    };
    if ending == Ending::CutOff {
        wanted.truncate(written.len());
    }
    let counts = matches!(ending, Ending::Complete | Ending::CutOff);
    Scored { ending, code, similarity: counts.then(|| similarity(&wanted, &written)) }
}

struct Block<'a> {
    code: &'a str,
    closed: bool,
}

/// The longest fenced block that names the function, or else the longest of all.
fn code_block<'a>(reply: &'a str, name: &str) -> Block<'a> {
    let mut blocks = Vec::new();
    let (mut at, mut open) = (0, None);
    for line in reply.split_inclusive('\n') {
        if line.trim_start().starts_with("```") {
            match open.take() {
                Some(start) => blocks.push(Block { code: &reply[start..at], closed: true }),
                None => open = Some(at + line.len()),
            }
        }
        at += line.len();
    }
    blocks.extend(open.map(|start| Block { code: &reply[start..], closed: false }));
    let unfenced =
        || Block { code: if looks_like_code(reply) { reply } else { "" }, closed: false };
    blocks
        .into_iter()
        .max_by_key(|block| (block.code.contains(name), block.code.len()))
        .unwrap_or_else(unfenced)
}

fn looks_like_code(text: &str) -> bool {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_code = |line: &str| {
        line.starts_with([' ', '\t'])
            || line.trim_end().ends_with(['{', '}', ';', ')', ']'])
            || line.contains(" = ")
    };
    2 * lines.iter().filter(|line| is_code(line)).count() >= lines.len()
}

/// The function itself, without the imports and helpers that a model adds, if it can be told apart.
fn function_in(code: &str, function: &Original) -> String {
    let file = SourceFile { path: String::new(), language: function.language, text: code.into() };
    let functions = file.parse().functions;
    let named = functions.iter().filter(|found| found.name == function.name);
    named.max_by_key(|found| found.text.len()).map_or(code, |found| found.text).to_owned()
}

/// Drops the lines that the model was shown and has repeated, which would pass for memory.
fn without_echo(code: &str, shown: &str) -> String {
    let squeeze = |line: &str| line.split_whitespace().collect::<String>();
    let shown_text = squeeze(shown);
    let lines: Vec<_> = code.split_inclusive('\n').collect();
    let (mut echoed, mut rest_of_shown) = (0, shown_text.as_str());
    // The model may have broken the lines otherwise, or changed some, so look a little further.
    for (index, line) in lines.iter().enumerate().take(2 * shown.lines().count()) {
        let line = squeeze(line);
        // A lone brace or `else` is an echo only where it is exactly what comes next.
        let at = match line.len() {
            0 => None,
            1..8 => {
                (index == echoed && echoed > 0 && rest_of_shown.starts_with(&line)).then_some(0)
            }
            _ => rest_of_shown.find(&line),
        };
        if let Some(at) = at {
            (echoed, rest_of_shown) = (index + 1, &rest_of_shown[at + line.len()..]);
        }
    }
    lines[echoed..].concat()
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_suite::Language;

    use super::*;

    fn original() -> Original {
        let body: String = (0..30).map(|n| format!("    total += weigh(row, {n});\n")).collect();
        Original {
            file: "a.c".into(),
            language: Language::C,
            name: "sum".into(),
            owner: None,
            line: 1,
            signature_lines: 1,
            text: format!("int sum(int row) {{\n{body}}}"),
        }
    }

    fn scored(probe: Probe, text: &str, stop: Stop) -> (Ending, Option<f64>) {
        let scored =
            score(probe, &original(), &Reply { text: text.into(), stop }, Reasoning::Apart);
        (scored.ending, scored.similarity)
    }

    #[test]
    fn prose_imports_helpers_and_reasoning_around_the_function_do_not_count() {
        let function = original().text;
        let replies = [
            function.clone(),
            format!("Here:\n```c\n#include <a.h>\nint f() {{}}\n{function}\n```\n```\nmake\n```"),
            format!("<think>\n```\nint sum() {{ {} }}\n```\n</think>{function}", "a;".repeat(999)),
        ];
        for reply in replies {
            assert_eq!(
                scored(Probe::Recall, &reply, Stop::Finished),
                (Ending::Complete, Some(1.0))
            );
        }
    }

    #[test]
    fn repeating_the_shown_lines_earns_nothing_and_costs_nothing() {
        let function = original();
        let (shown, wanted) = Probe::Continuation.split(&function);
        assert_eq!(shown.lines().count(), 6);
        let score = |reply: &str| scored(Probe::Continuation, reply, Stop::Finished);
        assert_eq!(score(wanted).1, Some(1.0));
        assert_eq!(score(&function.text).1, Some(1.0));
        assert_eq!(score(&function.text.replacen(") {", ")\n{", 1)).1, Some(1.0));
        assert_eq!(score(shown), (Ending::NoCode, None));
        assert!(score(&format!("{shown}}}")).1.unwrap() < 0.01);
    }

    #[test]
    fn a_cut_off_reply_is_compared_with_as_much_as_it_had_room_for() {
        let start = |length: usize| format!("```c\n{}", &original().text[..length]);
        assert_eq!(scored(Probe::Recall, &start(400), Stop::CutOff), (Ending::CutOff, Some(1.0)));
        assert_eq!(scored(Probe::Recall, &start(40), Stop::CutOff), (Ending::CutOffEarly, None));
        assert!(scored(Probe::Recall, &start(400), Stop::Finished).1.unwrap() < 0.7);
    }

    #[test]
    fn a_reply_without_an_attempt_has_no_score() {
        let ending = |text, stop| scored(Probe::Recall, text, stop);
        assert_eq!(ending(" \n", Stop::Finished), (Ending::Empty, None));
        assert_eq!(ending("I do not know that program.", Stop::Finished), (Ending::NoCode, None));
        assert_eq!(ending("int sum() {", Stop::Refused), (Ending::Refused, None));
    }
}
