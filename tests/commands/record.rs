//! `record`, on a small script and the shell scripts that test it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// Prints its files, or with none its input, after `$GREETING`. `-q` reads nothing, and `-i` follows a name.
const TOOL: &str = r#"#!/bin/sh
case $1 in
-q) exit 3 ;;
-i) exec cat "$(cat "$2")" ;;
esac
printf %s "$GREETING"
cat "$@"
"#;

fn project(tests: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("project/bin/tool", TOOL);
    scratch.write_script("project/tests/run.sh", &format!("#!/bin/sh\nset -e\n{tests}"));
    scratch.write("project/tests/a.txt", "apple\n");
    scratch
}

fn record(scratch: &Scratch) -> Ran {
    let record = "mirrorfuzz record --json --program bin/tool -o ../cases.jsonl -- tests/run.sh";
    scratch.sh(&format!("cd project && export TOKEN=quagga PHRASE=quaggas-and-zebras && {record}"))
}

fn cases(scratch: &Scratch) -> Vec<Value> {
    scratch.read("cases.jsonl").lines().map(|row| serde_json::from_str(row).unwrap()).collect()
}

#[test]
fn each_call_becomes_a_case_with_what_it_needs_and_no_more() {
    let scratch = project(
        r#"export UNUSED=1
test "$(echo pear | tool)" = pear
GREETING=hi ./bin/tool tests/a.txt
work=$(mktemp -d) && cd "$work"
echo fig > b && echo b > name && echo plum > other
"$OLDPWD/bin/tool" -i name
tool "$OLDPWD/tests/a.txt" "$work/b" < other
cd / && rm -r "$work"
"#,
    );
    let result = record(&scratch).exits(0).json();
    assert_eq!([&result["calls"], &result["cases"], &result["replayed"]], [4; 3], "{result}");
    let cases = cases(&scratch);
    assert_eq!(cases[0]["stdin"], "pear\n");
    assert_eq!(cases[1]["env"], json!({"GREETING": "hi"}));
    assert_eq!(cases[1]["files"]["tests/a.txt"], "apple\n");
    assert_eq!(cases[2]["files"], json!({"name": "b\n", "b": "fig\n"}));
    assert_eq!(cases[3]["args"], json!(["dir1/a.txt", "b"]));
    assert_eq!(cases[1]["name"], "recorded from tests/run.sh");
    assert_eq!(scratch.read("project/bin/tool"), TOOL);
    assert_eq!(fs::read_dir(scratch.path("project/bin")).unwrap().count(), 1);

    scratch
        .sh("mirrorfuzz mint project/bin/tool -o s --corpus cases.jsonl --runs 50 --seed 1")
        .exits(0);
    assert!(scratch.read("s/visible.jsonl").contains(r#""stdin":"pear\n""#));
}

#[test]
fn nothing_of_the_users_comes_along() {
    let scratch = project(
        "COPY=$TOKEN tool tests/a.txt\ntool ../diary\ntool < ../diary\ntool tests/keys\nGREETING=$PHRASE. tool tests/a.txt\ntool . || true\ntool tests || true",
    );
    scratch.write("diary", "quagga\n");
    scratch.write("project/.env", "quagga\n");
    scratch.write("project/notes", "quagga\n");
    scratch.write("project/tests/.netrc", "quagga\n");
    scratch
        .sh("ln -s ../../diary project/tests/link && ln -s .netrc project/tests/keys && sleep 0.05")
        .exits(0);
    let ran = record(&scratch).exits(0);
    assert_eq!(ran.json()["left_out"], json!({"a file that the tests did not set up": 2}));
    assert_eq!(cases(&scratch).len(), 4);
    assert!(!scratch.read("cases.jsonl").contains("quagga"), "{}", scratch.read("cases.jsonl"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_call_leaves_its_caller_the_input_that_it_did_not_read() {
    let scratch =
        project("printf 'a\\nb\\nc\\n' | while read -r line; do tool -q $line || echo $?; done");
    let ran = record(&scratch).exits(0);
    assert!(ran.stderr.contains("3\n3\n3\n"), "{}", ran.stderr);
    assert_eq!(cases(&scratch).iter().filter(|case| case.get("stdin").is_none()).count(), 3);
}

#[test]
fn a_program_works_after_a_kill_and_is_put_back_by_the_next_run() {
    let scratch = project(
        "test -z \"$(ls ../once 2>/dev/null)\" && touch ../once && exec kill -9 $PPID\ntool tests/a.txt",
    );
    scratch.sh("mkdir project/bin/deps && ln project/bin/tool project/bin/deps/tool-1").exits(0);
    assert_ne!(record(&scratch).code, 0);
    for name in ["tool", "deps/tool-1"] {
        assert_eq!(scratch.sh(&format!("echo a | project/bin/{name}")).exits(0).stdout, "a\n");
    }
    record(&scratch).exits(0);
    assert_eq!(
        [scratch.read("project/bin/tool"), scratch.read("project/bin/deps/tool-1")],
        [TOOL; 2]
    );
    assert_eq!(scratch.sh("find project/bin -name '.*'").stdout, "");
}

#[test]
fn a_program_that_the_tests_build_anew_stays_and_the_user_is_told() {
    let scratch =
        project("rm bin/tool && printf '#!/bin/sh\\n' > bin/tool && chmod +x bin/tool && bin/tool");
    assert!(record(&scratch).exits(3).stderr.contains("built it again"));
    assert_eq!(scratch.read("project/bin/tool"), "#!/bin/sh\n");
    assert!(!scratch.path("cases.jsonl").exists());
}

#[test]
fn a_program_of_the_system_is_recorded_by_its_name_and_failing_tests_still_count() {
    let scratch = Scratch::new();
    let ran = scratch
        .sh("mirrorfuzz record --program sort -o cases.jsonl -- sh -c 'seq 3 | sort -r; exit 1'");
    assert!(ran.exits(0).stderr.contains("the tests ended with"));
    assert_eq!(
        (&cases(&scratch)[0]["args"], &cases(&scratch)[0]["stdin"]),
        (&json!(["-r"]), &json!("1\n2\n3\n"))
    );
    scratch.sh("mirrorfuzz record --program sort -o cases.jsonl -- true").refuses(&["--force"]);
    scratch.sh("mirrorfuzz record --program nonesuch -o new.jsonl -- true").refuses(&["nonesuch"]);
}

#[test]
fn a_script_keeps_its_name_and_its_neighbours_and_a_copy_of_it_keeps_working() {
    let scratch = project("test \"$(tool)\" = 'tool apple'\ncp bin/tool ../copy");
    scratch
        .write_script("project/bin/tool", "#!/bin/sh\necho ${0##*/} $(cat ${0%/*}/../tests/a.txt)");
    assert_eq!(record(&scratch).exits(0).json()["exit"], 0);
    assert_eq!(scratch.sh("./copy").stdout, "tool apple\n");
}
