//! A case's clock, kinds of stream, modes and hard links, through the commands that carry them.

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::Scratch;

const COMPONENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/oracle/tests/component/guest.wasm");

/// A suite `s` of these rows, recorded from the shell.
fn shell_suite(rows: impl IntoIterator<Item = Value>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_rows("rows.jsonl", rows);
    scratch.words("import rows.jsonl --oracle /bin/sh -o s").exits(0);
    scratch
}

#[test]
fn a_folder_gives_its_modes_and_hard_links_but_not_its_owners_umask() {
    for umask in ["002", "022", "077"] {
        let scratch = Scratch::new();
        let line = format!(
            "umask {umask}; mkdir -p w/plain w/shut && cd w && touch a script own && ln a b && \
             chmod +x script && chmod 640 own && chmod 555 shut && cd .. && \
             mirrorfuzz run sample --dir w --out o && mirrorfuzz run /bin/true --dir o --json"
        );
        let json = scratch.sh(&line).exits(0).json();
        let modes = [("own", "640"), ("script", "755"), ("shut", "555")];
        let modes = modes.map(|(path, mode)| json!({"path": path, "mode": mode}));
        assert_eq!(json["modes"], json!(modes), "{umask}");
        assert_eq!(json["hard_links"], json!([{"path": "b", "target": "a"}]));
    }
}

#[test]
fn a_lost_mode_fails_a_test_and_is_shown() {
    let scratch = shell_suite([
        json!({"name": "set", "args": ["-c", "chmod 700 f"], "files": {"f": "x"}}),
        json!({"name": "kept", "args": ["-c", "echo a"], "files": {"f": "x"}}),
    ]);
    let expected =
        Vec::from_iter(scratch.rows("s/visible.jsonl").iter().map(|it| it["expect"].clone()));
    assert_eq!(expected[0], json!({"files": {"f": {"mode": "700"}}, "exit": 0}));
    assert_eq!(expected[1], json!({"stdout": "a\n", "modes": true, "exit": 0}));
    assert!(scratch.words("suite show s set").exits(0).stdout.contains("mode 700 of f"));
    scratch.words("score s /bin/sh").exits(0);
    scratch.write_script("stingy", "#!/bin/sh\neval \"$2\"; chmod 600 f\n");
    let report = scratch.words("score s ./stingy --allow /bin/sh").exits(1).stdout;
    assert!(
        ["‹mode 700›", "‹mode 644›", "‹mode 600›"].iter().all(|it| report.contains(it)),
        "{report}"
    );
    scratch.words("score s ./stingy --allow /bin/sh --compare no-files").exits(0);

    let summary = scratch.words("export s --format mirrorcode -o out.jsonl --json").exits(0).json();
    assert_eq!(summary, json!({"exported": 1, "left_out": 1, "reasons": {"modes": 1}}));
}

#[test]
fn a_plan_carries_modes_and_links_only_if_it_was_recorded_with_them() {
    let (set, show) = (["-c", "chmod 600 f; ln f g"], ["-c", "ls -l g | cut -c1-10; date +%Y"]);
    let steps = json!([{"args": set, "files": {"f": "x"}}, {"args": show, "clock": "2031-07-19"}]);
    let scratch = shell_suite([json!({"steps": steps})]);
    let row = scratch.rows("s/visible.jsonl").remove(0);
    assert_eq!(
        row["steps"][0]["expect"]["files"],
        json!({"f": {"mode": "600"}, "g": {"hard_link": "f"}})
    );
    assert_eq!(row["steps"][1]["expect"]["stdout"], "-rw-------\n2031\n");
    scratch.words("score s /bin/sh").exits(0);

    let mut without = json!({"steps": steps});
    without["steps"][0]["expect"] = json!({"files": {"g": "x"}});
    without["steps"][1]["expect"] = json!({"stdout": "-rw-r--r--\n2031\n"});
    scratch.write_rows("without.jsonl", [without]);
    scratch.words("score without.jsonl /bin/sh").exits(0);
}

#[test]
fn a_typed_case_is_added_shown_extracted_and_imported_with_all_that_it_has() {
    let scratch = shell_suite([json!({"args": ["-c", "true"]})]);
    let script =
        "date +%F; test -t 1 && test -f /dev/stdin && test a -ef b && ls -l a | cut -c1-10";
    let line = format!(
        "umask 077; mkdir w && touch w/a && ln w/a w/b && chmod 640 w/a && \
         mirrorfuzz suite add s --oracle /bin/sh --name typed --dir w --clock 2031-07-19 \
         --stdin-is file --stdout-is terminal:100x30 -- -c '{script}' && \
         mirrorfuzz suite extract s typed -o t"
    );
    let shown = scratch.sh(&line).exits(0).stdout;
    for part in ["ln -f a b && chmod 640 b", "clock at 2031-07-19T00:00:00Z", "terminal of 100x30"]
    {
        assert!(shown.contains(part), "{shown}");
    }
    assert_eq!(scratch.read("t/expected/stdout"), "2031-07-19\n-rw-r-----\n");
    assert_eq!(scratch.sh("t/run.sh /bin/sh").exits(0).stdout, scratch.read("t/expected/stdout"));
    assert!(scratch.sh("UNDER=env t/run.sh /bin/sh").stderr.contains("does not get --clock"));
    scratch.words("import t --name sh -o again").exits(0);
    let [mut again, first] = [("again", 0), ("s", 1)]
        .map(|(suite, at)| scratch.rows(&format!("{suite}/visible.jsonl")).remove(at));
    again["canary"] = first["canary"].clone();
    assert_eq!(again, first);

    let summary = scratch.words("export s --format mirrorcode -o out.jsonl --json").exits(0).json();
    assert_eq!(summary["reasons"], json!({"clock": 1}));
    scratch.words("run sample --clock yesterday").refuses(&["`yesterday` is no time"]);
}

#[test]
fn a_printed_replay_gives_the_case_back() {
    let row = json!({
        "args": ["-c", "date +%F; test -t 0 && test d/a -ef ./-b && ls -ld d d/a | cut -c1-10"],
        "files": {"d/a": {"text": "x", "mode": "200"}, "-b": {"hard_link": "d/a"}, "d": {"mode": "700"}},
        "clock": "2031-07-19", "streams": {"stdin": "terminal"},
    });
    let case = mirrorfuzz_suite::parse_row(&row.to_string()).unwrap().steps.remove(0).0;
    let replay = mirrorfuzz_suite::text::shell::replay("/bin/sh", "sh", &case);
    let ran = Scratch::new().sh(&format!("umask 077; export TMPDIR=$PWD; {replay}")).exits(0);
    assert_eq!(ran.stdout, "2031-07-19\ndrwx------\n--w-------\n");
    assert!(!replay.contains("chmod"), "an ordinary user could not read the file: {replay}");
}

#[test]
fn the_stand_in_sends_and_applies_modes_links_streams_and_a_clock() {
    let scratch = shell_suite([json!({"args": ["-c", "true"]})]);
    scratch.words("task s -o task --name sh").exits(0);
    let flags = "s --oracle /bin/sh --readable-oracle --socket task/reference.sock";
    let _server = Server::start(&scratch, flags);
    let agent = |line: &str| {
        let line = format!("umask 022; cd task/work; ref() {{ ../bin/sh -c \"$@\"; }}; {line}");
        scratch.sh(&line).exits(0).stdout
    };
    assert_eq!(agent("echo x >a; chmod 440 a; ref 'ls -l $0 | cut -c1-10' a"), "-r--r-----\n");
    let made = "ref 'chmod 600 $0; echo y >$0; ln $0 b; mkdir -m 500 d' a; test a -ef b";
    let modes = "ls -ld a b d | cut -c1-10";
    assert_eq!(agent(&format!("{made} && {modes}")), "-rw-------\n-rw-------\ndr-x------\n");
    let parted = "ref 'rm $0; echo z >$0' a b; cat a b";
    let expected = "z\ny\n-rw-r--r--\n-rw-------\ndr-x------\n";
    assert_eq!(agent(&format!("{parted}; {modes}")), expected);
    assert_eq!(agent("ref 'test -f /dev/stdin && echo file' <a"), "file\n");
    let asked = "MIRRORFUZZ_CLOCK=2031-07-19 MIRRORFUZZ_STDOUT=terminal ../bin/sh -c 'test -t 1 && date +%F'";
    assert_eq!(agent(asked), "2031-07-19\n");
}

#[test]
fn a_test_that_asks_for_what_is_lacking_is_invalid_and_the_others_are_judged() {
    let scratch = Scratch::new();
    let lacking = json!({"args": ["a"], "streams": {"stdin": "file"}, "hidden": true});
    scratch.write_rows("rows.jsonl", [lacking.clone(), json!({"args": ["z"]})]);
    let import =
        |file| scratch.run(["import", file, "--oracle", COMPONENT, "-o", "s", "--force", "--json"]);
    let imported = import("rows.jsonl").exits(0).json();
    assert_eq!((&imported["visible"], &imported["hidden"]), (&json!(1), &json!(0)));
    let reason = imported["left_out"][0]["reason"].as_str().unwrap();

    let mut rows = [lacking, scratch.rows("s/visible.jsonl").remove(0)];
    rows[0]["expect"] = json!({});
    scratch.write_rows("both.jsonl", rows.clone());
    assert!(import("both.jsonl").exits(0).stderr.contains(reason));
    let result = scratch.run(["score", "s", COMPONENT, "--json"]).exits(3).json();
    assert_eq!((&result["passed"], &result["invalid"]), (&json!(1), &json!(1)));
    assert_eq!(
        (&result["tests"][1]["error"], &result["tests"][1]["lacking"]),
        (&json!(reason), &json!(true))
    );

    rows[0]["hidden"] = json!(false);
    scratch.write_rows("both.jsonl", rows);
    import("both.jsonl").exits(0);
    assert_eq!(
        scratch.run(["score", "s", COMPONENT, "--fail-fast", "--json"]).exits(3).json()["passed"],
        1
    );
}
