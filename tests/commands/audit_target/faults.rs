//! What servers do wrong, and what the client makes of it.

use std::time::Duration;

use serde_json::json;

use super::stand_in::{Response, StandIn, error};
use super::{KEY, QUESTIONS, audit, code_for, endings, model, programs};

const AT_ONCE: &str = "retry-after: 0\r\n";

#[test]
fn passing_faults_are_tried_again() {
    let server = StandIn::start(|request| match request.number {
        0 => error(500, AT_ONCE, "broken"),
        1 => error(529, AT_ONCE, "overloaded"),
        2 => error(408, AT_ONCE, "slow"),
        3 => error(400, "x-should-retry: true\r\nretry-after: 0\r\n", "odd"),
        5 => Response::Raw(""),
        7 => Response::Raw("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"choi"),
        9 => Response::Whole(200, String::new(), "<html>Gateway</html>".into()),
        11 => request.reply("", None),
        13 => Response::Silence,
        _ => model(request),
    });
    let report = audit(&programs(), &server, "old-1.2 --json --concurrency 1 --timeout 2s");
    let report = report.exits(1).json();
    assert_eq!(report["notes"].as_array().unwrap().len(), 1, "{}", report["notes"]);
    assert_eq!(report["requests"]["sent"], server.requests().len());
    let prompts: Vec<_> = server.requests().iter().map(|it| it.prompt().to_owned()).collect();
    for failed in [0, 1, 2, 3, 5, 7, 9, 11, 13] {
        assert_eq!(prompts[failed], prompts[failed + 1], "request {failed}");
    }
}

#[test]
fn the_client_waits_as_long_as_the_server_or_the_user_asks() {
    let server = StandIn::start(|request| match request.number {
        0 => error(429, "retry-after: 1\r\n", "slow down"),
        _ => model(request),
    });
    audit(&programs(), &server, "old-1.2 --rate 300 --max-requests 6").exits(3);
    let times: Vec<_> = server.requests().iter().map(|request| request.arrived).collect();
    assert!(times[1] - times[0] >= Duration::from_secs(1));
    assert!(times[5] - times[0] >= Duration::from_millis(1000 + 4 * 200));
}

#[test]
fn a_server_that_keeps_failing_is_given_up_on_and_nothing_of_it_is_kept() {
    let scratch = programs();
    let server = StandIn::start(|request| match request.number {
        0..9 => error(503, AT_ONCE, "down \x1b[2J"),
        _ => model(request),
    });
    let ran = audit(&scratch, &server, "old-1.2 --retries 2 --concurrency 1").exits(3);
    assert!(ran.stdout.contains("3 questions in a row failed"), "{}", ran.stdout);
    assert!(ran.stdout.contains("status 503: down") && !ran.stdout.contains('\x1b'));
    assert_eq!(server.requests().len(), 9);
    assert_eq!(audit(&scratch, &server, "old-1.2 --json").exits(1).json()["requests"]["cached"], 0);
}

#[test]
fn one_question_that_the_server_rejects_does_not_hold_up_the_rest() {
    let server = StandIn::start(|request| match request.prompt().contains("old_2") {
        true => error(400, "", "the prompt is too long"),
        false => model(request),
    });
    let report = audit(&programs(), &server, "old-1.2 --json").exits(1).json();
    assert_eq!(endings(&report), ["complete", "complete", "complete", "failed"]);
    assert_eq!(server.requests().len(), QUESTIONS);
}

#[test]
fn a_lasting_fault_costs_one_request() {
    let elsewhere = StandIn::start(model);
    let no_credit = json!({ "error": { "message": "pay", "code": "insufficient_quota" } });
    let faults = [
        (401, String::new(), "{}".to_owned(), 2, "refuses the key"),
        (404, String::new(), "{\"error\":\"no such model\"}".to_owned(), 2, "no such model"),
        (307, format!("location: {}\r\n", elsewhere.url), String::new(), 2, "redirect"),
        (429, String::new(), no_credit.to_string(), 3, "out of credit"),
        (429, "retry-after: 7200\r\n".to_owned(), String::new(), 3, "wait 2h"),
    ];
    for (status, headers, body, code, words) in faults {
        let server =
            StandIn::start(move |_| Response::Whole(status, headers.clone(), body.clone()));
        let ran = audit(&programs(), &server, "old-1.2").exits(code);
        assert!((ran.stdout + &ran.stderr).contains(words), "{words}");
        assert_eq!(server.requests().len(), 1);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_reasoning_model_is_asked_in_the_parameters_that_it_takes() {
    let server = StandIn::start(|request| {
        match ["max_tokens", "temperature"].iter().find(|name| request.body.get(name).is_some()) {
            Some(name) => error(400, "", &format!("Unsupported parameter: '{name}'")),
            None => model(request),
        }
    });
    assert!(audit(&programs(), &server, "old-1.2").exits(1).stdout.contains("temperature of 0"));
    let requests = server.requests();
    assert_eq!(requests.len(), QUESTIONS + 2);
    assert_eq!(requests[2].body["max_completion_tokens"], 32768);
}

#[test]
fn cut_off_empty_and_refused_replies_are_told_apart_and_never_pass_for_ignorance() {
    let apis = [("openai", "length", "content_filter"), ("anthropic", "max_tokens", "refusal")];
    for (api, cut_off, refused) in apis {
        let server = StandIn::start(move |request| match request.prompt().split('`').nth(1) {
            Some("new_0") => request.reply(&code_for(request)[..600], Some(cut_off)),
            Some("new_1") => request.reply("", Some(cut_off)),
            Some("new_2") => request.reply("", None),
            Some("new_3") => request.reply("", Some(refused)),
            _ => model(request),
        });
        let report = audit(&programs(), &server, &format!("new-1.2 --json --api {api}"));
        let report = report.exits(3).json();
        assert_eq!(endings(&report), ["cut_off", "cut_off_early", "empty", "refused"]);
        assert_eq!(report["probes"][0]["target"]["scored"], 1);
    }
}

#[test]
fn keys_that_the_server_echoes_reach_no_output_and_no_file() {
    const IN_QUERY: &str = "query-secret-42";
    let scratch = programs();
    let server = StandIn::start(|request| {
        let echo = format!("{} {}", request.headers["authorization"], request.path);
        match request.number {
            0 => error(400, "", &echo),
            _ => {
                request.reply(&code_for(request).replace("(n);", &format!("(n); // {echo}")), None)
            }
        }
    });
    let words =
        format!("old-1.2 --json --html page.html --base-url {}/v1?key={IN_QUERY}", server.url);
    let ran = audit(&scratch, &server, &words);
    assert_eq!(server.requests()[0].path, format!("/v1/chat/completions?key={IN_QUERY}"));
    let written = [ran.stdout, scratch.read("cache/answers/m.jsonl")];
    assert!(written.iter().all(|text| text.contains("Bearer [redacted]")));
    for text in written.iter().chain([&ran.stderr, &scratch.read("page.html")]) {
        assert!(!text.contains(KEY) && !text.contains(IN_QUERY), "{text}");
    }
}
