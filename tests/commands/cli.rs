//! What holds for every command.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::suites::sample_suite;
use crate::support::Scratch;

/// The commands that the help of `words` lists.
fn commands_under(scratch: &Scratch, words: &[&str]) -> Vec<String> {
    let help = scratch.run(words.iter().chain(&["--help"])).exits(0).stdout;
    let listing = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listing
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(String::from).collect()
}

#[test]
fn each_command_shows_an_example() {
    let scratch = Scratch::new();
    let mut commands: Vec<Vec<String>> = commands_under(&scratch, &[])
        .into_iter()
        .filter(|name| name != "audit")
        .map(|name| vec![name])
        .collect();
    commands.extend(
        commands_under(&scratch, &["audit"]).into_iter().map(|name| vec!["audit".into(), name]),
    );
    assert!(commands.len() > 12);
    for words in commands {
        let help = scratch.run(words.iter().map(String::as_str).chain(["--help"])).exits(0).stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(
            examples.contains(&format!("mirrorfuzz {}", words.join(" "))),
            "{words:?} has no example"
        );
    }
}

#[test]
fn completions_and_the_man_page_cover_the_flags() {
    let scratch = Scratch::new();
    for target in ["bash", "zsh", "fish", "man"] {
        let text = scratch.run(["completions", target]).exits(0).stdout.replace("\\-", "-");
        assert!(text.contains("agree-with") && text.contains("reference-source"), "{target}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = Scratch::new()
        .command()
        .current_dir("/")
        .args(["completions", "zsh"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_no_success() {
    let ran = Scratch::new().sh("mirrorfuzz completions bash > /dev/full").exits(3);
    assert!(ran.stderr.contains("standard output"));
}

#[test]
fn no_color_turns_colours_off() {
    let scratch = Scratch::new();
    scratch.run(["mint", "sample", "-o", "s", "--runs", "50", "--seed", "1"]).exits(0);
    let has_colour = |variables: &str| {
        scratch
            .sh(&format!("{variables} mirrorfuzz score s sample"))
            .exits(0)
            .stdout
            .contains('\x1b')
    };
    assert!(has_colour("env -u NO_COLOR CLICOLOR_FORCE=1"));
    assert!(!has_colour("CLICOLOR_FORCE=1 NO_COLOR=1"));
}

#[test]
fn a_misspelled_program_is_told_the_nearest_name() {
    let scratch = Scratch::new();
    scratch.run(["mint", "sampel", "-o", "s"]).refuses(&["did you mean `sample`"]);
    scratch.run(["mint", "nothing-like-it", "-o", "s"]).refuses(&["build --list"]);
}

#[test]
fn two_outputs_that_are_one_file_are_refused_before_any_work() {
    let scratch = sample_suite();
    scratch.sh("ln -s . here; ln -s r dangling; : >one; ln one twin").exits(0);
    for line in [
        "score s sample --html r --junit r",
        "score s sample -o r --html here/new/../r",
        "merge missing.json -o dangling --junit r",
        "report missing.json --csv one --html twin",
        "audit corpus cases.jsonl --suite s -o r --html ./r",
        "audit submission s sample -o r --html r",
        "fuzz sample sample --runs 1 -o r --html r",
    ] {
        scratch.words(&format!("{line} --force")).refuses(&["the same file"]);
    }
    for line in ["score s sample -o r --html r/a", "fuzz sample sample -o r --html r/suite.toml"] {
        scratch.words(line).refuses(&["overlaps"]);
    }
    assert!(!scratch.path("r").exists());
    scratch.words("score s sample --html /dev/null --junit /dev/null").exits(0);
    scratch.words("fuzz sample sample --runs 1 -o r --html r/report.html").exits(0);
}

#[test]
fn no_output_replaces_an_input_or_a_part_of_a_suite_even_with_force() {
    let scratch = sample_suite();
    scratch.write_constant("a.wasm", b"a", 0);
    scratch.write("program.toml", "module = 'a.wasm'");
    scratch.write("sub/main.py", "print()");
    scratch.words("score s sample --shard 1/1 -o results/1.json").exits(0);
    scratch.sh("ln s/hidden.jsonl hard; ln -s s/hidden.jsonl soft").exits(0);
    let state = || scratch.sh("find . | sort; cat s/* results/* sub/* *.*").stdout_bytes;
    let before = state();
    for (line, cause) in [
        ("score s sample -o s/hidden.jsonl --force", "own files"),
        ("score s sample --junit soft --force", "own files"),
        ("score s sample --html hard --force", "read from s"),
        ("report results --html s/docs/page.html", "own files"),
        ("export s --format mirrorcode -o s/visible.jsonl --force", "own files"),
        ("run sample --out s/docs", "own files"),
        ("known add s abc -r why --file s/suite.toml", "own files"),
        ("score s a.wasm -o ./a.wasm --force", "read from a.wasm"),
        ("score s program.toml -o a.wasm --force", "a file of program.toml"),
        ("score s sub --html sub/main.py --force", "read from sub"),
        ("score s sample --failed results/1.json --html results/1.json --force", "--failed"),
        ("merge results/1.json -o results/1.json --force", "read from results/1.json"),
        ("report results --csv results/1.json --force", "read from results"),
        ("shrink sample sample-buggy --case cases.jsonl -o cases.jsonl --force", "--case"),
        ("import s/visible.jsonl -o s --force", "read from s/visible.jsonl"),
        ("score s sample -o results --force", "is a directory"),
        ("score s sample -o a.wasm/r.json", "not a directory"),
    ] {
        scratch.words(line).refuses(&[cause]);
    }
    assert!(state() == before);
    for _ in 0..2 {
        scratch.words("score s sample -o s/r.json --html s/r.html --force").exits(0);
        scratch.words("report results --csv results/r.csv --force").exits(0);
    }
}

#[test]
fn a_file_that_shows_a_hidden_test_is_its_owners_alone() {
    let scratch = sample_suite();
    let script = "umask 022
        mirrorfuzz score s sample-buggy --shard 1/1 -o plain.json --html page
        mirrorfuzz score s sample-buggy --shard 1/1 -o shown.json --html page --junit xml --reveal
        cat shown.json >copy.json
        mirrorfuzz merge copy.json -o merged.json
        mirrorfuzz merge plain.json -o plain-merged.json
        mirrorfuzz export s --format mirrorcode -o rows
        mirrorfuzz export s --format mirrorcode -o plain-rows --only visible
        mirrorfuzz shrink sample sample-buggy --case s --id zebra-id --runs 5 -o small";
    scratch.sh(script);
    let mode = |name| scratch.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["shown.json", "page", "xml", "merged.json", "rows", "small"].map(mode), [0o600; 6]);
    assert_eq!(["plain.json", "plain-merged.json", "plain-rows"].map(mode), [0o644; 3]);
}

#[test]
fn a_file_that_only_quotes_a_report_is_not_taken_for_one() {
    let scratch = sample_suite();
    scratch.words("score s sample --html page --junit xml").exits(0);
    for (flag, name) in [("--html", "page"), ("--junit", "xml")] {
        scratch.write("notes", format!("Mine:\n{}", scratch.read(name)));
        scratch.words(&format!("score s sample {flag} notes")).refuses(&["notes", "--force"]);
    }
}

#[test]
fn a_suite_that_is_called_after_its_program_can_be_replaced() {
    let scratch = sample_suite();
    for _ in 0..2 {
        scratch.words("import cases.jsonl --oracle sample -o sample --force").exits(0);
    }
}
