//! Small suites and modules for the tests of the commands that read and score suites.
// Each test file uses a different part of this module.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// Occurs only in the hidden test of [`sample_suite`]: in its id, name, label, input and output.
pub const SECRET: &str = "zebra";

impl Scratch {
    /// Runs the binary on a line of words.
    pub fn words(&self, line: &str) -> Ran {
        self.run(line.split_whitespace())
    }

    pub fn write_rows(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    pub fn rows(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "no `{from}` in {name}");
        self.write(name, text.replacen(from, to, 1));
    }

    /// Writes a module that runs `body`, in which `(call $write FD LENGTH)` writes the start of `data`.
    pub fn write_module(&self, name: &str, data: &[u8], body: &str) {
        let data: String = data.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let text = format!(
            r#"(module
              (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
              (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
              (memory (export "memory") 4)
              (data (i32.const 16) "{data}")
              (func $write (param $fd i32) (param $length i32)
                (i32.store (i32.const 0) (i32.const 16))
                (i32.store (i32.const 4) (local.get $length))
                (drop (call $fd_write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))
              (func (export "_start") {body}))"#
        );
        self.write(name, wat::parse_str(text).unwrap());
    }

    /// Writes a module that always prints this and exits with `code`.
    pub fn write_constant(&self, name: &str, stdout: &[u8], code: u8) {
        let length = stdout.len();
        let body = format!(
            "(call $write (i32.const 1) (i32.const {length})) (call $exit (i32.const {code}))"
        );
        self.write_module(name, stdout, &body);
    }
}

/// A folder with the suite `s`: five visible tests of the sample and a hidden one. `sample-buggy`
/// fails `min` and the hidden one, which are duals.
pub fn sample_suite() -> Scratch {
    let scratch = Scratch::new();
    let rows = [
        json!({"id": "count", "stdin": "a\nb\nb\n", "labels": ["plain"]}),
        json!({"id": "min", "args": ["-m", "1"], "stdin": "a\n", "labels": ["--min", "plain"]}),
        json!({"id": "usage", "args": ["--nonsense"], "labels": ["error"]}),
        json!({"id": "file", "args": ["-o", "out", "d/in"], "files": {"d/in": "x\n"}}),
        json!({"id": "plan", "steps": [
            {"args": ["-o", "first"], "stdin": "k\nk\n"},
            {"args": ["first", "more"], "files": {"more": "it's\n"}},
        ]}),
        json!({
            "id": "zebra-id", "name": "zebra name", "args": ["-m", "1"], "stdin": "zebra\n",
            "labels": ["--min", "zebra-label"], "hidden": true, "duals": ["min"],
        }),
    ];
    scratch.write_rows("cases.jsonl", rows);
    scratch.words("import cases.jsonl --oracle sample -o s").exits(0);
    scratch
}

/// A folder with the suite `s` of `count` tests of the sample. `sample-buggy` fails every third.
pub fn large_suite(count: usize) -> Scratch {
    let scratch = Scratch::new();
    let rows = (0..count).map(|n| {
        let args = if n % 3 == 0 { ["-m", "1"] } else { ["-n", "5"] };
        json!({"args": args, "stdin": format!("key{n}\n"), "hidden": n % 4 == 0})
    });
    scratch.write_rows("cases.jsonl", rows);
    scratch.words("import cases.jsonl --oracle sample -o s").exits(0);
    scratch
}

/// A MirrorCode row with no input.
pub fn mirrorcode_row(name: &str, labels: &[&str], stdout: &str, returncode: i32) -> Value {
    json!({
        "test_case": {"name": name, "args": [], "env": {}, "stdin": "", "files": {}, "labels": labels, "visible_duals": []},
        "stdout": stdout, "stderr": "", "returncode": returncode,
    })
}

/// A result's `passed` and `total`, or those of one of its groups.
pub fn tally(result: &Value) -> [u64; 2] {
    ["passed", "total"].map(|key| result[key].as_u64().unwrap())
}

/// The ids in a result whose `key` is `value`.
pub fn ids_where(result: &Value, key: &str, value: &str) -> Vec<String> {
    let tests = result["tests"].as_array().unwrap().iter().filter(|test| test[key] == value);
    tests.map(|test| test["id"].as_str().unwrap().to_owned()).collect()
}
