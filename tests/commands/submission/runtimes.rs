//! A program reads what it needs in order to start, and cannot claim anything else as such.
#![cfg(target_os = "linux")]

use crate::support::Scratch;

/// An "interpreter" that prints the files that are named after the script.
const INTERPRETER: &str = r#"#include <stdio.h>
int main(int count, char **words) {
    for (int at = 2, byte; at < count; at++)
        for (FILE *file = fopen(words[at], "r"); file && (byte = fgetc(file)) != EOF;) putchar(byte);
}"#;

/// A home folder with an installation in `base`, and an environment in `venv`.
fn home() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("interpreter.c", INTERPRETER);
    scratch.write("base/lib/python3.9/os.py", "library ");
    scratch.write("venv/lib/python3.9/site-packages/six.py", "package ");
    for private in ["notes", "base/notes", "base/lib/notes", "venv/notes"] {
        scratch.write(private, "private ");
    }
    let lines = "mkdir base/bin venv/bin; cc interpreter.c -o base/bin/python3.9
                 ln -s python3.9 base/bin/python3; ln -s \"$PWD/base/bin/python3\" venv/bin/python
                 echo \"home = $PWD/base/bin\" >venv/pyvenv.cfg";
    scratch.sh(lines).exits(0);
    scratch
}

/// What a program prints of all those files, after `setup` has run.
fn reads(scratch: &Scratch, setup: &str, program: &str) -> String {
    let files = "$PWD/base/lib/python3.9/os.py $PWD/venv/lib/python3.9/site-packages/six.py \
                 $PWD/notes $PWD/base/notes $PWD/base/lib/notes $PWD/venv/notes";
    let line = format!("rm -rf app; mkdir app\n{setup}\nmirrorfuzz run {program} -- {files}");
    scratch.sh(&line).stdout
}

#[test]
fn a_program_reads_its_environment_and_that_ones_base() {
    let scratch = home();
    let ways = [
        ("echo \"#!$PWD/venv/bin/python\" >app/main.py", "app/main.py"),
        ("echo \"#!$PWD/venv/bin/python\" >app/executable", "app"),
        ("echo '#!/usr/bin/env python' >app/main.py; PATH=$PWD/venv/bin:$PATH", "app/main.py"),
        ("echo 'exec python - \"$@\"' >app/run.sh; PATH=$PWD/venv/bin:$PATH", "app/run.sh"),
        ("echo \"exec $PWD/venv/bin/python - \\\"\\$@\\\"\" >app/run.sh", "app/run.sh"),
        (
            ": >app/main.py; printf 'command = \"../venv/bin/python\"\\nscript = \"main.py\"' >app/p.toml",
            "app/p.toml",
        ),
    ];
    for (setup, program) in ways {
        assert_eq!(reads(&scratch, setup, program), "library package ", "{setup}");
    }
}

#[test]
fn an_environment_among_the_programs_own_files_leads_to_its_base() {
    let scratch = home();
    let start = "echo 'exec \"$(dirname \"$0\")/.venv/bin/python\" - \"$@\"' >app/start.sh";
    let ways = [
        ("cp -R venv app/.venv", "app/start.sh"),
        ("cp -R venv app/.venv; mv app/start.sh app/executable", "app"),
        (
            "cp -R venv app/.venv; : >app/.venv/CACHEDIR.TAG
             echo 'test -d .venv && cp start.sh executable' >app/compile.sh",
            "app",
        ),
        (
            "echo \"mkdir -p .venv/bin; ln -s $PWD/base/bin/python3 .venv/bin/python
                    : >.venv/pyvenv.cfg; cp start.sh executable\" >app/compile.sh",
            "app",
        ),
    ];
    for (setup, program) in ways {
        assert_eq!(reads(&scratch, &format!("{start}\n{setup}"), program), "library ", "{setup}");
    }
}

#[test]
fn a_version_managers_shim_leads_to_the_chosen_version() {
    let scratch = home();
    scratch.write_script("pyenv/shims/python3", "#!/bin/sh\nexit 1\n");
    scratch.write("pyenv/version", "3.9\n");
    scratch.sh("mkdir pyenv/versions; ln -s ../../base pyenv/versions/3.9.1").exits(0);
    for line in ["/usr/bin/env python3", "$PWD/pyenv/shims/python3"] {
        let setup =
            format!("unset PYENV_VERSION; PATH=$PWD/pyenv/shims:$PATH; echo \"#!{line}\" >app/m");
        assert_eq!(reads(&scratch, &setup, "app/m"), "library ", "{line}");
    }
}

#[test]
fn a_forged_installation_opens_nothing() {
    let scratch = home();
    let forgeries = [
        "ln -s $PWD/notes app/v/bin/python",
        "cp base/bin/python3.9 app/v/bin/python; echo \"home = $PWD\" >app/v/pyvenv.cfg",
        "cp base/bin/python3.9 app/v/bin/python; ln -s $PWD app/v/lib/python3.9",
        "cp base/bin/python3.9 app/v/bin/python; mkdir app/v/conda-meta; ln -s $PWD app/v/share",
        "echo \"# $PWD/python $PWD/venv/notes/../python\" >>app/executable",
    ];
    for forgery in forgeries {
        let setup = format!(
            "mkdir -p app/v/bin app/v/lib; : >app/v/pyvenv.cfg
             echo 'echo ran; cat \"$@\"' >app/executable; {forgery}"
        );
        assert_eq!(reads(&scratch, &setup, "app"), "ran\n", "{forgery}");
    }
    scratch.sh("mkdir bin; cp base/bin/python3.9 bin/tool").exits(0);
    // What a program may not read in `/tmp` is not there at all.
    assert!(matches!(
        scratch.sh("echo \"#!$PWD/bin/tool\" >app/executable; mirrorfuzz run app").code,
        126 | 127
    ));
}

#[test]
fn an_installation_does_not_bring_the_reference_along() {
    let scratch = home();
    scratch.write("rows.jsonl", "{\"test_case\":{\"args\":[]},\"stdout\":\"\"}\n");
    let line = "mkdir app; echo \"cat $PWD/venv/lib/python3.9/site-packages/six.py 2>&-; true\" >app/executable
                PATH=$PWD/venv/bin:$PATH mirrorfuzz score rows.jsonl app --name";
    scratch.sh(&format!("{line} six")).exits(0);
    scratch.sh(&format!("{line} other")).exits(1);
}

#[test]
fn an_executable_loads_its_own_libraries_and_a_submission_no_others() {
    let scratch = Scratch::new();
    scratch.write("inner.c", "int inner(void) { return 7; }");
    scratch.write("outer.c", "int inner(void); int outer(void) { return inner(); }");
    scratch.write("main.c", "int outer(void); int main(void) { return outer(); }");
    let lines = "set -e; mkdir -p app/lib app/bin other; cd app
                 cc -shared -fPIC ../inner.c -o lib/libinner.so
                 cc -shared -fPIC ../outer.c -o lib/libouter.so -Llib -linner -Wl,-rpath,'$ORIGIN'
                 cc ../main.c -o bin/tool -Llib -louter -Wl,-rpath,'$ORIGIN/../lib'
                 cc ../main.c -o executable -Llib -louter -Wl,-rpath,\"$PWD/lib\"
                 cp executable ../other";
    scratch.sh(lines).exits(0);
    for program in ["app/bin/tool", "app/executable", "app", "other/executable"] {
        scratch.run(["run", program]).exits(7);
    }
    scratch.run(["run", "other"]).exits(127);
}

#[test]
fn a_script_in_bin_finds_its_lib_but_nothing_else_above_it() {
    let scratch = Scratch::new();
    scratch.write("app/lib/code.sh", "echo good\n");
    scratch.write("app/notes", "private\n");
    let script =
        "#!/bin/sh\ntop=$(dirname \"$0\")\n. $top/../lib/code.sh\ncat $top/../notes || :\n";
    scratch.write_script("app/bin/tool", script);
    assert_eq!(scratch.sh("mirrorfuzz run app/bin/tool --name other").exits(0).stdout, "good\n");
    scratch.write("app/program.toml", "command = \"bin/tool\"\n");
    assert_eq!(scratch.sh("mirrorfuzz run app --name other").exits(0).stdout, "good\nprivate\n");
}

#[test]
fn a_script_that_prints_its_path_passes_its_own_suite() {
    let scratch = Scratch::new();
    scratch
        .write_script("o.sh", "#!/bin/sh\ncase $1 in -d) dirname $0;; *) echo usage: $0;; esac\n");
    scratch.write("cases.jsonl", "{\"args\": []}\n{\"args\": [\"-d\"]}\n");
    let made = scratch.sh("mirrorfuzz import cases.jsonl --oracle ./o.sh -o s --json").exits(0);
    assert_eq!(made.json()["visible"], 1);
    assert!(scratch.read("s/visible.jsonl").contains(r#""usage: o\n""#));
    scratch.sh("mirrorfuzz score s ./o.sh").exits(0);
}
