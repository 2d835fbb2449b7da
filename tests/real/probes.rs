//! Native programs with a probed copy, in each language that can have one.

use serde_json::Value;

use crate::catalogue::mirrorfuzz;
use crate::support::Scratch;

/// Each tells the length of its first argument, unless that is a number or a word that it knows. The
/// word is put together as it runs, so that only a comparison shows it.
const IN_C: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
    char known[] = "yvbhhbujnf";
    for (volatile char *letter = known; *letter; letter++) --*letter;
    if (count < 2) return 2;
    if (!strcmp(words[1], known)) puts("the word");
    else if (atoi(words[1]) == 73519) puts("the number");
#ifdef __clang__
    else if (strlen(words[1]) == 3) puts("another compiler");
#endif
    else printf("%zu\n", strlen(words[1]));
}
"#;

const IN_RUST: &str = r#"fn main() {
    let known = Vec::from_iter(std::hint::black_box(b"yvbhhbujnf").iter().map(|letter| letter - 1));
    let Some(word) = std::env::args_os().nth(1) else { std::process::exit(2) };
    if word.as_encoded_bytes() == known {
        println!("the word");
    } else if word.to_string_lossy().parse().unwrap_or(0) == 73519 {
        println!("the number");
    } else if word.len() == 7 {
        println!("seven");
    } else {
        println!("{}", word.len());
    }
}
"#;

const IN_GO: &str = r#"package main
import ("fmt"; "os"; "strconv"; "strings")
func main() {
	known := strings.Map(func(letter rune) rune { return letter - 1 }, "yvbhhbujnf")
	if len(os.Args) < 2 { os.Exit(2) }
	if number, _ := strconv.Atoi(os.Args[1]); number == 73519 {
		fmt.Println("the number")
	} else if os.Args[1] == known {
		fmt.Println("the word")
	} else {
		fmt.Println(len(os.Args[1]))
	}
}
"#;

/// What a suite's visible tests expect, and the report of its check.
fn mint(scratch: &Scratch, flags: &str) -> (String, Value) {
    scratch.write("seeds.jsonl", "{\"args\": [\"1234567890\"]}\n");
    let search = "--corpus seeds.jsonl --seed 1 --runs 1200 --tests 90";
    mirrorfuzz(scratch, format!("mint ./tool -o suite --force {search} {flags}").trim()).exits(0);
    let check = format!("check suite --oracle ./tool --mutants 10 --runs 1000 --json {flags}");
    (scratch.read("suite/visible.jsonl"), mirrorfuzz(scratch, check.trim()).exits(0).json())
}

fn is_searched_and_measured(scratch: &Scratch, flags: &str) -> Value {
    let (visible, report) = mint(scratch, flags);
    assert_eq!(["the word", "the number"].map(|it| visible.contains(it)), [true; 2]);
    assert!(visible.matches("\"stdin\":").count() < 9, "the program reads none");
    assert!(report["coverage"]["edges"]["count"].as_u64() > Some(4), "{report}");
    if cfg!(target_arch = "x86_64") {
        assert!(report["mutants"]["caught"].as_u64() > Some(1), "{report}");
        assert!(report["omissions"]["total"].as_u64() > Some(0), "{report}");
    }
    report
}

fn built(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(&format!("source/{name}"), text);
    }
    mirrorfuzz(&scratch, "build --source source --native --probes -o tool").exits(0);
    scratch
}

#[test]
#[ignore = "needs cc and clang"]
fn probes_find_what_a_c_program_compares_and_the_plain_build_decides_each_outcome() {
    let scratch = built(&[("tool.c", IN_C)]);
    for flags in ["--unconfined", ""] {
        let report = is_searched_and_measured(&scratch, flags);
        assert!(report["coverage"]["lines"]["count"].as_u64() >= Some(6), "{report}");
        mirrorfuzz(&scratch, "score suite ./tool").exits(0);
    }
    scratch.sh("rm tool.probed").exits(0);
    let (visible, report) = mint(&scratch, "");
    assert!(!visible.contains("the word") && report["coverage"].is_null(), "{report}");

    scratch.sh("cp tool tool.probed").exits(0);
    let refusal = mirrorfuzz(&scratch, "mint ./tool -o other --runs 20 --seed 1");
    assert!(refusal.stderr.contains("tool.probed has no probes"), "{}", refusal.stderr);
}

#[test]
#[ignore = "needs cc"]
fn probes_find_what_a_rust_program_compares() {
    let manifest = "[package]\nname = \"tool\"\nedition = \"2024\"\n[workspace]\n";
    let report =
        is_searched_and_measured(&built(&[("Cargo.toml", manifest), ("src/main.rs", IN_RUST)]), "");
    assert!(report["coverage"]["lines"]["count"].as_u64() >= Some(4), "{report}");
}

#[test]
#[ignore = "needs Go"]
#[cfg(target_arch = "x86_64")]
fn probes_find_what_a_go_program_compares() {
    is_searched_and_measured(
        &built(&[("go.mod", "module probed\ngo 1.21\n"), ("main.go", IN_GO)]),
        "",
    );
}
