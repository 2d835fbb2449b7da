//! `shrink`, on the sample.

use crate::support::Scratch;

const FRUIT: &str = "apple 3\nZebra 4\npear 1\napple 2\nplum 9\n";

#[test]
fn only_what_the_difference_needs_is_left() {
    let scratch = Scratch::new();
    let words =
        "shrink sample sample-buggy --json -o small.jsonl -- -f 1 -s 2 --total -i --percent";
    let shrunk = scratch.run_with_stdin(words.split(' '), FRUIT).exits(1).json();
    assert_eq!(shrunk["finding"]["command"], "printf 'Z' | sample -i");
    let again = scratch.run("shrink sample sample-buggy --case small.jsonl".split(' ')).exits(1);
    assert!(again.stdout.contains("wrong answer") && again.stdout.contains("From 4 bytes to 4"));
    scratch.run_with_stdin(words.split(' '), FRUIT).refuses(&["small.jsonl", "--force"]);
}

#[test]
fn the_kind_of_difference_is_kept_where_a_smaller_case_has_another() {
    let scratch = Scratch::new();
    scratch.write_script("oracle", "#!/bin/sh\necho fine\n");
    scratch.write_script("rewrite", "#!/bin/sh\ncase $1 in *zap*) echo wrong;; *) exit 1;; esac\n");
    let ran =
        scratch.run(["shrink", "./oracle", "./rewrite", "--json", "--", "one zap two", "three"]);
    assert_eq!(ran.exits(1).json()["finding"]["command"], "oracle zap");
}

#[test]
fn a_case_keeps_what_it_needs_to_pass_the_screens() {
    let scratch = Scratch::new();
    let oracle = "#!/bin/sh\ncase $* in *fixed*) echo 7;; *) od -An -N8 -x /dev/urandom;; esac\n";
    scratch.write_script("oracle", oracle);
    scratch.write_script("rewrite", "#!/bin/sh\necho wrong\n");
    let ran = scratch.sh("mirrorfuzz shrink ./oracle ./rewrite --json -- one fixed two");
    assert_eq!(ran.exits(1).json()["finding"]["command"], "oracle fixed");
}

#[test]
fn the_printed_replay_can_be_pasted_although_an_argument_holds_a_line_break() {
    let scratch = Scratch::new();
    scratch.write_script("oracle", "#!/bin/sh\necho one\n");
    scratch
        .write_script("rewrite", "#!/bin/sh\ncase $1 in *'\n'*) echo two;; *) echo one;; esac\n");
    let shown = scratch.run(["shrink", "./oracle", "./rewrite", "--", "a\nb"]).exits(1).stdout;
    let replay = shown.split_once("replay: ").unwrap().1.split_once("\n\nFrom").unwrap().0;
    assert_eq!(scratch.sh(replay).stdout, "two\n", "{replay}");
}

#[test]
fn a_case_with_no_difference_or_no_verdict_is_not_shrunk() {
    let scratch = Scratch::new();
    let agreed = scratch.run_with_stdin(["shrink", "sample", "sample-faithful", "--", "-i"], FRUIT);
    assert!(agreed.exits(0).stdout.contains("agree"));
    let starved =
        scratch.run_with_stdin("shrink sample sample-buggy --fuel 10 -- -i".split(' '), FRUIT);
    assert!(starved.exits(3).stderr.contains("the oracle hits a limit"));
    scratch.write("two.jsonl", "{}\n{}\n");
    scratch
        .run("shrink sample sample-buggy --case two.jsonl".split(' '))
        .refuses(&["two.jsonl", "2 cases"]);
}
