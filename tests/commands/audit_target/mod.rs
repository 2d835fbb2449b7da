//! `audit target` against a stand-in server.

mod connections;
mod faults;
mod reasoning;
mod stand_in;

use std::process::Command;

use serde_json::{Value, json};
use stand_in::{Request, Response, StandIn};

use crate::support::{Ran, Scratch};

const KEY: &str = "sk-test-0123456789abcdef";

/// Two programs, with four functions each, in two probes.
const QUESTIONS: usize = 16;

/// A C function of 32 lines that has little in common with one of another name.
fn function(name: &str) -> String {
    let mut random =
        fastrand::Rng::with_seed(name.bytes().fold(0, |sum, it| sum * 31 + u64::from(it)));
    let mut word = || (0..7).map(|_| random.lowercase()).collect::<String>();
    let body: String = (0..30).map(|_| format!("    {} = {}(n);\n", word(), word())).collect();
    format!("int {name}(int n) {{\n{body}}}")
}

/// The programs `old`, `new` and `base`. The model knows `old` alone.
fn programs() -> Scratch {
    let scratch = Scratch::new();
    for program in ["old", "new", "base"] {
        let mut functions: Vec<_> = (0..4).map(|n| function(&format!("{program}_{n}"))).collect();
        functions.extend([function("main"), "int tiny(void) { return 0; }".to_owned()]);
        scratch.write(&format!("{program}-1.2/src/tool.c"), functions.join("\n"));
        scratch.write(&format!("{program}-1.2/tests/check.c"), function("check"));
    }
    scratch
}

fn code_for(request: &Request) -> String {
    let name = request.prompt().split('`').nth(1).unwrap();
    let code = function(if name.starts_with("old") { name } else { "guess" });
    format!("Here it is:\n```c\n{}\n```", code.replace("guess", name))
}

fn model(request: &Request) -> Response {
    request.reply(&code_for(request), None)
}

/// Always names the stand-in, and never passes on the keys or addresses of whoever runs the tests.
fn audit_command(scratch: &Scratch, server: &StandIn, words: &str) -> Command {
    let mut command = scratch.command();
    command.args(["audit", "target"]).args(words.split_whitespace());
    command.args(["--model", "m", "--baseline", "base-1.2"]).env("MIRRORFUZZ_CACHE", "cache");
    command.env("OPENAI_BASE_URL", &server.url).env("ANTHROPIC_BASE_URL", &server.url);
    command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
    command
}

fn audit(scratch: &Scratch, server: &StandIn, words: &str) -> Ran {
    audit_command(scratch, server, words).output().unwrap().into()
}

/// How the replies about the target ended, in the first probe.
fn endings(report: &Value) -> Vec<&str> {
    let answers = report["probes"][0]["target"]["answers"].as_array().unwrap();
    let mut endings: Vec<_> = answers.iter().map(|it| it["ending"].as_str().unwrap()).collect();
    endings.sort_unstable();
    endings
}

#[test]
fn a_memorized_program_is_flagged_and_another_is_clean_in_both_apis() {
    for api in ["openai", "anthropic"] {
        let (scratch, server) = (programs(), StandIn::start(model));
        let old = audit(&scratch, &server, &format!("old-1.2 --json --api {api}")).exits(1).json();
        assert_eq!((&old["target"], &old["verdict"]), (&json!("old"), &json!("flagged")));
        assert_eq!(old["similarity"], 1.0);
        assert_eq!(old["probes"][1]["verdict"], "flagged");
        assert_eq!(old["requests"]["output_tokens"], 20 * QUESTIONS);

        let new = audit(&scratch, &server, &format!("new-1.2 --json --api {api}")).exits(0).json();
        assert_eq!(new["verdict"], "clean");
        assert!(new["similarity"].as_f64().unwrap() < 0.6);
        assert_eq!(new["requests"]["cached"], QUESTIONS / 2, "the baseline is asked about once");
    }
}

#[test]
fn requests_are_as_each_api_defines_them() {
    let (scratch, server) = (programs(), StandIn::start(model));
    for api in ["openai", "anthropic"] {
        audit(&scratch, &server, &format!("old-1.2 --max-requests 1 --api {api}")).exits(3);
    }
    let [openai, anthropic] = &server.requests()[..] else { panic!("expected two requests") };
    let messages = json!([{ "role": "user", "content": openai.prompt() }]);
    assert_eq!(openai.path, "/v1/chat/completions");
    assert_eq!(
        openai.body,
        json!({ "model": "m", "messages": messages, "max_tokens": 32768, "temperature": 0 })
    );
    assert_eq!(anthropic.path, "/v1/messages");
    assert_eq!(anthropic.body, json!({ "model": "m", "messages": messages, "max_tokens": 32768 }));
    assert_eq!(anthropic.headers["anthropic-version"], "2026-10-21");
    for request in [openai, anthropic] {
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(request.headers["content-type"], "application/json");
    }
}

#[test]
fn a_dry_run_counts_and_lists_the_questions_and_sends_none() {
    let (scratch, server) = (programs(), StandIn::start(model));
    assert!(audit(&scratch, &server, "old-1.2 --dry-run").exits(0).stdout.contains("16 requests"));
    let words = "old-1.2 --dry-run --json --probe recall --functions 2 --baseline x@9=new-1.2";
    let plan = audit(&scratch, &server, words).exits(0).json();
    assert_eq!(plan["requests"], 6);
    let prompt = |index: usize| plan["questions"][index]["prompt"].as_str().unwrap();
    assert!(prompt(0).contains("C function `old_") && !prompt(0).contains("(n);"));
    assert!(prompt(0).contains("file src/tool.c of the program old, version 1.2"));
    assert!(prompt(1).contains("program x, version 9"));
    assert!(server.requests().is_empty());
}

#[test]
fn a_capped_run_resumes_and_then_replays_offline() {
    let (scratch, server) = (programs(), StandIn::start(model));
    let capped = audit(&scratch, &server, "old-1.2 --json --max-requests 5").exits(3);
    assert!(capped.stderr.contains("16 requests") && capped.stderr.contains("capped at 5"));
    assert_eq!(
        (capped.json()["verdict"].as_str(), server.requests().len()),
        (Some("inconclusive"), 5)
    );
    assert!(
        audit(&scratch, &server, "old-1.2 --offline").exits(3).stdout.contains("lacks 11 answers")
    );

    let resumed = audit(&scratch, &server, "old-1.2 --json").exits(1).json();
    let replayed = audit(&scratch, &server, "old-1.2 --json --offline").exits(1).json();
    assert_eq!(resumed["probes"], replayed["probes"]);
    assert_eq!(server.requests().len(), QUESTIONS);

    audit(&scratch, &server, "old-1.2 --refresh").exits(1);
    assert_eq!(server.requests().len(), 2 * QUESTIONS);
}

#[test]
fn another_server_with_a_model_of_the_same_name_is_asked_afresh() {
    let (scratch, first, second) = (programs(), StandIn::start(model), StandIn::start(model));
    audit(&scratch, &first, "old-1.2").exits(1);
    audit(&scratch, &second, "old-1.2").exits(1);
    assert_eq!(second.requests().len(), QUESTIONS);
}

#[test]
fn a_file_of_answers_survives_an_editor_and_a_torn_line() {
    let (scratch, server) = (programs(), StandIn::start(model));
    audit(&scratch, &server, "old-1.2 --answers a.jsonl").exits(1);
    let answers = scratch.read("a.jsonl");
    let torn = &answers[..answers.len() - 20];
    let windows = format!("\u{feff}{}", torn.replace('\n', "\r\n\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [torn.as_bytes(), windows.as_bytes(), &utf16] {
        scratch.write("a.jsonl", saved);
        let ran = audit(&scratch, &server, "old-1.2 --answers a.jsonl --json").exits(1);
        assert!(ran.stderr.contains("a.jsonl: line"), "{}", ran.stderr);
        assert_eq!(ran.json()["requests"]["sent"], 1);
        audit(&scratch, &server, "old-1.2 --answers a.jsonl --offline").exits(1);
    }
}

#[test]
fn bad_input_is_named_before_anything_is_sent() {
    let (scratch, server) = (programs(), StandIn::start(model));
    scratch.write("prose/README.md", "No code here.\n");
    let refuses = |words, causes| audit(&scratch, &server, words).refuses(causes);
    refuses("missing", &["missing"]);
    refuses("prose", &["prose", "no function in C"]);
    refuses("old-1.2 --min-lines 99", &["the longest has 32", "--min-lines"]);
    refuses("base-1.2", &["all in the target"]);
    refuses("old-1.2 --answers prose/README.md", &["line 1", "not a file of answers"]);
    refuses("old-1.2 --answers typo.jsonl --offline", &["typo.jsonl"]);
    refuses("old-1.2 --key-env NO_SUCH_VARIABLE", &["--key-env"]);
    refuses("old-1.2 --corpus missing", &["missing"]);
    refuses("old-1.2 --html prose/README.md", &["--force"]);
    assert!(server.requests().is_empty());
    assert_eq!(scratch.read("prose/README.md"), "No code here.\n");
}

#[test]
fn a_corpus_can_flag_what_the_model_does_not_know() {
    let (scratch, server) = (programs(), StandIn::start(model));
    scratch
        .write("corpus.jsonl", json!({ "text": scratch.read("new-1.2/src/tool.c") }).to_string());
    let both = audit(&scratch, &server, "new-1.2 --json --corpus corpus.jsonl").exits(1).json();
    assert_eq!(
        (&both["probes"][0]["verdict"], &both["verdict"]),
        (&json!("clean"), &json!("flagged"))
    );
    let alone = scratch.sh("mirrorfuzz audit target new-1.2 --corpus corpus.jsonl --json");
    let alone = alone.exits(1).json();
    assert_eq!((&alone["corpus"], &alone["similarity"]), (&both["corpus"], &Value::Null));
}

#[test]
fn the_page_sets_answers_beside_originals_and_keeps_them_text() {
    let scratch = programs();
    let server = StandIn::start(|request| {
        request.reply(&code_for(request).replace("(n);", "(n); // <script>"), None)
    });
    let ran =
        audit(&scratch, &server, "old-1.2 --name <i>old --html page.html -o result.json --json");
    assert_eq!(ran.exits(1).stdout, scratch.read("result.json"));
    let page = scratch.read("page.html");
    assert!(page.contains("&lt;i&gt;old: flagged") && page.contains(&function("old_0")));
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script>"));
    audit(&scratch, &server, "old-1.2 --html page.html").exits(1);
    audit(&scratch, &server, "old-1.2 -o result.json").refuses(&["result.json", "--force"]);
}
