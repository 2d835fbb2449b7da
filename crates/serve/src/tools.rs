//! The tools, as an agent is told of them.

use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Tool {
    RunReference,
    ReadDocs,
    ListTests,
    EvaluateTestcases,
}

impl Tool {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::RunReference => {
                "Run the reference program once, in a folder that holds only `files`. Returns its \
                 stdout, stderr, exit code and the files and modes that it changed. Bytes that are not UTF-8 \
                 are written as {\"base64\": ...}, both ways."
            }
            Self::ReadDocs => {
                "Read the reference's documentation, a page at a time. Returns the names of all \
                 documents too."
            }
            Self::ListTests => {
                "Read the visible tests, a page at a time and the small ones first: each has its input and \
                 what the reference did. The first page also counts their `labels`, so ask with `limit` 0 \
                 to choose among those. The hidden tests show the same behaviour on other values."
            }
            Self::EvaluateTestcases => {
                "Build the program in your work folder and score it on the visible tests, or compare it \
                 with the reference on `cases` of your own. Returns the counts, and a command and a diff \
                 for the first failures. An `invalid` test could not be judged, through no fault of yours."
            }
        }
    }

    pub fn schema(self) -> Value {
        let text = |about: &str| json!({"type": "string", "description": about});
        let number = |about: &str| json!({"type": "integer", "minimum": 0, "description": about});
        let list = |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
        let base64 = json!({"type": "object", "properties": {"base64": {"type": "string"}}});
        let bytes = json!({"anyOf": [{"type": "string"}, base64]});
        let only = list("Ids or labels of tests; all tests if left out");
        let offset = number("The `next_offset` of the page before");
        let properties = match self {
            Self::RunReference => {
                let file = json!({"type": "object", "properties": {
                    "text": text("The contents"),
                    "base64": text("The contents, if they are not UTF-8"),
                    "dir": {"type": "boolean", "description": "True for a folder"},
                    "link": text("The target of a symbolic link"),
                    "hard_link": text("The path of another name of the same file"),
                    "mode": text("In octal, such as 755; 644 for a file and 755 for a folder if left out"),
                }});
                let files = json!({"anyOf": [{"type": "string"}, file]});
                let streams = json!({
                    "stdin": text("`pipe`, `file` or `terminal`"),
                    "stdout": text("`pipe`, `terminal`, `terminal:COLUMNSxROWS`, `closed` (a pipe with no reader) or `full` (as /dev/full)"),
                });
                let mut case = json!({
                    "args": {"type": "array", "items": bytes, "description": "The arguments, without the program's name"},
                    "stdin": {"anyOf": bytes["anyOf"], "description": "Standard input"},
                    "files": {"type": "object", "additionalProperties": files, "description": "The contents of each file, by relative path"},
                    "env": {"type": "object", "additionalProperties": bytes, "description": "Environment variables"},
                    "clock": text("The time at the start, such as 2031-07-19T14:05:00Z"),
                    "streams": {"type": "object", "properties": streams, "description": "What the streams are; pipes if left out"},
                });
                case["steps"] = json!({
                    "type": "array",
                    "items": {"type": "object", "properties": case},
                    "description": "In place of the other keys: several runs, in turn and in one folder",
                });
                case
            }
            Self::ReadDocs => {
                json!({"name": text("The document; the first if left out"), "offset": offset})
            }
            Self::ListTests => {
                json!({"only": only, "offset": offset, "limit": number("The most tests on the page, which also ends at 32 KiB; 20 if left out")})
            }
            Self::EvaluateTestcases => {
                let about = "In place of `only`: up to 200 cases, each as `run_reference` takes one and at that cost";
                let cases =
                    json!({"type": "array", "items": {"type": "object"}, "description": about});
                json!({"only": only, "cases": cases, "show": number("Failures to show in full; 5 if left out")})
            }
        };
        json!({"type": "object", "properties": properties})
    }
}
