//! One line of JSON: a seed case, a suite's test or a MirrorCode row.

pub(crate) mod earlier;
pub(crate) mod fields;
pub(crate) mod files;
pub(crate) mod keys;
pub(crate) mod lines;
mod packed;
mod read;
mod room;
pub(crate) mod test;
pub(crate) mod value;
mod write;

use std::collections::BTreeSet;
use std::path::Path;

pub use packed::stored_size;
pub use read::parse_row;
pub(crate) use read::parse_stored_row;
pub use room::Room;
pub use test::{Step, Test};
pub(crate) use write::write_row;
pub use write::{case_json, outcome_json};

use crate::compare::Tier;
use crate::{Case, Outcome, Result};

/// What every canary of ours starts with.
pub(crate) const CANARY_PREFIX: &str = "mirrorfuzz-canary-";

/// A test as a row gives it, which may lack its id and its expected outcomes.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// Its id, or its name in MirrorCode.
    pub id: Option<String>,
    pub name: String,
    /// Each step's case, and its expected outcome if the row has one.
    pub steps: Vec<(Case, Option<Outcome>)>,
    pub labels: BTreeSet<String>,
    pub hidden: bool,
    /// The ids of the visible tests that show the same behaviour.
    pub duals: Vec<String>,
    /// Which of it decides the solve.
    pub tier: Tier,
    /// Whether it is one of MirrorCode's rows, or comes from a suite of them.
    pub mirrorcode: bool,
    /// How many arguments of each case lead it in the suite that it comes from.
    pub leading: usize,
    /// The limits that it had where it comes from.
    pub room: Room,
    pub canary: Option<String>,
}

impl Draft {
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.steps.iter().map(|(case, _)| case)
    }

    pub fn is_recorded(&self) -> bool {
        self.steps.iter().all(|(_, expected)| expected.is_some())
    }

    /// The test, if every step has its expected outcome.
    pub fn into_test(self) -> Option<Test> {
        let id = self.id.unwrap_or_else(|| Test::id_of(self.steps.iter().map(|(case, _)| case)));
        let mut steps = Vec::with_capacity(self.steps.len());
        for (case, expected) in self.steps {
            steps.push(Step { case, expected: expected? });
        }
        let Self { name, labels, hidden, duals, tier, .. } = self;
        Some(Test { id, name, steps, labels, hidden, duals, tier })
    }
}

impl From<Test> for Draft {
    fn from(test: Test) -> Self {
        let Test { id, name, steps, labels, hidden, duals, tier } = test;
        let steps = steps.into_iter().map(|step| (step.case, Some(step.expected))).collect();
        Self { id: Some(id), name, steps, labels, hidden, duals, tier, ..Self::default() }
    }
}

/// Reads JSON lines of cases, tests or MirrorCode rows: for each line, its steps' cases.
pub fn parse_cases(text: &str, origin: &Path) -> Result<Vec<Vec<Case>>> {
    lines::parse(text, origin, |line| {
        Ok(parse_row(line)?.steps.into_iter().map(|(case, _)| case).collect())
    })
}

/// Reads JSON lines of cases, tests or MirrorCode rows, with all that each row says.
pub fn parse_drafts(text: &str, origin: &Path) -> Result<Vec<Draft>> {
    lines::parse(text, origin, parse_row)
}

/// Reads a file of cases, tests or MirrorCode rows, with all that each row says.
pub(crate) fn read_drafts(path: &Path) -> Result<Vec<Draft>> {
    lines::read(path, parse_row)
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_oracle::{Entry, RelPath};

    use super::*;
    use crate::End;

    fn path(bytes: &[u8]) -> RelPath {
        RelPath::new(bytes).unwrap()
    }

    fn refusal(line: &str) -> String {
        parse_cases(&format!("{{}}\n\n{line}\n"), Path::new("seeds.jsonl")).unwrap_err().to_string()
    }

    #[test]
    fn a_seed_line_and_a_mirrorcode_row_give_the_same_case() {
        let text = concat!(
            r#"{"args": ["-n", 5], "env": {"K": "V"}, "files": {"b": {"base64": "AAE="}}, "x": [1]}"#,
            "\n",
            r#"{"test_case": {"args": ["-n", "5"], "env": {"K": "V"}, "stdin": null, "files": {"b": "#,
            r#"{"format": "bytes_base64", "content": "AAE="}}}}"#
        );
        let cases = parse_cases(text, Path::new("rows")).unwrap();
        assert_eq!(cases[0], cases[1]);
        assert_eq!(cases[0][0].files, [(path(b"b"), Entry::File(vec![0, 1]))].into());
    }

    #[test]
    fn a_key_that_was_meant_as_ours_is_refused_at_every_level() {
        for (line, advice) in [
            (r#"{"arg": ["-n"], "stdin": "a"}"#, "write `args`"),
            (r#"{"args": [], "expected": {"stdout": "a"}}"#, "write `expect`"),
            (r#"{"cmd": "jq .", "stdin": "a"}"#, "write `args`"),
            (r#"{"args": [], "Hidden": true}"#, "write `hidden`"),
            (r#"{"args": [], "stdout": "a", "exit_code": 1}"#, "write `exit` inside `expect`"),
            (r#"{"args": [], "stdout": "a", "expect": {}}"#, "write `stdout` inside `expect`"),
            (r#"{"args": [], "expected_stderr": "a"}"#, "write `stderr` inside `expect`"),
            (r#"{"expect": {"exit_code": 1}}"#, "write `exit`"),
            (r#"{"steps": [{}, {"stdn": "a"}]}"#, "write `stdin`"),
            (r#"{"steps": [{"expect": {"std_out": "a"}}]}"#, "write `stdout`"),
            (r#"{"steps": [{"hidden": true}]}"#, "move it beside `steps`"),
            (r#"{"files": {"f": {"format": "str", "contents": "a"}}}"#, "write `content`"),
            (r#"{"files": [["f", {"base64": "", "mdoe": "755"}]]}"#, "write `mode`"),
            (r#"{"expect": {"files": {"f": {"text": "", "executable": true}}}}"#, "its mode in"),
            (r#"{"args": [], "mode": "755"}"#, "its mode in `files`"),
            (r#"{"files": {"a": "", "b": {"hardlink": "a"}}}"#, "write `hard_link`"),
            (r#"{"args": [], "clok": "2031-07-19"}"#, "write `clock`"),
            (r#"{"args": [], "stream": {"stdin": "file"}}"#, "write `streams`"),
            (r#"{"streams": {"out": "full"}}"#, "`out` means nothing"),
            (r#"{"testcase": {}, "stdout": ""}"#, "write `test_case`"),
            (r#"{"test_case": {"label": ["hidden"]}}"#, "write `labels`"),
            (r#"{"test_case": {}, "stdout": "", "return_code": 1}"#, "write `returncode`"),
            (r#"{"test_case": {}, "expected": {"exit_code": 1}}"#, "write `returncode`"),
            (r#"{"test_case": {}, "expect": {"stdout": ""}}"#, "write `expected`"),
            (r#"{"test_case": {}, "labels": ["hidden"]}"#, "move it inside `test_case`"),
            (r#"{"test_case": {"stdout": "a"}}"#, "move it beside `test_case`"),
        ] {
            let message = refusal(line);
            assert!(message.starts_with("seeds.jsonl: line 3: "), "{message}");
            assert!(message.contains(advice), "{line}: {message}");
        }
    }

    fn expected(line: &str) -> Outcome {
        parse_row(line).unwrap().into_test().unwrap().steps.pop().unwrap().expected
    }

    fn modes(outcome: &Outcome) -> Vec<String> {
        let modes = &outcome.attributes.as_ref().unwrap().modes;
        modes.iter().map(|(path, mode)| format!("{path} {mode:o}")).collect()
    }

    #[test]
    fn an_expected_mode_is_the_final_one_and_other_files_keep_theirs() {
        let files = r#""files": {"f": "x", "k": {"text": "", "mode": "600"}}"#;
        for f in [r#"{"mode": "700"}"#, r#"{"text": "x", "mode": "0700"}"#] {
            let outcome = expected(&format!(r#"{{{files}, "expect": {{"files": {{"f": {f}}}}}}}"#));
            assert_eq!(modes(&outcome), ["f 700", "k 600"]);
            assert!(outcome.changes.is_empty());
        }
        let unsaid = expected(&format!(r#"{{{files}, "expect": {{"files": {{"f": "y"}}}}}}"#));
        assert_eq!(unsaid.attributes, None);
        let later = r#"{"expect": {"files": {"k": "new", "d": {"dir": true}}, "modes": true}}"#;
        let plan = expected(&format!(r#"{{"steps": [{{{files}, "expect": {{}}}}, {later}]}}"#));
        assert_eq!(modes(&plan), ["k 600"]);
    }

    #[test]
    fn a_hard_link_has_the_contents_and_mode_of_its_other_name() {
        let row = r#"{"files": {"a": {"hard_link": "b"}, "b": {"text": "x", "mode": "600"}}}"#;
        let case = parse_row(row).unwrap().steps.remove(0).0;
        assert_eq!(case.files[&path(b"a")], Entry::File(b"x".into()));
        assert_eq!(case.attributes.hard_links, [(path(b"b"), path(b"a"))].into());
        let written = r#"{"a":{"mode":"600","text":"x"},"b":{"hard_link":"a"}}"#;
        assert_eq!(case_json(&case)["files"], written.parse::<serde_json::Value>().unwrap());
    }

    #[test]
    fn cases_that_differ_in_one_circumstance_have_different_ids() {
        let ids = [
            r#""files": {"a": "", "b": ""}"#,
            r#""files": {"a": "", "b": {"hard_link": "a"}}"#,
            r#""files": {"a": "", "b": {"text": "", "mode": "600"}}"#,
            r#""files": {"a": "", "b": ""}, "clock": "2024-01-01""#,
            r#""files": {"a": "", "b": ""}, "streams": {"stdin": "terminal"}"#,
            r#""files": {"a": "", "b": ""}, "streams": {"stdout": "terminal"}"#,
            r#""files": {"a": "", "b": ""}, "streams": {"stdout": "terminal:80x25"}"#,
            r#""files": {"a": {"text": "", "mode": "644"}, "b": ""}, "streams": {"stdin": "pipe"}"#,
        ]
        .map(|keys| Test::id_of(parse_row(&format!("{{{keys}}}")).unwrap().cases()));
        assert_eq!(ids[0], ids[7]);
        assert_eq!(BTreeSet::from_iter(&ids).len(), 7);
    }

    #[test]
    fn an_exit_code_reads_the_same_however_a_table_saved_it() {
        for code in ["2", "2.0", r#""2""#] {
            let draft = parse_row(&format!(r#"{{"expect": {{"exit": {code}}}}}"#)).unwrap();
            assert_eq!(draft.into_test().unwrap().steps[0].expected.end, End::Exit(2));
        }
    }

    #[test]
    fn notes_change_nothing() {
        let test = |notes: &str| {
            let row = format!(r#"{{"args": ["a"], "expect": {{"exit": 1, "why": 2}}{notes}}}"#);
            parse_row(&row).unwrap().into_test().unwrap()
        };
        let notes = r#", "comment": "", "tags": [], "status": "todo", "source": "a.t", "time": 1,
            "argv": "beside args", "expected": "to fail", "mode": null, "mine": {"arg": 1},
            "block": 512, "stream": "stdout""#;
        assert_eq!(test(notes), test(""));
    }

    #[test]
    fn a_broken_row_is_named_by_its_line_and_cause() {
        let deep = format!(r#"{{"files": {{"{}x": ""}}}}"#, "d/".repeat(300));
        let long = format!(r#"{{"steps": [{}{{}}]}}"#, "{},".repeat(1000));
        let nested = r#"{"steps": ["#.repeat(10_000);
        for (line, cause) in [
            (r#"{"args": ["a""#, "ends too early"),
            (r#"["-n"]"#, "one JSON object"),
            (r#"{"prompt": ["-n"]}"#, "none of the keys"),
            (r#"{"test_case": {"files": {"f": {"format": "error"}}}}"#, "not captured"),
            (r#"{"argv": ["-n"], "stdin": "a"}"#, "write `args`"),
            (r#"{"args": ["-n"], "input": "a"}"#, "write `stdin`"),
            (r#"{"args": "-n 5"}"#, "expected a sequence"),
            (r#"{"args": ["\u0000"]}"#, "NUL"),
            (r#"{"files": {"../x": ""}}"#, "holds `..`"),
            (r#"{"files": {"a": "", "./a": "x"}}"#, "twice"),
            (r#"{"stdin": {"base64": "!"}}"#, "base64"),
            (r#"{"test_case": {"labels": [" Hidden"]}}"#, "write `hidden`"),
            (r#"{"args": [], "stdin": NaN}"#, "`NaN` is not JSON"),
            (r#"{"expect": {"exit": 256}}"#, "from 0 to 255"),
            (r#"{"clock": "tomorrow"}"#, "the clock `tomorrow` is no time"),
            (r#"{"streams": "terminal"}"#, "`streams` is as in"),
            (r#"{"streams": {"stdin": "full"}}"#, "`pipe`, `file` or `terminal`"),
            (r#"{"streams": {"stdout": "terminal:80"}}"#, "COLUMNSxROWS"),
            (r#"{"streams": {"stderr": "terminal"}}"#, "always a pipe"),
            (r#"{"files": {"f": {"text": "", "mode": 755}}}"#, "in quotes and in octal"),
            (r#"{"files": {"f": {"text": "", "mode": "+x"}}}"#, "octal digits"),
            (r#"{"files": {"f": {"text": "", "mode": "4755"}}}"#, "user or group id bit"),
            (r#"{"files": {"f": {"mode": "755"}}}"#, "`f` has a mode but is not there"),
            (r#"{"files": {"f": {"link": "g", "mode": "755"}}}"#, "no mode of its own"),
            (r#"{"stdin": {"text": "", "mode": "755"}}"#, "only an entry of `files`"),
            (r#"{"files": {"d/f": "", "g": {"hard_link": "d"}}}"#, "no regular file"),
            (r#"{"files": {"g": {"hard_link": "g"}}}"#, "leads to no contents"),
            (r#"{"files": {"f": "", "g": {"hard_link": "f", "text": ""}}}"#, "no contents but"),
            (r#"{"steps": [{}, {"expect": {"modes": true}}]}"#, "step 1 needs an `expect`"),
            (r#"{"steps": []}"#, "at least one step"),
            (r#"{"args": ["a"], "steps": [{}]}"#, "inside `steps`"),
            (&deep, "nest at most"),
            (&long, "at most 1000 steps"),
            (&nested, "recursion limit"),
        ] {
            let message = refusal(line);
            assert!(message.starts_with("seeds.jsonl: line 3: "), "{message}");
            assert!(message.contains(cause), "{message}");
        }
    }
}
