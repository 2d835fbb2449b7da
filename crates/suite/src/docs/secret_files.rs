//! Tells by its contents whether a file is one of ours that gives hidden tests or a seed away.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::RegexSet;

use super::secrets::{LISTED_AS_HIDDEN, REPORT_SIGNATURE};

/// How much of every file is read. Only one that starts as ours do is read further.
pub const SECRET_HEAD: u64 = 4096;

const CHUNK: u64 = 1 << 20;

/// One kind of file that mirrorfuzz writes, or reads tests from.
struct Form {
    /// What its first bytes hold.
    start: String,
    /// What it holds somewhere if it is a secret. A quote inside a JSON string is escaped, so a
    /// visible test cannot hold such a key by chance.
    marks: &'static [&'static str],
}

const HIDDEN: &str = r#""hidden"\s*:\s*true"#;

/// Source code that embeds rows fits none of these: it is for the audit to judge.
fn forms() -> [Form; 10] {
    let json = |keys: &str| format!(r#"\A(?:\xef\xbb\xbf)?\s*[\[{{](?s:.*)"(?:{keys})"\s*:"#);
    let form = |start: &str, marks| Form { start: start.to_owned(), marks };
    [
        // Our rows, and a list of tests.
        form(
            &json("args|steps|expect|duals"),
            &[HIDDEN, r#"mirrorfuzz-canary-|"(?:expect|returncode|duals)"\s*:"#],
        ),
        // MirrorCode's rows.
        form(
            &json("test_case|stdout|returncode"),
            &[r#""test_case"\s*:"#, r#""labels"\s*:\s*\[[^\]]*"(?:hidden|ablated)""#],
        ),
        // A result. No program needs one, so it does not matter whether it was revealed.
        form(&json("solved"), &[HIDDEN]),
        // A campaign's findings.
        form(&json("findings"), &[r#""replay"\s*:\s*\{"#, r#""oracle"\s*:"#]),
        // What `mint` prints, with and without `--json`.
        form(&json("exit_zero"), &[r#""seed"\s*:\s*""#, r#""replay"\s*:"#]),
        form(r"(?m)^\s*mirrorfuzz mint .*--seed \d", &["has the seed has the hidden tests"]),
        // `suite.toml`, unless it is that of a copy of the visible tests.
        form(r#"(?m)^canary\s*=\s*["']mirrorfuzz-canary-"#, &[r"(?m)^\[(?:hidden|minting)\]"]),
        // An HTML or JUnit report.
        form(&format!(r"\A<[^\n]*\n{}", regex::escape(REPORT_SIGNATURE)), &[]),
        // What `score --reveal` prints.
        form(r"(?m)^(?:FAIL|PREFERENCE) \S.*\]$", &[r"(?m), hidden(?:, regressed)?\]$"]),
        // What `suite show` and `suite list` print.
        form(r"(?m)^\S.* \((?:hidden|visible), |^id +set +name", &[LISTED_AS_HIDDEN]),
    ]
}

fn set_of(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> RegexSet {
    let patterns = patterns.into_iter().map(|pattern| format!("(?-u){}", pattern.as_ref()));
    RegexSet::new(patterns).expect("the patterns are tested")
}

/// `head` is the file's first [`SECRET_HEAD`] bytes.
pub fn is_secret_file(head: &[u8], rest: &mut dyn Read) -> io::Result<bool> {
    static STARTS: LazyLock<RegexSet> = LazyLock::new(|| set_of(forms().map(|form| form.start)));
    static MARKS: LazyLock<[RegexSet; 10]> = LazyLock::new(|| forms().map(|it| set_of(it.marks)));

    // Every mark is ASCII. Without these bytes, which text in UTF-8 lacks, UTF-16 spells it the same.
    let narrow = |text: &mut Vec<u8>| text.retain(|byte| matches!(byte, 1..0xfe));
    let mut text = head.to_vec();
    narrow(&mut text);
    let fitting = STARTS.matches(&text).into_iter().map(|form| &MARKS[form]);
    let mut fitting = Vec::from_iter(fitting.map(|marks| (marks, vec![false; marks.len()])));
    while !fitting.is_empty() {
        for (marks, seen) in &mut fitting {
            marks.matches(&text).into_iter().for_each(|mark| seen[mark] = true);
            if !seen.contains(&false) {
                return Ok(true);
            }
        }
        // What is kept serves a mark that lies across two chunks.
        text.drain(..text.len().saturating_sub(SECRET_HEAD as usize));
        if rest.take(CHUNK).read_to_end(&mut text)? == 0 {
            break;
        }
        narrow(&mut text);
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(text: impl AsRef<[u8]>) -> bool {
        let (head, mut rest) =
            text.as_ref().split_at(text.as_ref().len().min(SECRET_HEAD as usize));
        is_secret_file(head, &mut rest).unwrap()
    }

    const VISIBLE_ROW: &str = "{\"args\":[],\"expect\":{},\"canary\":\"mirrorfuzz-canary-0\"}\n";
    const HIDDEN_ROW: &str = "{\"args\":[],\"expect\":{},\"hidden\":true}\n";

    #[test]
    fn one_hidden_row_makes_a_secret_wherever_it_lies_and_however_it_was_saved() {
        assert!(secret(VISIBLE_ROW.repeat(40_000) + HIDDEN_ROW));
        assert!(secret(
            "[\n  {\n    \"args\": [],\n    \"expect\": {},\n    \"hidden\": true\n  }\n]"
        ));
        assert!(secret("0110ae4caa43c668 --top (hidden, hard, --top)\n  $ tool --top 5\n"));
        assert!(secret("id  set  name or arguments\nfd295f3b69cf39d9  hidden   defaults\n"));
        let wide = format!("\u{feff}{HIDDEN_ROW}");
        assert!(secret(Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes))));
    }

    #[test]
    fn visible_rows_and_a_programs_own_data_are_no_secret() {
        assert!(!secret(VISIBLE_ROW.repeat(1000)));
        assert!(!secret(r#"{"args":[],"stdin":"{\"hidden\":true}","expect":{}}"#));
        assert!(!secret(r#"{"args": [{"name": "--debug", "hidden": true}]}"#));
        assert!(!secret(format!("ROWS = '''\n{HIDDEN_ROW}'''\n")));
    }
}
