use mirrorfuzz_engine::reference::Accident;
use mirrorfuzz_programs::{Opening, Program};

use crate::{input, reference};

/// The accident that a shell script shows on some input.
fn accident(script: &str, stdin: &str) -> Option<Accident> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tool");
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    let tool =
        reference(&Program::open(path.as_os_str(), &Opening::default().unconfined(true)).unwrap());
    let case = input(stdin);
    tool.accident(&case, &tool.run(&case).unwrap().outcome).unwrap()
}

#[test]
fn an_address_or_a_traceback_is_an_accident_unless_the_case_brought_it() {
    let traceback = "Traceback (most recent call last):\n  File \"/usr/lib/tool.py\", line 3\n";
    for (text, expected) in
        [("table: 0x0051c4a8\n", Accident::Address), (traceback, Accident::Traceback)]
    {
        assert_eq!(accident(&format!("printf '{text}' >&2"), "pear"), Some(expected));
        assert_eq!(accident("cat >&2", text), None);
    }
    assert_eq!(accident("echo '00000000: 0x70, 0x65'", "pear"), None);
}

#[test]
fn a_number_that_wraps_around_is_an_accident_and_a_large_one_is_not() {
    assert_eq!(
        accident("read n; echo $((n + 1))", "9223372036854775807\n"),
        Some(Accident::Overflow)
    );
    assert_eq!(
        accident("read n; echo $((n % 4294967296 * 2))", "4294967299\n"),
        Some(Accident::Overflow)
    );
    assert_eq!(accident("read n; echo $((n * 2))", "4294967299\n"), None);
}

#[test]
fn the_order_of_a_hash_is_an_accident_and_that_of_a_sort_is_not() {
    let words = "pear\nfig\nplum\napple\nlime\ncherry\n";
    let by_hash =
        "while read word; do echo \"$(echo $word | md5sum) $word\"; done | sort | cut -d ' ' -f 4";
    assert_eq!(accident(by_hash, words), Some(Accident::HashOrder));
    for sort in ["sort", "sort -r", "while read word; do echo ${#word} $word; done | sort"] {
        assert_eq!(accident(sort, words), None, "{sort}");
    }
}

#[test]
fn a_character_that_old_runtimes_lack_is_an_accident() {
    assert_eq!(
        [accident("cat", "🥰"), accident("cat", "é日本😀")],
        [Some(Accident::UnicodeVersion), None]
    );
}

#[test]
fn the_folder_of_the_oracles_own_files_is_an_accident() {
    assert_eq!(accident("echo /app/fonts/big", "big"), Some(Accident::MountPath));
    assert_eq!(accident("cat", "/app/fonts/big"), None);
}

#[test]
fn a_path_in_the_working_folder_and_a_missing_file_are_no_accidents() {
    let folder = mirrorfuzz_suite::World::FOLDER;
    assert_eq!(accident(&format!("echo {folder}/app/big"), "big"), None);
    assert_eq!(accident("cat missing.txt", ""), None);
}

#[test]
fn a_stand_in_for_a_missing_value_is_an_accident_unless_the_case_brought_it() {
    for text in ["bad name (null)", "got %!s(MISSING)", "%!d(string=pear)", "a%!(EXTRA int=1)"] {
        assert_eq!(
            accident(&format!("echo '{text}'"), "pear"),
            Some(Accident::Misformat),
            "{text}"
        );
        assert_eq!(accident("cat", text), None);
    }
}
