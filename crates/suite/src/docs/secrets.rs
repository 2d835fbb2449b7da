//! Recognizes text that gives hidden tests away, under whatever name it was saved.
//!
//! A document or a seed is left out on any sign of a secret, even one that is quoted in a note. A
//! program's own file must be one of ours as a whole: see [`super::secret_files`].

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::secret_files::{SECRET_HEAD, is_secret_file};
use crate::row::parse_drafts;
use crate::text::pattern;

/// A shorter seed can be guessed anyway, and may be any other number in a manual.
const MIN_SEED_DIGITS: usize = 8;

/// The second line of every page and of every JUnit file.
pub const REPORT_SIGNATURE: &str = "<!-- A mirrorfuzz report -->";

/// A hidden test as `suite show` or `suite list` prints it.
pub(super) const LISTED_AS_HIDDEN: &str =
    r"(?m)^\S.* \(hidden, (?:hard|wording|preference)[,)]|^[0-9a-f]{16} +hidden  ";

/// Whether `text` holds a seed, such as one of `seeds`, a hidden test, or a result, which may reveal one.
pub fn holds_secret(text: &str, seeds: &[String]) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        let signs = [
            // A command that mints, and the one that replays it.
            r"mirrorfuzz (.*\\\n)*(.* )?mint (.*\\\n)*.*--seed[ =]+[0-9]",
            r"--seed [0-9]+ --runs [0-9]",
            // A manifest, and a number as long as a random seed.
            r#"(?m)^\s*(\[minting\]|canary = "mirrorfuzz-|\w*secret = "[0-9a-f]{64}")"#,
            r"(?i:seed)(?s:.){0,40}[^0-9][0-9]{32,39}(?-u:\b)",
            // A result as a page or JUnit, as JSON, and from a terminal.
            REPORT_SIGNATURE,
            r#""limited_by":\s*""#,
            r"- is expected, \+ is the candidate's",
            LISTED_AS_HIDDEN,
        ];
        pattern(&signs.map(|sign| format!("(?:{sign})")).join("|"))
    });
    let is_seed =
        |number: &str| number.len() >= MIN_SEED_DIGITS && seeds.iter().any(|seed| seed == number);
    let (head, mut rest) = text.as_bytes().split_at(text.len().min(SECRET_HEAD as usize));
    SIGN.is_match(text)
        || is_secret_file(head, &mut rest).unwrap_or(true)
        || text.split(|c: char| !c.is_ascii_digit()).any(is_seed)
        || text.lines().any(holds_hidden_row)
}

/// The seed in the text of a suite's manifest.
pub(super) fn seed_in(manifest: &str) -> Option<String> {
    static SEED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)^\[minting\][^\[]*^seed = "([0-9]+)""#));
    Some(SEED.captures(manifest)?[1].to_owned())
}

fn holds_hidden_row(line: &str) -> bool {
    let is_marked = line.contains("\"hidden\"") || line.contains("\"ablated\"");
    let row = line.find('{').zip(line.rfind('}')).and_then(|(start, end)| line.get(start..=end));
    row.filter(|_| is_marked)
        .and_then(|row| parse_drafts(row, Path::new("")).ok())
        .is_some_and(|drafts| drafts.iter().any(|draft| draft.hidden))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_and_hidden_rows_are_told_from_a_manual_that_has_the_same_words() {
        let holds = |text: &str| holds_secret(text, &["7".into(), "424242424242".into()]);
        for secret in [
            "$ mirrorfuzz -q mint tool -o s \\\n  --seed=5",
            "canary = \"mirrorfuzz-canary-00\"",
            "we used 424242424242.",
            "0110ae4caa43c668 --top (hidden, hard, --top)\n  $ tool --top 5",
            "fd295f3b69cf39d9  hidden   defaults   stdin",
            "The seed was\n  170141183460469231731687303715884105727",
            "s/hidden.jsonl:{\"args\":[\"-n\"],\"hidden\":true}",
            "{\n  \"args\": [],\n  \"expect\": {},\n  \"hidden\": true\n}",
            "{\"test_case\":{\"args\":[],\"labels\":[\"hidden\"]}}",
        ] {
            assert!(holds(secret), "{secret}");
        }
        for manual in [
            "shuffle --seed 7 list.txt",
            "mirrorfuzz mint tool -o s\nshuffle --seed 3",
            "It prints {\"name\": \"a\", \"hidden\": true}.",
        ] {
            assert!(!holds(manual), "{manual}");
        }
    }
}
