//! Models that reason before they answer, and the limit on tokens.

use super::stand_in::{Request, StandIn, error};
use super::{QUESTIONS, audit, code_for, endings, function, model, programs};

fn limit(request: &Request) -> u64 {
    request.body["max_tokens"].as_u64().unwrap()
}

#[test]
fn a_draft_in_the_reasoning_is_never_scored() {
    let server = StandIn::start(|request| {
        let name = request.prompt().split('`').nth(1).unwrap();
        let draft = function("draft").replace("draft", name).replace("(n)", "(n + 1)");
        let draft = format!("Let me think.\n```c\n{draft}\n```\n");
        match name {
            "old_0" => request.reply(&draft, Some("length")),
            _ => request.reply(&format!("{draft}</think>\n\n{}", code_for(request)), None),
        }
    });
    let report = audit(&programs(), &server, "old-1.2 --json").exits(1).json();
    assert_eq!(endings(&report), ["complete", "complete", "complete", "cut_off_early"]);
    assert_eq!(report["similarity"], 1.0);
}

#[test]
fn only_a_reply_that_was_cut_off_is_asked_again_under_a_higher_limit() {
    let scratch = programs();
    let server = StandIn::start(|request| match request.prompt().contains("old_0") {
        true if limit(request) < 6000 => request.reply("", Some("length")),
        _ => model(request),
    });
    let run = |words: &str| audit(&scratch, &server, &format!("old-1.2 --json {words}")).json();
    let first = run("--max-tokens 4096");
    assert_eq!(run("--offline")["probes"], first["probes"]);
    let second = run("");
    assert_eq!(second["requests"]["sent"], 2);
    assert_eq!(endings(&second), ["complete"; 4]);
    assert_eq!(run("--max-tokens 4096")["probes"], first["probes"]);
    assert_eq!(run("--max-tokens 99999")["requests"]["sent"], 0);
}

#[test]
fn a_server_that_refuses_the_limit_is_asked_for_fewer_tokens() {
    let refusals = [
        ("openai", 400, "'max_tokens' is too large: the context length is 9000"),
        ("openai", 429, "Request too large for m on tokens per min"),
        ("anthropic", 400, "max_tokens: above the maximum for this model"),
    ];
    for (api, status, complaint) in refusals {
        let server = StandIn::start(move |request| match limit(request) {
            9000.. => error(status, "", complaint),
            _ => model(request),
        });
        let ran = audit(&programs(), &server, &format!("old-1.2 --api {api}")).exits(1);
        assert!(ran.stdout.contains("only 8192 tokens"), "{}", ran.stdout);
        assert_eq!(server.requests().len(), QUESTIONS + 2);
    }
}
