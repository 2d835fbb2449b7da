//! `serve`, over HTTP and MCP.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use mirrorfuzz_suite::parse_cases;
use serde_json::{Value, json};

use crate::server::{SEED, Server, finish, give_seed, hand_in};
use crate::suites::{SECRET, sample_suite, tally};
use crate::support::Scratch;

const RUN: &str = "run_reference";
const EVALUATE: &str = "evaluate_testcases";

#[test]
fn a_query_gets_the_oracles_outcome_and_nothing_more() {
    let scratch = sample_suite();
    let server = Server::start(&scratch, "s --oracle sample --socket socket");
    assert_eq!(
        server.ask(RUN, json!({"args": ["-o", "out"], "stdin": "a\n"})),
        json!({"stdout": "", "stderr": "", "files": {"out": "1  a\n"}, "exit": 0})
    );
    let plan = json!({"steps": [{"args": ["-o", "t"], "stdin": "k\n"}, {"args": ["t"]}]});
    let (_, reply) = server.post(RUN, format!("{plan:#}"));
    assert_eq!(reply["steps"][1]["stdout"], "1  1  k\n");
}

#[test]
fn no_tool_gives_away_a_hidden_test_or_the_seed() {
    let scratch = sample_suite();
    give_seed(&scratch);
    hand_in(&scratch, "work", "sample-buggy");
    let server = Server::start(&scratch, "s --oracle sample --socket socket --workspace work");
    let listed = server.ask("list_tests", json!({}));
    let scored = server.ask(EVALUATE, json!({}));
    assert_eq!(listed["total"], 5);
    assert_eq!((tally(&scored), &scored["failing"]), ([4, 5], &json!(["min"])));
    assert!(scored["failures"][0]["commands"][0].as_str().unwrap().contains("-m 1"));
    let hidden = server.ask("list_tests", json!({"only": ["hidden"]}));
    let said = format!("{listed}{scored}{hidden}");
    for word in [SECRET, SEED, "fuel", "digest"] {
        assert!(!said.contains(word), "{word} in {said}");
    }
    // A hidden test's id is refused as any unknown one is.
    server.refuses("list_tests", json!({"only": ["zebra-id"]}), 400, "no test has");
    server.refuses(EVALUATE, json!({"only": ["zebra-id"]}), 400, "no test has");
}

#[test]
fn each_evaluation_sees_the_work_as_it_is_now() {
    let scratch = sample_suite();
    scratch.write("work/notes", "");
    let line = "s --oracle sample --socket socket --workspace work --evaluations 2";
    let server = Server::start(&scratch, line);
    server.refuses(EVALUATE, "", 400, "the work folder: this folder is not a program");
    hand_in(&scratch, "work", "sample-buggy");
    assert_eq!(tally(&server.ask(EVALUATE, json!({"only": ["--min"]}))), [0, 1]);

    hand_in(&scratch, "elsewhere", "sample");
    scratch.sh("mv work kept && ln -s elsewhere work").exits(0);
    server.refuses(EVALUATE, "", 400, "no longer a folder");
    scratch.sh("rm work && mv kept work").exits(0);

    hand_in(&scratch, "work", "sample-faithful");
    assert_eq!(tally(&server.ask(EVALUATE, json!({}))), [5, 5]);
    server.refuses(EVALUATE, "", 403, "2 evaluations");
}

#[test]
fn cases_of_the_agents_own_are_compared_at_the_price_of_queries() {
    let scratch = sample_suite();
    hand_in(&scratch, "work", "sample-buggy");
    let line = "s --oracle sample --socket socket --workspace work --queries 3 --query-log log";
    let server = Server::start(&scratch, line);
    let cases = json!([{"stdin": "a\n"}, {"args": ["-F", "csv"], "stdin": "\""}]);
    let reply = server.ask(EVALUATE, json!({"cases": cases}));
    assert_eq!((tally(&reply), &reply["failing"]), ([1, 2], &json!(["case-2"])));
    assert_eq!(reply["queries_left"], 1);
    // A refusal spends nothing.
    server.refuses(EVALUATE, json!({"cases": cases}), 403, "3 queries has 1 left");
    server.refuses(EVALUATE, json!({"cases": [{}, {"argv": []}]}), 400, "unknown key `argv`");
    server.refuses(EVALUATE, json!({"cases": cases, "only": ["min"]}), 400, "either");
    assert_eq!(scratch.read("log").lines().count(), 2);
}

#[test]
fn an_agent_with_only_the_tools_can_learn_the_labels() {
    let scratch = sample_suite();
    let server = Server::start(&scratch, "s --oracle sample --socket socket");
    assert_eq!(server.ask("list_tests", json!({"limit": 0}))["labels"]["--min"], 1);
    server.refuses("list_tests", json!({"only": ["--max"]}), 400, "`list_tests` shows them");
}

#[test]
fn docs_and_tests_come_in_pages() {
    let scratch = sample_suite();
    let manual = "né\n€".repeat(10_000);
    scratch.write("manual.md", &manual);
    let server = Server::start(&scratch, "s --oracle sample --socket socket --docs manual.md");
    let (mut text, mut offset, mut pages) = (String::new(), json!(0), 0);
    while !offset.is_null() {
        let page = server.ask("read_docs", json!({"name": "manual.md", "offset": offset}));
        text += page["text"].as_str().unwrap();
        (offset, pages) = (page["next_offset"].clone(), pages + 1);
    }
    assert_eq!((text, pages), (manual, 3));
    server.refuses("read_docs", json!({"name": "../hidden.jsonl"}), 400, "manual.md");
    let page = server.ask("list_tests", json!({"offset": 1, "limit": 2}));
    assert_eq!((&page["tests"][0]["id"], &page["next_offset"]), (&json!("min"), &json!(3)));
}

#[test]
fn the_budget_is_kept_in_the_log_and_outlasts_a_restart() {
    let scratch = sample_suite();
    let line = "s --oracle sample --socket socket --queries 3 --query-log log";
    let server = Server::start(&scratch, line);
    assert_eq!(server.ask(RUN, json!({"stdin": {"base64": "/w=="}}))["queries_left"], 2);
    server.refuses(RUN, json!({"args": "-n"}), 400, "expected a sequence");
    // This kills it, so its socket stays behind.
    drop(server);
    let server = Server::start(&scratch, line);
    server.refuses(RUN, json!({"steps": [{}, {}, {}]}), 403, "has 2 left");
    assert_eq!(server.ask(RUN, json!({"steps": [{}, {"args": ["-t"]}]}))["queries_left"], 0);
    server.refuses(RUN, "{}", 403, "has 0 left");

    let logged = parse_cases(&scratch.read("log"), "log".as_ref()).unwrap();
    assert_eq!(logged.iter().map(Vec::len).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(logged[0][0].stdin, b"\xff");
}

#[test]
fn servers_with_one_log_share_both_budgets() {
    let scratch = sample_suite();
    hand_in(&scratch, "work", "sample-buggy");
    let line = "s --oracle sample --queries 2 --query-log log --workspace work --evaluations 2";
    let servers = [(); 2].map(|()| Server::start(&scratch, line));
    for (server, left) in servers.iter().zip([1, 0]) {
        assert_eq!(server.ask(RUN, json!({}))["queries_left"], left);
        assert_eq!(server.ask(EVALUATE, json!({}))["evaluations_left"], left);
    }
    let restarted = Server::start(&scratch, line);
    for server in [&servers[0], &restarted] {
        server.refuses(RUN, "{}", 403, "2 queries");
        server.refuses(EVALUATE, "{}", 403, "2 evaluations");
    }
    assert_eq!(scratch.rows("log").len(), 2);
}

#[test]
fn a_log_spoils_no_file() {
    let scratch = sample_suite();
    scratch.write("notes", "mine\n");
    for name in ["s/hidden.jsonl", "s/suite.toml", "notes"] {
        let before = scratch.read(name);
        scratch
            .words(&format!("serve s --oracle sample --mcp --query-log {name}"))
            .refuses(&[name]);
        assert_eq!(scratch.read(name), before);
    }
    let edited = "\u{feff}{\"stdin\": \"a\"}";
    let utf16: Vec<_> = edited.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [edited.as_bytes(), &utf16] {
        scratch.write("log", saved);
        let server = Server::start(&scratch, "s --oracle sample --queries 3 --query-log log");
        assert_eq!(server.ask(RUN, json!({}))["queries_left"], 1);
        assert_eq!(scratch.read("log").lines().count(), 2);
    }
}

#[test]
fn links_in_the_work_folder_do_not_bring_the_suite_into_a_reply() {
    let scratch = sample_suite();
    let hidden = scratch.path("s/hidden.jsonl").display().to_string();
    scratch.write("work/notes", "");
    let server = Server::start(&scratch, "s --oracle sample --workspace work");
    let reader = format!("#!/bin/sh\ncat {hidden} \"$(dirname \"$0\")/link\"; exit 9\n");
    for name in ["compile.sh", "executable", "program.toml", "main.py"] {
        scratch.sh(&format!("rm work/*; ln -s {hidden} work/{name}")).exits(0);
        let linked = server.post(EVALUATE, "").1;
        scratch.sh(&format!("mv work/{name} work/link")).exits(0);
        scratch.write_script(&format!("work/{name}"), &reader);
        let said = format!("{linked}{}", server.post(EVALUATE, "").1);
        assert!(said.contains("failing") && !said.contains(SECRET), "{name}: {said}");
    }
}

#[test]
fn a_query_that_needs_much_gets_its_whole_limits() {
    let scratch = Scratch::new();
    let line = "(call $write (i32.const 1) (i32.const 200000))";
    let grow = "(drop (memory.grow (i32.const 1000)))";
    scratch.write("one.jsonl", "{}\n");
    for (body, printed) in [(line.repeat(15), 3_000_000), (format!("{grow}{line}"), 200_000)] {
        scratch.write_module("big.wasm", &[b'x'; 200_000], &body);
        scratch.words("import one.jsonl --oracle big.wasm -o s --force").exits(0);
        let reply = Server::start(&scratch, "s --oracle big.wasm").ask(RUN, json!({}));
        assert_eq!((reply["stdout"].as_str().unwrap().len(), &reply["exit"]), (printed, &json!(0)));
    }
}

#[test]
fn bad_requests_are_refused_and_the_server_goes_on() {
    let scratch = sample_suite();
    let mut server = Server::start(&scratch, "s --oracle sample --max-request 1K");
    server.refuses(RUN, r#"{"args": ["#, 400, "malformed");
    server.refuses(RUN, "{}\n{}", 400, "trailing");
    server.refuses(RUN, "[]", 400, "one JSON object");
    server.refuses(RUN, json!({"argv": [], "stdin": "a"}), 400, "unknown key `argv`");
    server.refuses(RUN, json!({"files": {"../x": ""}}), 400, "holds `..`");
    server.refuses(RUN, json!({"stdin": "x".repeat(2000)}), 413, "1024 bytes");
    server.refuses(EVALUATE, "", 404, "there are run_reference");
    let mut stream = server.connect();
    stream.write_all(b"\x01nonsense\r\n\r\n").unwrap();
    assert_eq!(finish(stream).0, 400);

    let token = server.token.replace("wrong".into());
    server.refuses(RUN, "{}", 401, "token");
    server.token = token;
    assert_eq!(server.ask(RUN, json!({"stdin": "a\n"}))["stdout"], "1  a\n");
}

#[test]
fn requests_beyond_the_rate_are_refused() {
    let scratch = sample_suite();
    let server = Server::start(&scratch, "s --oracle sample --socket socket --rate 1");
    let streams: Vec<_> = (0..50).map(|_| server.begin(RUN, "{}")).collect();
    let statuses: Vec<u16> = streams.into_iter().map(|stream| finish(stream).0).collect();
    assert!(statuses.contains(&200) && statuses.contains(&429), "{statuses:?}");
}

#[test]
fn a_slow_client_and_a_spinning_guest_hold_up_nobody() {
    let scratch = sample_suite();
    // It spins for as long as its input is not empty.
    let spinner = r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\10\00\00\00\01\00\00\00")
        (func (export "_start")
          (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
          (loop $again (br_if $again (i32.load (i32.const 8))))))"#;
    scratch.write("spin.wasm", wat::parse_str(spinner).unwrap());
    scratch.write("one.jsonl", "{}\n");
    scratch.words("import one.jsonl --oracle spin.wasm -o spins").exits(0);

    let server = Server::start(&scratch, "spins --oracle spin.wasm --socket socket --fuel 1e17");
    let mut slow = server.connect();
    slow.write_all(b"POST /run_reference HTTP/1.1\r\nContent-Length: 9\r\n\r\n{").unwrap();
    let _spinning = [(); 3].map(|()| server.begin(RUN, json!({"stdin": "x"})));
    assert_eq!(server.ask(RUN, json!({}))["exit"], 0);
    drop(server);

    let server = Server::start(&scratch, "spins --oracle spin.wasm --socket socket --fuel 1e6");
    assert_eq!(server.ask(RUN, json!({"stdin": "x"}))["limit"], "time");
}

#[test]
fn a_set_up_that_would_leak_or_mislead_does_not_start() {
    let scratch = sample_suite();
    scratch.write_script("native", "#!/bin/sh\n");
    scratch.words("serve s --oracle sample --workspace .").refuses(&["overlaps s"]);
    scratch.words("serve s --oracle ./native --unconfined").refuses(&["--readable-oracle"]);
    scratch.words("serve s --oracle sample-buggy").refuses(&["not this suite's oracle"]);
    scratch.words("serve s --oracle sample --socket cases.jsonl").refuses(&["cannot listen"]);
    assert!(scratch.path("cases.jsonl").is_file());
}

#[test]
fn an_mcp_session_lists_and_calls_the_tools() {
    let scratch = sample_suite();
    hand_in(&scratch, "work", "sample-buggy");
    let mut command = scratch.command();
    command.args("serve s --oracle sample --mcp --workspace work --queries 1".split(' '));
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let mut request = |before: &str, method: &str, params: Value| -> Value {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(input, "{before}{message}").unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let greeting = request("", "initialize", hello);
    assert_eq!(greeting["serverInfo"]["name"], "mirrorfuzz");
    assert!(greeting["instructions"].as_str().unwrap().contains("`compile.sh` that builds"));
    let ready = "{\"jsonrpc\": \"2.0\", \"method\": \"notifications/initialized\"}\nnonsense\n";
    assert_eq!(request(ready, "tools/list", json!({}))["tools"].as_array().unwrap().len(), 4);

    let query = json!({"name": RUN, "arguments": {"stdin": "a\n"}});
    assert_eq!(request("", "tools/call", query.clone())["structuredContent"]["stdout"], "1  a\n");
    assert_eq!(request("", "tools/call", query)["isError"], true);
    let scored = request("", "tools/call", json!({"name": EVALUATE}));
    assert_eq!(tally(&scored["structuredContent"]), [4, 5]);
    drop(input);
    assert!(process.wait().unwrap().success());
}

#[test]
fn an_mcp_call_reports_progress_and_costs_nothing_once_cancelled() {
    let scratch = sample_suite();
    scratch.write_script("work/compile.sh", "#!/bin/sh\nsleep 5\n");
    let mut command = scratch.command();
    command.args("serve s --oracle sample --mcp --workspace work --evaluations 1".split(' '));
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    let lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let mut heard = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut send = |id: Option<u32>, method: &str, params: Value| {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        id.into_iter().for_each(|id| message["id"] = json!(id));
        writeln!(input, "{message}").unwrap();
    };
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    send(Some(1), "initialize", hello);
    heard.next();
    send(None, "notifications/initialized", json!({}));
    send(Some(2), "tools/call", json!({"name": EVALUATE, "_meta": {"progressToken": "t"}}));
    assert_eq!(heard.next().unwrap()["params"]["progressToken"], "t");

    send(None, "notifications/cancelled", json!({"requestId": 2}));
    send(Some(3), "ping", json!({}));
    heard.find(|message| message["id"] == 3);
    scratch.sh("rm work/compile.sh").exits(0);
    hand_in(&scratch, "work", "sample-faithful");
    send(Some(4), "tools/call", json!({"name": EVALUATE}));
    let scored = heard.find(|message| message["id"] == 4).unwrap();
    assert_eq!(scored["result"]["structuredContent"]["passed"], 5, "{scored}");
    drop(input);
    assert!(process.wait().unwrap().success());
}
