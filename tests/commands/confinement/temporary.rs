//! Each run has temporary folders of its own, whether or not the machine grants namespaces.

use super::*;

/// What `mirrorfuzz run` prints with namespaces, which must be what it prints without them.
#[track_caller]
fn on_any_machine(scratch: &Scratch, arguments: &str) -> String {
    let line = format!("mirrorfuzz run {arguments}");
    let usual = scratch.sh(&line).exits(0).stdout;
    let refused = scratch.sh(&format!("{} without-namespaces {line}", text(probe())));
    assert_eq!(refused.exits(0).stdout, usual, "{arguments}");
    usual
}

#[test]
fn the_c_library_gets_its_temporary_files() {
    let scratch = Scratch::new();
    for act in ["tmpfile -", "create /tmp/name", "create /var/tmp/name", "semaphore /name"] {
        assert_eq!(on_any_machine(&scratch, &format!("{} -- {act}", text(probe()))), "done\n");
    }
}

#[test]
fn a_temporary_file_can_be_moved_into_the_working_folder() {
    let scratch = Scratch::new();
    for folder in ["/tmp", "/dev/shm"] {
        let line = format!("{} --json -- save {folder} | grep -A 3 '\"changes\"'", text(probe()));
        assert!(on_any_machine(&scratch, &line).contains("saved"), "{folder}");
    }
}

#[test]
fn common_tools_get_their_temporary_files() {
    let scratch = Scratch::new();
    let lines = [
        ("seq 3 | tac", "3\n2\n1\n"),
        ("seq 30000 | sort -S 1 -n | tail -n 1", "30000\n"),
        ("cd $(mktemp -d) && echo a >f && cat f", "a\n"),
        ("echo a >/tmp/f; echo b >/var/tmp/f; mv /tmp/f /tmp/g; cat /tmp/g /var/tmp/f", "a\nb\n"),
        ("mkdir -p ~/.cache/tool && echo a >~/.cache/tool/f && cat ~/.cache/tool/f", "a\n"),
    ];
    for (line, expected) in lines {
        assert_eq!(on_any_machine(&scratch, &format!("/bin/sh -- -c '{line}'")), expected);
    }
}

#[test]
fn no_random_name_and_no_new_variable_shows() {
    let scratch = Scratch::new();
    assert_eq!(on_any_machine(&scratch, "/usr/bin/env"), "HOME=/nonexistent\nLC_ALL=C\nTZ=UTC\n");
    scratch.write_script("own/tool", "#!/bin/sh\necho $TMPDIR\n");
    assert_eq!(on_any_machine(&scratch, "own/tool"), "/tmp\n");
    let line = "/bin/sh -- -c 'mktemp | cut -d . -f 1-9 | sed s/..........$//'";
    assert_eq!(on_any_machine(&scratch, line), "/tmp/tmp.\n");
}

#[test]
fn a_cases_own_tmpdir_wins() {
    let line = "/bin/sh --env TMPDIR=. -- -c ': >/tmp/f; mktemp >/dev/null; ls | wc -l'";
    assert_eq!(on_any_machine(&Scratch::new(), line), "1\n");
}

#[test]
fn no_run_sees_the_temporary_files_of_another_or_of_the_machine() {
    let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    fs::write(&theirs, "theirs").unwrap();
    let name = text(theirs.path());
    let sh = open(Path::new("/bin/sh"), &Opening::default());
    let line =
        format!("cat {name} /dev/shm/f; echo mine >/dev/shm/f; echo mine >{name}; cat {name}");
    for _ in 0..2 {
        assert_eq!(said(&sh, &["-c", &line]), "mine");
    }
    assert_eq!(fs::read(&theirs).unwrap(), b"theirs");
}

#[test]
fn a_program_that_lies_in_tmp_keeps_its_files_and_cannot_change_them() {
    let top = tempfile::tempdir_in("/tmp").unwrap();
    let folder = top.path().join("real");
    fs::create_dir(&folder).unwrap();
    fs::copy("/bin/sh", folder.join("sh")).unwrap();
    fs::write(folder.join("data"), "data").unwrap();
    let link = tempfile::Builder::new().make_in("/tmp", |link| symlink(&folder, link)).unwrap();
    let (top, link) = (text(top.path()), link.path());
    let sh = open(&link.join("sh"), &Opening::default().allowing([link.join("data")]));
    let (link, data) = (text(link), format!("{}/data", text(link)));
    let line =
        format!("echo x >{data}; chmod 0 {top}; mv {top} /tmp/x; rm -rf {link} {top}; cat {data}");
    for _ in 0..2 {
        assert_eq!(said(&sh, &["-c", &line]), "data");
    }
}

#[test]
fn a_process_reads_of_itself_in_proc() {
    let sh = open(Path::new("/bin/sh"), &Opening::default());
    let lines = [
        ("cat /proc/self/comm", "cat"),
        ("cat /proc/$$/comm; :", "sh"),
        ("grep -c '\\[stack\\]' /proc/self/maps", "1"),
        ("ls /dev/fd | head -n 1", "0"),
        ("echo a | cat /dev/fd/0", "a"),
        ("cat /proc/$PPID/cmdline /proc/self/../$PPID/environ", ""),
    ];
    for (line, expected) in lines {
        assert_eq!(said(&sh, &["-c", line]), expected, "{line}");
    }
}

#[test]
fn a_signal_does_not_make_a_watched_call_fail() {
    let program = open(probe(), &Opening::default());
    assert_eq!(said(&program, &["open-amid-signals", "/dev/null"]), "done");
}
