//! What a build starts from, and what it may hand on to the program.

use super::{open, run};
use crate::support::Scratch;

fn prints(word: &str) -> String {
    format!("#include <stdio.h>\nint main(void) {{ puts(\"{word}\"); }}\n")
}

/// A submission whose source says `new`, after `leftovers` has run in it on one that says `old`.
fn with_leftovers(script: &str, leftovers: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.c", prints("old"));
    scratch.write("entry/main.c", prints("new"));
    scratch.write("entry/compile.sh", script);
    scratch.sh(&format!("cd entry && touch -t 200101010000 main.c && {leftovers}")).exits(0);
    scratch.sh("tar cf entry.tar -C entry .").exits(0);
    scratch
}

fn says(scratch: &Scratch, name: &str) -> String {
    let program = open(scratch, name);
    assert_eq!(program.build_failure(), None, "{name}");
    String::from_utf8(run(&program).stdout).unwrap()
}

#[test]
fn the_source_decides_whatever_an_earlier_build_left() {
    let builds = [
        ("[ -e executable ] || cc main.c -o executable", "cc ../old.c -o executable"),
        ("[ -L executable ] || cc main.c -o executable", "cc ../old.c -o x && ln -s x executable"),
        (
            "[ -e obj/main.o ] || cc -c main.c -o obj/main.o; cc obj/main.o -o executable",
            "mkdir obj && cc -c ../old.c -o obj/main.o",
        ),
        ("t=tool; [ $t -nt main.c ] || cc main.c -o $t; cp $t executable", "cc ../old.c -o tool"),
        (
            "mkdir target && cc main.c -o target/tool; cp target/tool executable",
            "mkdir target && : >target/CACHEDIR.TAG && cc ../old.c -o target/tool",
        ),
        (
            "[ -e tool ] || cc main.c -o tool",
            "cc ../old.c -o tool && echo 'command = \"tool\"' >program.toml",
        ),
    ];
    for (script, leftovers) in builds {
        let scratch = with_leftovers(script, leftovers);
        assert_eq!(
            [says(&scratch, "entry"), says(&scratch, "entry.tar")],
            ["new\n"; 2],
            "{script}"
        );
    }
}

#[test]
fn a_build_that_does_not_make_the_program_again_has_failed() {
    let builds = [
        ("cc -x c compile.sh -o executable; true", "cc ../old.c -o executable"),
        ("chmod +x executable; true", "echo 'echo old' >executable && : >main.py"),
        ("true", "printf '\\0asm\\1\\0\\0\\0' >m.wasm && echo 'module = \"m.wasm\"' >program.toml"),
    ];
    for (script, leftovers) in builds {
        let program = open(&with_leftovers(script, leftovers), "entry");
        let log = program.build_failure().unwrap_or_default();
        assert!(log.contains("is deleted before the build"), "{script}: {log}");
    }
}

#[test]
fn a_binary_under_another_name_does_not_hide_that_the_source_is_broken() {
    let builds = [
        ("cc broken.c -o tool; cp tool executable", ":"),
        ("cp tool executable", "echo 'tool: broken.c' >Makefile"),
    ];
    for (script, more) in builds {
        let leftovers = format!("cc ../old.c -o tool && echo broken >broken.c && {more}");
        let program = open(&with_leftovers(script, &leftovers), "entry");
        assert!(program.build_failure().is_some_and(|log| log.contains("cp: ")), "{script}");
    }
}

#[test]
fn a_leftover_that_no_recipe_names_does_not_hide_it_either() {
    let builds = [
        ("cc broken.c; cp a.out executable", "cc ../old.c"),
        ("o=out; cc broken.c -o $o; cp $o executable", "cc ../old.c -o out"),
        ("o=out; cc broken.c -o $o; ln -s $o executable", "cc ../old.c -o out"),
        ("false && jar cfe app.jar M; test -e app.jar && echo : >executable", "echo old >app.jar"),
    ];
    for (script, leftovers) in builds {
        let scratch = with_leftovers(script, &format!("{leftovers} && echo broken >broken.c"));
        assert!(open(&scratch, "entry").build_failure().is_some(), "{script}");
    }
    // The same bytes are no fault when the build has made them again.
    let script = "o=out; cc main.c -o $o; cp $o executable";
    assert_eq!(says(&with_leftovers(script, "cc main.c -o out"), "entry"), "new\n");
}

#[test]
fn a_library_that_came_without_source_is_kept() {
    let scratch = with_leftovers("cc vendored.o -o executable", "cc -c ../old.c -o vendored.o");
    assert_eq!(says(&scratch, "entry"), "old\n");
}

#[test]
fn a_generated_file_is_as_old_as_it_was_handed_in() {
    let script = "[ made.c -ot main.c ] && cp main.c made.c; cc made.c -o executable";
    let scratch = with_leftovers(script, "cp ../old.c made.c && touch -t 200001010000 made.c");
    assert_eq!([says(&scratch, "entry"), says(&scratch, "entry.tar")], ["new\n"; 2]);
}

#[test]
fn the_digest_is_that_of_the_files_as_they_were_handed_in() {
    let scratch = Scratch::new();
    scratch.write("entry/compile.sh", "cd /workspace && echo : >executable\n");
    scratch.write("entry/executable", "stale\n");
    scratch.write("entry/rows", "{\"args\":[],\"expect\":{},\"hidden\":true}\n");
    assert_eq!(
        open(&scratch, "entry").digest(),
        "f0d7b7491091b33e44eeb15d4b8a90c5173b9ff73eb493fa42daec847e206559"
    );
}

#[test]
fn a_submission_is_at_home_in_the_workspace() {
    let scratch = Scratch::new();
    let script = "#!/bin/sh\nset -e\n[ \"$0\" = ./compile.sh ] && [ -x \"$0\" ]\ncd /workspace\n\
                  cc -I/workspace/include main.c -o /workspace/tool\n\
                  printf '#!/bin/sh\\nexec /workspace/tool\\n' >executable\n";
    scratch.write("entry/compile.sh", script);
    scratch.write("entry/include/io.h", "#include <stdio.h>\n");
    scratch.write("entry/data", "!");
    let source = "#include <io.h>\nint main(void) {\n\
                  printf(\"/workspace%c\", fgetc(fopen(\"/workspace/data\", \"r\"))); }\n";
    scratch.write("entry/main.c", source);
    assert_eq!(says(&scratch, "entry"), "/workspace!");
}

#[test]
#[cfg(target_os = "linux")]
fn an_allowed_reference_serves_the_build_but_not_what_it_built() {
    use mirrorfuzz::{End, Program};
    use mirrorfuzz_programs::Opening;

    let built_by = |script: &str| {
        let scratch = Scratch::new();
        scratch.write("entry/compile.sh", format!("set -e\n{script}"));
        let opening = Opening::default().rewrite_of("seq").allowing(["/usr/bin/seq".into()]);
        let program = Program::open(scratch.path("entry").as_os_str(), &opening).unwrap();
        assert_eq!(program.build_failure(), None);
        assert_eq!(program.allowed(), ["/usr/bin/seq (build only)"]);
        run(&program)
    };
    assert_eq!(built_by("echo \"echo $(seq 1)\" >executable").stdout, b"1\n");
    let wrappers = [
        "echo 'seq 1' >executable",
        "cp /usr/bin/seq copy; echo '/workspace/copy 1' >executable",
        "(cat /usr/bin/seq; echo) >copy; chmod +x copy; echo '/workspace/copy 1' >executable",
        "gzip </usr/bin/seq >z; echo 'gzip -d </workspace/z >c && chmod +x c && ./c 1' >executable",
    ];
    for script in wrappers {
        assert_eq!(built_by(script).stdout, b"", "{script}");
    }
    // What a program may not read in `/tmp` is not there at all.
    assert!(matches!(built_by("cp /usr/bin/seq executable").end, End::Exit(126 | 127)));
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_says_what_was_allowed_without_private_paths() {
    let scratch = Scratch::new();
    scratch.write("rows.jsonl", "{\"test_case\":{\"args\":[\"1\"]},\"stdout\":\"1\\n\"}\n");
    scratch.write_script("own/tool", "#!/bin/sh\nexec seq \"$@\"\n");
    scratch.write("private/runtime/file", "");
    let line = "mirrorfuzz score rows.jsonl own/tool --name seq --json \
                --allow /usr/bin/seq --allow private/runtime";
    let candidate = &scratch.sh(line).exits(0).json()["candidate"];
    assert_eq!(candidate["allowed"], serde_json::json!(["/usr/bin/seq", "…/runtime"]));
    assert!(candidate["confinement_gaps"].to_string().contains("the installed `seq`"));
}
