//! `run`, and the ways of naming a program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::Opening;
use mirrorfuzz_suite::text::shell::replay;

use crate::support::Scratch;

fn module(body: &str) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(module
             (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
             (memory (export "memory") 1)
             (func (export "_start") {body}))"#
    ))
    .unwrap()
}

fn with_files(line: &str, files: &[(&str, &str)]) -> Case {
    let entry = |(path, text): &(&str, &str)| {
        (RelPath::new(path).unwrap(), Entry::File(text.as_bytes().into()))
    };
    Case { files: files.iter().map(entry).collect(), ..Case::with_args(["-c", line]) }
}

#[test]
fn the_exit_code_tells_how_a_module_ended() {
    let scratch = Scratch::new();
    let ends =
        [("(call $exit (i32.const 200))", 200), ("unreachable", 134), ("(loop (br 0))", 124)];
    for (body, code) in ends {
        scratch.write("m.wasm", module(body));
        let ran = scratch.run(["run", "m.wasm", "--fuel", "1e5"]).exits(code);
        assert_eq!(ran.stderr.is_empty(), code == 200, "{}", ran.stderr);
    }
}

#[test]
fn bytes_pass_through_unchanged() {
    let scratch = Scratch::new();
    let args = [
        b"run".as_slice(),
        b"/bin/sh",
        b"--env",
        b"V=\xfe",
        b"--",
        b"-c",
        b"cat; printf %s \"$V\" '\xff'",
    ];
    let ran = scratch.run_with_stdin(args.map(OsStr::from_bytes), b"\0\x1b").exits(0);
    assert_eq!(ran.stdout_bytes, b"\0\x1b\xfe\xff");
}

#[test]
fn the_folder_is_copied_in_and_can_be_saved_out() {
    let scratch = Scratch::new();
    scratch.write("before/deep/a", "1\n");
    let line = "mirrorfuzz run /bin/sh --dir before --out after -- -c 'echo 2 >>deep/a'";
    scratch.sh(line).exits(0);
    assert_eq!([scratch.read("before/deep/a"), scratch.read("after/deep/a")], ["1\n", "1\n2\n"]);
    scratch.sh(line).refuses(&["after", "not an empty folder"]);
}

#[test]
fn json_holds_the_whole_outcome() {
    let line = "mirrorfuzz run /bin/sh --json -- -c \"printf '\\377'; echo a >f; exit 3\"";
    let json = Scratch::new().sh(line).exits(3).json();
    assert_eq!((&json["stdout"]["base64"], &json["end"]["exit"]), (&"/w==".into(), &3.into()));
    assert_eq!(
        json["changes"],
        serde_json::json!([{"path": "f", "kind": "file", "contents": "a\n"}])
    );
}

#[test]
fn a_replay_command_gives_the_outcome_of_its_case() {
    let mut case = with_files("cat - 'a b/-c'; echo \"$0 $V\"", &[("a b/-c", "%s\n")]);
    case.stdin = b"\xff\n".into();
    case.env.insert(b"V".into(), b"it's".into());
    let ran =
        Scratch::new().sh(&format!("TMPDIR=$PWD; {}", replay("/bin/sh", "sh", &case))).exits(0);
    assert_eq!(ran.stdout_bytes, b"\xff\n%s\nsh it's\n");
}

#[test]
fn what_is_no_program_is_refused_by_name() {
    let scratch = Scratch::new();
    let sound = module("");
    scratch.write("short.wasm", &sound[..sound.len() - 2]);
    scratch.write("empty.wasm", "");
    scratch.write("notes.txt", "text");
    scratch.write("plain", b"\x7fELF");
    scratch.write("folder/file", "");
    let causes = [
        ("missing.wasm", "no such file"),
        ("short.wasm", ""),
        ("empty.wasm", ""),
        ("notes.txt", "not a WASI module"),
        ("plain", "chmod +x"),
        ("folder", "compile.sh"),
    ];
    for (name, cause) in causes {
        scratch.run(["run", name]).refuses(&[name, cause]);
    }
    scratch.run(["run", "sample", "--dir", "nowhere"]).refuses(&["nowhere"]);
    scratch.run(["run", "/bin/sh", "--allow", "nowhere"]).refuses(&["nowhere"]);
    scratch.run(["run", "sample", "--env", "V"]).refuses(&["KEY=VALUE"]);
}

#[test]
fn a_file_wins_over_a_name_and_a_name_over_a_folder() {
    let scratch = Scratch::new();
    scratch.write("sample/suite.toml", "");
    assert!(scratch.run(["run", "sample", "--", "--help"]).exits(0).stdout.contains("sample"));
    scratch.write("sample-buggy", module("(call $exit (i32.const 9))"));
    scratch.run(["run", "sample-buggy"]).exits(9);
}

#[test]
fn a_script_is_started_under_the_programs_name_beside_its_files() {
    let scratch = Scratch::new();
    scratch.write("own/main.sh", "basename \"$0\"; cat \"$(dirname \"$0\")/data\"\n");
    scratch.write("own/data", "text");
    assert_eq!(scratch.run(["run", "own/main.sh"]).exits(0).stdout, "main\ntext");
    assert_eq!(scratch.run(["run", "own/main.sh", "--name", "jq"]).exits(0).stdout, "jq\ntext");
}

#[test]
fn a_manifest_gives_a_command_its_arguments_environment_and_files() {
    let scratch = Scratch::new();
    let library = scratch.write("library/data", "text");
    scratch.write("own/main.sh", "echo \"$V $*\"; cat \"$1\"\n");
    let manifest = "\u{feff}command = 'sh'\r\n\r\nargs = ['-e', 'main.sh']\r\nnotes = 1\r\n\
                    [env]\r\nV = 'v'\r\n[[mount]]\r\nhost = '../library'\r\n";
    scratch.write("own/program.toml", manifest);
    let ran = scratch.run(["run", "own/program.toml", "--", library.to_str().unwrap()]).exits(0);
    assert_eq!(ran.stdout, format!("v {}\ntext", library.display()));
}

#[test]
fn a_module_sees_its_mounts_but_not_the_secrets_in_them() {
    let scratch = Scratch::new();
    scratch.write("own/words", "apple\n");
    scratch.write("own/suite/hidden.jsonl", "apple\n");
    let manifest = "module = 'sample'\n[[mount]]\nhost = '.'\nguest = '/data'\n";
    let manifest = scratch.write("own/program.toml", manifest);
    let opening = Opening::default().hiding([scratch.path("own/suite")]);
    let reads = |opening: &Opening, path: &str| {
        let program = Program::open(manifest.as_os_str(), opening).unwrap();
        let run = program.run(&Case::with_args([path]), &World::new("sample")).unwrap();
        run.outcome.stdout.ends_with(b"apple\n")
    };
    assert!(reads(&opening, "/data/words") && !reads(&opening, "/data/suite/hidden.jsonl"));
    assert!(reads(&Opening::default(), "/data/suite/hidden.jsonl"));
}

#[test]
fn a_module_is_given_its_script_below_app() {
    let scratch = Scratch::new();
    scratch.write("own/words.txt", "apple\n");
    scratch.write("own/.env", "key\n");
    scratch.write("own/program.toml", "module = 'sample'\nscript = 'words.txt'\n");
    assert!(scratch.run(["run", "own/program.toml"]).exits(0).stdout.ends_with("apple\n"));
    let ran = scratch.run(["run", "own/program.toml", "--", "/app/.env"]);
    assert!(ran.code != 0 && !ran.stdout.contains("key"), "{ran:?}");
}

#[test]
fn a_broken_manifest_is_named_with_its_cause() {
    let scratch = Scratch::new();
    let causes = [
        ("name = 'x'\nargs = 3\n", "line 2"),
        ("module = 'a'\ncommand = 'b'\n", "exactly one"),
        ("module = 'gone.wasm'\n", "gone.wasm"),
        ("command = 'no-such-command'\n", "PATH"),
        ("module = 'sample'\n[[mount]]\nhost = '.'\n", "guest"),
        (
            "module = 'sample'\narg = ['-r']\n",
            "line 2: the key `arg` means nothing here; write `args`",
        ),
        ("module = 'sample'\n[[mounts]]\n", "write `mount`"),
        ("command = 'sh'\n[[mount]]\nhost = '.'\nargs = []\n", "above the first table"),
        ("format = 2\nmodule = 'sample'\n", "newer"),
    ];
    for (text, cause) in causes {
        scratch.write("program.toml", text);
        scratch.run(["run", "program.toml"]).refuses(&["program.toml", cause]);
    }
}

#[test]
fn a_plan_keeps_one_tree_and_lays_each_steps_files_over_it() {
    let steps = [
        with_files("echo 1 >>log; ln -s /etc in-the-way; rm old", &[("old", "")]),
        with_files("echo 2 >>log; cat log in-the-way/new; ls", &[("in-the-way/new", "3\n")]),
    ];
    let sh = Program::open("/bin/sh".as_ref(), &Opening::default()).unwrap();
    let runs = sh.run_plan(&steps, &World::new("sh")).unwrap();
    assert_eq!(runs[1].outcome.stdout, b"1\n2\n3\nin-the-way\nlog\n");
    assert_eq!(runs[1].outcome.changes.len(), 1);
}

#[test]
fn a_component_is_told_from_a_module() {
    let guest = concat!(env!("CARGO_MANIFEST_DIR"), "/oracle/tests/component/guest.wasm");
    let json = Scratch::new().run(["run", guest, "--json", "--", "zebra"]).exits(0).json();
    assert_eq!((&json["kind"], &json["stdout"]), (&"component".into(), &"zebra".into()));
}

#[test]
fn a_script_that_has_its_name_already_does_not_show_its_folder() {
    let scratch = Scratch::new();
    scratch.write_script("own/tool", "#!/bin/sh\necho \"$0: failed\"\n");
    assert_eq!(scratch.run(["run", "own/tool"]).exits(0).stdout, "tool: failed\n");
}
