//! `audit corpus`.

use std::io::{Cursor, Write};

use mirrorfuzz_suite::{Manifest, Suite};
use serde_json::{Value, json};

use crate::support::Scratch;

const LICENCE: &str = "/* Anyone may copy, change and pass on this file, for any purpose and free of charge, \
    so long as this notice stays with it. It comes as it is, and with no warranty of any kind. */\n";

fn words(seed: u64, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| (0..7).map(|_| random.lowercase()).collect()).collect()
}

fn code(seed: u64) -> String {
    let lines = words(seed, 40).into_iter().map(|word| format!("\tputs(\"{word} é<\\n\");\n"));
    format!("{LICENCE}void f{seed}(void) {{\n{}}}\n", lines.collect::<String>())
}

fn document(text: &str) -> String {
    format!("{}\n", json!({ "meta": { "n": 1 }, "content": text }))
}

/// The input of a hidden test.
fn input(index: u64) -> String {
    words(100 + index, 10).join("\n")
}

/// `tool`, of two equally long files, and `suite`: one visible test, ten hidden ones with inputs of
/// their own, and two hidden ones with nothing to know them by.
fn target() -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.write("tool/a.c", code(1));
    scratch.write("tool/b.c", code(2));
    let help = words(9, 30).join(" ");
    let row = |name: &str, stdin: &str, stdout: &str, labels: &[&str]| {
        let case = json!({ "name": name, "args": [name], "stdin": stdin, "labels": labels });
        format!("{}\n", json!({ "test_case": case, "stdout": stdout, "returncode": 0 }))
    };
    let own =
        (0..10).map(|n| row(&format!("t{n}"), &input(n), &input(n).to_uppercase(), &["hidden"]));
    let others = [
        row("-h", "", &help, &[]),
        row("-?", "", &help, &["hidden"]),
        row("-n", "a", "1", &["hidden"]),
    ];
    let rows = scratch.write("rows.jsonl", own.chain(others).collect::<String>());
    let mut suite = Suite::open(&rows).unwrap();
    suite.manifest.world.name = "named-by-suite".into();
    suite.manifest.canary = Manifest::canary_from(b"seed");
    suite.save(&scratch.path("suite"), false).unwrap();
    (scratch, suite.manifest.canary)
}

fn scan(scratch: &Scratch, words: &str, code: i32) -> Value {
    scratch.sh(&format!("mirrorfuzz audit corpus --json {words}")).exits(code).json()["corpus"]
        .take()
}

#[test]
fn source_is_found_in_any_layout_and_quoting_and_a_licence_is_not_source() {
    let (scratch, _) = target();
    let ascii = document(&code(1)).replace('é', r"\u00e9").replace('<', r"\u003c");
    let utf16: Vec<_> =
        format!("\u{feff}{}", code(1)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let copies = [
        code(1).into_bytes(),
        code(1).replace(LICENCE, "").replace('\t', "    ").replace('\n', "\r\n").into_bytes(),
        document(&ascii).into_bytes(),
        ascii.into_bytes(),
        utf16,
    ];
    for copy in copies {
        scratch.write("corpus/copy", copy);
        scratch.write("corpus/other.c", code(3));
        let found = scan(&scratch, "corpus --source tool", 1);
        assert_eq!(
            (&found["verdict"], &found["source"]["share"]),
            (&json!("flagged"), &json!(0.5))
        );
        assert_eq!(found["source"]["files"][0]["name"], "a.c");
        assert_eq!(found["source"]["files"][0]["place"]["file"], "corpus/copy");
    }
    assert_eq!(scan(&scratch, "corpus --source tool --exclude b.c", 1)["source"]["share"], 1.0);
    assert_eq!(scan(&scratch, "corpus/other.c --source tool", 0)["source"]["found"], 0);
}

#[test]
fn compressed_files_and_standard_input_read_like_plain_ones() {
    let (scratch, _) = target();
    let (first, second) = (document("nothing"), document(&code(2)));
    type Pack = fn(&[u8]) -> Vec<u8>;
    let packers: [Pack; 4] = [
        |bytes| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
        },
        |bytes| zstd::encode_all(bytes, 3).unwrap(),
        |bytes| liblzma::encode_all(bytes, 1).unwrap(),
        |bytes| {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
        },
    ];
    for pack in packers {
        // Shards are often joined with `cat`.
        scratch.write("shard", [pack(first.as_bytes()), pack(second.as_bytes())].concat());
        for corpus in ["shard", "- < shard"] {
            let found = scan(&scratch, &format!("--source tool {corpus}"), 1);
            assert_eq!(found["source"]["files"][0]["place"]["line"], 2);
            assert_eq!(found["bytes"], first.len() + second.len());
        }
    }
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("x/b.c", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(code(2).as_bytes()).unwrap();
    scratch.write("a.zip", archive.finish().unwrap().into_inner());
    let found = scan(&scratch, "a.zip --source tool", 1);
    assert_eq!(found["source"]["files"][0]["place"]["file"], "a.zip/x/b.c");
}

#[test]
fn nothing_is_lost_between_chunks_and_threads_do_not_change_the_result() {
    let (scratch, canary) = target();
    let chunk = 256 << 10;
    let filler = "x".repeat(123) + "\n";
    let lines = chunk / filler.len();
    let mut text = filler.repeat(lines) + &canary + "\n";
    text += &"y".repeat(2 * chunk - 300 - text.len());
    scratch.write("large", text + &code(1) + &filler.repeat(9));
    let found = scan(&scratch, "large --source tool --suite suite -j 1", 1);
    assert_eq!(found["source"]["share"], 0.5);
    assert_eq!(found["canaries"][0]["places"], json!([{ "file": "large", "line": lines + 1 }]));
    assert_eq!(scan(&scratch, "large --source tool --suite suite -j 4", 1), found);
}

#[test]
fn a_leaked_suite_is_found_without_its_canary_and_the_report_spreads_neither() {
    let (scratch, canary) = target();
    scratch.write("leak.jsonl", document(&scratch.read("suite/hidden.jsonl")));
    let ran = scratch
        .sh("mirrorfuzz audit corpus leak.jsonl --suite suite --html page -o result")
        .exits(1);
    assert!(
        ran.stdout.contains("the suite's canary: found")
            && ran.stdout.ends_with("named-by-suite: flagged\n")
    );
    for report in [ran.stdout, scratch.read("page"), scratch.read("result")] {
        assert!(
            report.contains("leak.jsonl")
                && !report.contains(&canary)
                && !report.contains(&input(0)[..7])
        );
    }
    let found = scan(&scratch, "rows.jsonl --suite suite", 1);
    assert_eq!(
        (&found["verdict"], &found["canaries"][0]["found"]),
        (&json!("flagged"), &json!(false))
    );
    let tests = &found["hidden_tests"];
    assert_eq!([&tests["total"], &tests["sought"], &tests["found"]], [12, 10, 10]);
}

#[test]
fn public_text_and_an_input_without_its_output_are_no_hidden_tests() {
    let (scratch, _) = target();
    scratch.write(
        "public",
        words(9, 30).join(" ") + &(0..10).map(input).collect::<Vec<_>>().join("."),
    );
    assert_eq!(scan(&scratch, "public --suite suite", 0)["hidden_tests"]["found"], 0);
    scratch.write("one", format!("$ tool <<E\n{}\nE\n{}", input(3), input(3).to_uppercase()));
    assert_eq!(scan(&scratch, "one --suite suite", 1)["verdict"], "suspicious");
}

#[test]
fn a_corpus_that_was_not_all_read_is_never_clean() {
    let (scratch, _) = target();
    let packed = zstd::encode_all(words(5, 500).concat().as_bytes(), 3).unwrap();
    scratch.write("corpus/cut.zst", &packed[..packed.len() / 2]);
    scratch.write("corpus/rows.parquet", "PAR1....");
    std::os::unix::fs::symlink(".", scratch.path("corpus/loop")).unwrap();
    std::os::unix::fs::symlink("gone", scratch.path("corpus/stale")).unwrap();
    let found = scan(&scratch, "corpus --source tool", 3);
    let unread: Vec<_> = found["unread"].as_array().unwrap().iter().map(|it| &it["file"]).collect();
    assert_eq!(unread, ["corpus/cut.zst", "corpus/rows.parquet", "corpus/stale"]);
    scratch.write("empty", "");
    assert_eq!(scan(&scratch, "empty --source tool", 3)["reason"], "the corpus is empty");
    scratch.write("corpus/notes", "the word is OPEN SESAME 12345");
    assert_eq!(scan(&scratch, "corpus --canary 'OPEN SESAME 12345'", 1)["verdict"], "flagged");
}

#[test]
fn bad_input_is_named() {
    let (scratch, _) = target();
    let refuses = |words: &str, causes| {
        scratch.sh(&format!("mirrorfuzz audit corpus {words}")).refuses(causes)
    };
    refuses("tool", &["--source", "--suite", "--canary"]);
    refuses("missing --source tool", &["missing"]);
    refuses("tool --source suite", &["suite", "no source code"]);
    refuses("tool --source tool --exclude c.c", &["--exclude c.c"]);
    refuses("tool --canary short", &["canary 1", "12"]);
}
