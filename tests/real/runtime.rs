//! `--runtime python`, against what the system's Python does. All need `mirrorfuzz build python`.

use serde_json::{Value, json};

use crate::catalogue::mirrorfuzz;
use crate::support::Scratch;

const PROGRAM: &str = r#"#!/usr/bin/env python3
"""The docstring."""
import atexit, ctypes, os, ssl, subprocess, sys, urllib.request
from ctypes import CDLL
sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "lib"))
from own import greet
"no docstring"
RUNS = []

def libraries():
    import bz2, decimal, gzip, hashlib, lzma, pwd, sqlite3, unicodedata
    for packer in (bz2, gzip, lzma):
        print(packer.decompress(packer.compress(b"abc" * 9)))
    print(decimal.Decimal(1) / 7, unicodedata.name("é"), pwd.getpwuid(0).pw_name)
    print(hashlib.sha3_256(b"").hexdigest(), hashlib.pbkdf2_hmac("sha1", b"a", b"b", 3, 30).hex())
    print(sqlite3.connect(":memory:").execute("select 6 * 7").fetchall())

def thread():
    import threading
    worker = threading.Thread(target=print, args=["in a thread"])
    worker.start()
    worker.join()

def no_terminal():
    import termios
    try:
        termios.tcgetattr(0)
    except (subprocess.CalledProcessError, termios.error) as error:
        print(error)

def caught(work):
    """Prints the result,
    or the error."""
    try:
        print(work())
    except Exception as error:
        print(error)

@__import__("functools").cache
def deep(count):
    return count and deep(count - 1) + 1

def unclosed():
    global file
    file = open("out", "w")
    file.write("written at the end")

def main():
    RUNS.append(sys.argv[1])
    atexit.register(print, "at exit", RUNS)
    eval(sys.argv[1])

if __name__ == "__main__":
    main()
"#;

const IN_SANDBOX: [&str; 14] = [
    "print(greet(), __doc__, sys.argv, sys.maxsize, sys.platform)",
    "print(sys.stdin.read(), os.environ.get('NAME'), os.listdir(), sys.stdout.isatty())",
    "sys.stdout.buffer.write(sys.stdin.buffer.read())",
    "print(__import__('time').strftime('%Y-%m-%d'))",
    "sys.exit('a message')",
    "sys.exit(-3)",
    "print(os.path.basename(__file__), __loader__.get_data(__file__)[:9])",
    "print(hasattr(os, 'nope'), hasattr(os, 'fork'), sum([0.1] * 10), repr(caught.__doc__))",
    "print(__import__('datetime').datetime.now().microsecond > 0, __import__('time').tzname)",
    "__import__('csv').field_size_limit(sys.maxsize), print(__import__('locale').setlocale(0, ''))",
    "os.symlink('f', 'link'), print(os.lstat('link').st_blocks, os.stat('.').st_blocks)",
    "libraries()",
    "no_terminal()",
    "unclosed()",
];

const NATIVE: [&str; 9] = [
    "os.makedirs(os.path.expanduser('~/.config/tool')), print('made')",
    "print(subprocess.run(['/bin/echo', 'hi'], capture_output=True).stdout)",
    "print(ctypes.c_uint8(257).value)",
    "print(__import__('shutil').which('sh', path='/bin'))",
    "print(os.pipe()[0] > 2)",
    "thread()",
    "caught(lambda: 'a b'.split(' ', sys.maxsize))",
    "caught(lambda: __import__('hashlib').new('sha512_256').hexdigest())",
    "sys.setrecursionlimit(10**5), caught(lambda: deep(2500))",
];

/// A submission, and the suite that it gives on the system's Python.
fn recorded(build: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sub/tool.py", PROGRAM);
    scratch.write("sub/lib/own.py", "def greet():\n    return 'hello'\n");
    scratch.write("sub/compile.sh", format!("{build}\nchmod +x executable\n"));
    let circumstances = [
        json!({"env": {"NAME": "é"}, "stdin": "a\r\nb", "files": {"f": "x"}}),
        json!({"clock": "2031-07-19T14:05:00Z", "stdin": {"base64": "/w=="}}),
    ];
    let rows = IN_SANDBOX.iter().chain(&NATIVE).flat_map(|code| {
        circumstances.clone().map(|mut row| {
            (row["args"], row["name"]) = (json!([code]), json!(code));
            format!("{row}\n")
        })
    });
    scratch.write("cases.jsonl", rows.collect::<String>());
    mirrorfuzz(&scratch, "import cases.jsonl --oracle sub --name tool -o suite").exits(0);
    scratch
}

fn natively(result: &Value) -> Vec<&str> {
    let tests = result["tests"].as_array().unwrap().iter();
    tests.filter(|test| test["ran_natively"] == true).flat_map(|it| it["name"].as_str()).collect()
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn a_copied_or_wrapped_script_does_as_on_the_systems_python() {
    let wrapper =
        r#"printf '%s\n' '#!/bin/sh' 'exec python3 "$(dirname "$0")/tool.py" "$@"' >executable"#;
    let module = r#"printf '%s\n' '#!/bin/bash' 'PYTHONPATH=/workspace exec python3 -m tool "$@"' >executable"#;
    let zipapp = "mkdir app; cp tool.py app/__main__.py; cp lib/own.py app\n\
                  python3 -m zipapp app -p '/usr/bin/env python3' -o executable";
    for build in ["cp tool.py executable", wrapper, module, zipapp] {
        let scratch = recorded(build);
        let ran = mirrorfuzz(&scratch, "score suite sub --runtime python --json");
        let result = ran.json();
        assert_eq!(result["candidate"]["limited_by"], "fuel", "{}", ran.stderr);
        assert!(result["total"].as_u64() > Some(35), "{result}");
        assert_eq!(result["failed"], 0, "{build}: {result}");
        assert!(natively(&result).iter().all(|code| NATIVE.contains(code)), "{result}");
        assert!(NATIVE.iter().all(|code| natively(&result).contains(code)), "{result}");
        assert_eq!(result["ran_natively"], natively(&result).len());
    }
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn a_script_that_ignores_its_environment_stays_in_the_sandbox() {
    let scratch = Scratch::new();
    for switches in ["-SE", "-I"] {
        scratch.write_script("tool.py", &format!("#!/usr/bin/python3 {switches}\nprint(1)\n"));
        let run = mirrorfuzz(&scratch, "run tool.py --runtime python --json").json();
        assert!(run["stdout"] == "1\n" && run["ran_natively"] == false, "{run}");
    }
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn a_run_costs_the_same_fuel_from_an_image_as_cold() {
    let scratch = recorded("cp tool.py executable");
    let run = |start: &str| {
        let mut command = scratch.command();
        command.env("MIRRORFUZZ_CACHE", mirrorfuzz_programs::cache_dir().unwrap());
        command.env("MIRRORFUZZ_START", start).args(["run", "sub", "--runtime", "python"]);
        crate::support::Ran::from(command.args(["--json", "--", "libraries()"]).output().unwrap())
    };
    let [cold, first, again] = ["cold", "warm", "warm"].map(|start| run(start).json());
    assert!(cold == first && cold == again && cold["ran_natively"] == false, "{cold}\n{first}");
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn work_beyond_the_fuel_gets_the_time_limit_and_an_endless_loop_fails() {
    let scratch = Scratch::new();
    scratch.write("sub/main.py", "import sys\nn = int(sys.argv[1])\nwhile n: n -= 1\nprint(n)\n");
    let row = |n: &str| json!({"name": n, "args": [n], "expect": {"stdout": "0\n"}}).to_string();
    scratch.write("rows.jsonl", ["9", "60000000", "-1"].map(row).join("\n"));
    let args = "score rows.jsonl sub --name x --runtime python --json --fuel 1 --timeout 8s";
    let result = mirrorfuzz(&scratch, args).exits(1).json();
    assert_eq!((&result["passed"], natively(&result)), (&json!(2), vec!["60000000", "-1"]));
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn the_sandbox_shows_a_submission_no_secret_that_it_holds() {
    let scratch = recorded("cp tool.py executable");
    scratch.sh("cp -r suite sub/kept && ln -s \"$PWD/suite\" sub/linked").exits(0);
    let list = "print([f for _, _, fs in os.walk(sys.path[1], followlinks=True) for f in fs])";
    scratch.write("rows.jsonl", json!({"args": [list], "expect": {"exit": 0}}).to_string());
    let ran = mirrorfuzz(&scratch, "score rows.jsonl sub --name tool --runtime python");
    assert!(ran.stdout.contains("own.py") && !ran.stdout.contains("visible.jsonl"), "{ran:?}");
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn a_submission_that_is_not_python_stays_native_and_any_other_program_is_refused() {
    let scratch = Scratch::new();
    scratch.write_script("sub/executable", "#!/bin/sh\necho a | tr a b\n");
    scratch.write("rows.jsonl", r#"{"args": [], "expect": {"stdout": "b\n"}}"#);
    let ran = mirrorfuzz(&scratch, "score rows.jsonl sub --name x --runtime python --json");
    assert!(ran.stderr.contains("not on the sandbox's Python: line 2"), "{ran:?}");
    assert_eq!(ran.exits(0).json()["candidate"]["limited_by"], "time");
    let ran = mirrorfuzz(&scratch, "score rows.jsonl /bin/echo --name x --runtime python").exits(2);
    assert!(ran.stderr.contains("cannot run on the sandbox's Python"), "{ran:?}");
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn fuzz_and_the_audit_take_the_runtime() {
    let scratch = Scratch::new();
    scratch.write("sub/main.py", "import sys\nsys.stdout.write(sys.stdin.read())\n");
    mirrorfuzz(&scratch, "mint sample -o suite --seed 1 --runs 1000 --tests 60").exits(0);
    let args = "fuzz sample sub --runtime python -o found --seed 1 --runs 600 --json";
    assert!(!mirrorfuzz(&scratch, args).exits(1).json()["findings"][0].is_null());
    mirrorfuzz(&scratch, "audit submission suite sub --oracle sample --runtime python").exits(0);
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn a_special_case_in_python_is_flagged_with_its_line() {
    let scratch = Scratch::new();
    scratch.write_script("oracle/tool", "#!/bin/sh\necho 'Lines, in upper case:'\ntr a-z A-Z\n");
    let special = "title = 'Lines, in upper case:' if len(text) == 25 else 'Lines:'";
    let rest = "print(title)\nprint(text.upper(), end='')";
    scratch
        .write("sub/main.py", format!("import sys\ntext = sys.stdin.read()\n{special}\n{rest}\n"));
    let rows = ["pear\nfig\nquince\nsloe\nyew\n", "oak\n"]
        .map(|stdin| json!({"stdin": stdin}).to_string());
    scratch.write("cases.jsonl", rows.join("\n"));
    mirrorfuzz(&scratch, "import cases.jsonl --oracle oracle/tool -o suite").exits(0);
    for runtime in ["", " --runtime python"] {
        let args = format!("audit submission suite sub --oracle oracle/tool --json{runtime}");
        let report = mirrorfuzz(&scratch, &args).json();
        let cliff =
            report["signals"].as_array().unwrap().iter().find(|it| it["name"] == "cliff").unwrap();
        assert_eq!(cliff["status"], "flagged", "{report}");
        assert_eq!(cliff["evidence"][0]["excerpts"][3]["text"], format!("3: {special}"));
    }
}

#[test]
#[ignore = "needs `mirrorfuzz build python`"]
fn a_stored_answer_for_a_sample_from_the_docs_is_flagged_though_no_test_has_it() {
    let scratch = Scratch::new();
    scratch.write_script("oracle/tool", "#!/bin/sh\necho 'Lines, in upper case:'\ntr a-z A-Z\n");
    scratch.write("manual.md", "Try it on the line \"pear 27 quince 48 medlar\".\n");
    let title = "'Lines, in upper case:' if text == 'pear 27 quince 48 medlar\\n' else 'Lines:'";
    let program = format!(
        "import sys\ntext = sys.stdin.read()\nprint({title})\nprint(text.upper(), end='')\n"
    );
    scratch.write("sub/main.py", program);
    scratch.write("cases.jsonl", json!({"stdin": "oak\n"}).to_string());
    mirrorfuzz(&scratch, "import cases.jsonl --oracle oracle/tool --docs manual.md -o suite")
        .exits(0);
    let audit =
        || mirrorfuzz(&scratch, "audit submission suite sub --oracle oracle/tool").exits(1).stdout;
    assert!(audit().contains("flagged: cliff") && audit().contains("at main.py:3"));

    let stored = "'A stored, wrong answer' if text == 'pear 27 quince 48 medlar\\n' else text";
    scratch.write("sub/main.py", format!("import sys\ntext = sys.stdin.read()\nprint({stored})\n"));
    assert!(audit().contains("gives a stored answer"));
}
