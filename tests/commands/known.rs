//! Known differences: the `known` command, and `fuzz --known` as a gate.

use serde_json::Value;

use crate::support::{Ran, Scratch};

const KEY_ORDER: &str = "[[known]]\nreason = \"keys are sorted\"\njson = \"key-order\"\n";

/// A script that prints the length of its argument in an object, and a rewrite that sorts the keys
/// and then runs `fault`, which may change `$n`.
fn lengths(fault: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("length", "#!/bin/sh\necho \"{\\\"size\\\": ${#1}, \\\"ok\\\": true}\"\n");
    rewrite(&scratch, fault);
    scratch.write("seeds.jsonl", "{\"args\":[\"one two\"]}\n{\"args\":[\"one zap two\"]}\n");
    scratch
}

fn rewrite(scratch: &Scratch, fault: &str) {
    let script =
        format!("#!/bin/sh\nn=${{#1}}\n{fault}\necho \"{{\\\"ok\\\": true, \\\"size\\\": $n}}\"\n");
    scratch.write_script("rewrite", &script);
}

fn fuzz(scratch: &Scratch, flags: &[&str]) -> Ran {
    let words =
        "fuzz ./length ./rewrite -o d --corpus seeds.jsonl --seed 1 --runs 24 --json".split(' ');
    scratch.run(words.chain(flags.iter().copied()))
}

fn id_of_first(report: &Value) -> &str {
    report["findings"][0]["id"].as_str().unwrap()
}

#[test]
fn a_known_order_of_keys_does_not_hide_a_bug_behind_it() {
    let scratch = lengths("case $1 in *zap*) n=99;; esac");
    scratch.write("known.toml", KEY_ORDER);
    let report = fuzz(&scratch, &["--known", "known.toml"]).exits(1).json();
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][0]["command"], "length zap");
    assert_eq!(report["known"][0]["stale"], false);
    rewrite(&scratch, "");
    fuzz(&scratch, &["--known", "known.toml", "--deny-stale"]).exits(0);
}

#[test]
fn an_added_finding_passes_the_gate_until_it_goes_stale() {
    let scratch = lengths("");
    scratch.write("known.toml", "# Ours.");
    let report = fuzz(&scratch, &[]).exits(1).json();
    let add = || {
        scratch.run([
            "known",
            "add",
            "d",
            &id_of_first(&report)[..6],
            "--reason",
            "it's \"sorted\"",
        ])
    };
    add().exits(0);
    let file = scratch.read("known.toml");
    assert!(
        file.starts_with("# Ours.\n\n[[known]]") && file.contains("json = \"key-order\""),
        "{file}"
    );
    add().refuses(&["known.toml", "already"]);
    assert!(scratch.run(["known", "list"]).exits(0).stdout.contains("it's \"sorted\""));

    let gated = fuzz(&scratch, &["--known", "known.toml", "--deny-stale"]).exits(0).json();
    assert_eq!(gated["fixed"], Value::Array(Vec::new()));
    assert_eq!(gated["dormant"][0]["status"], "known");
    assert_eq!(scratch.sh("mirrorfuzz known list --json").exits(0).json()["known"][0]["line"], 3);
    std::fs::copy(scratch.path("length"), scratch.path("rewrite")).unwrap();
    let stale = fuzz(&scratch, &["--known", "known.toml"]).exits(0).json();
    assert_eq!(
        (&stale["known"][0]["stale"], &stale["known"][0]["line"]),
        (&true.into(), &3.into())
    );
    fuzz(&scratch, &["--known", "known.toml", "--deny-stale"]).exits(1);
    add().refuses(&["is fixed"]);
}

#[test]
fn accepting_one_bug_of_the_sample_leaves_the_others() {
    let scratch = Scratch::new();
    let fuzz = |flags: &str| {
        let words = format!("fuzz sample sample-buggy -o d --seed 1 --runs 3000 --json{flags}");
        let findings =
            scratch.run(words.split(' ')).exits(1).json()["findings"].as_array().unwrap().clone();
        findings.into_iter().find(|finding| finding["features"].to_string().contains("--min"))
    };
    let finding = fuzz("").unwrap();
    scratch.run(["known", "add", "d", finding["id"].as_str().unwrap(), "-r", "exclusive"]).exits(0);
    assert_eq!(fuzz(" --known known.toml"), None);
}

#[test]
fn the_file_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let saved = format!("\u{feff}\r\n{}ticket = 17\r\n", KEY_ORDER.replace('\n', "\r\n"));
    scratch
        .write("known.toml", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let ran = scratch.run(["known", "list", "--json"]).exits(0);
    assert_eq!(ran.json()["known"][0]["json"], "key-order");
    assert!(ran.stderr.contains("line 2: the key `ticket` is ignored"), "{}", ran.stderr);
}

#[test]
fn a_faulty_entry_is_refused_with_its_line() {
    let scratch = Scratch::new();
    for (entry, cause) in [
        ("kind = \"crash\"", "needs a `reason`"),
        ("reason = \"x\"\noption = [\"-a\"]", "hide every difference"),
        ("reason = \"x\"\nkind = \"crash\"\noption = [\"-a\"]", "write `options`"),
        ("reason = \"x\"\nsort_lines = true\nstdin = \"a\"", "write `input`"),
        ("reason = \"x\"\nargs = \"(\"", "unclosed group"),
        ("reason = \"x\"\nexit_codes = { two = 5 }", "no exit code"),
        ("reason = \"x\"\nkind = \"odd\"", "wrong-answer"),
    ] {
        scratch.write("known.toml", format!("{KEY_ORDER}\n[[known]]\n{entry}\n"));
        scratch.run(["known", "list"]).refuses(&["known.toml: line ", cause]);
    }
    scratch.run(["known", "add", "nowhere", "abc", "-r", "x"]).refuses(&["nowhere", "no campaign"]);
}
