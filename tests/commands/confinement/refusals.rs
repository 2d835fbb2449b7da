//! An outcome that comes from a refusal is marked, so that it never becomes an expected output.

use super::*;

fn is_marked(program: &Path, args: &[&str]) -> bool {
    let (program, case) = (open(program, &Opening::default()), Case::with_args(args.to_vec()));
    program.run(&case, &World::new("tool")).unwrap().usage.unsupported
}

/// A folder in `/tmp`, which a run does not see, and one that it sees but may not use.
fn folders() -> [tempfile::TempDir; 2] {
    ["/tmp", env!("CARGO_TARGET_TMPDIR")].map(|parent| {
        let folder = tempfile::tempdir_in(parent).unwrap();
        fs::copy("/bin/true", folder.path().join("file")).unwrap();
        folder
    })
}

#[test]
fn a_refused_path_is_marked_however_the_program_words_it() {
    for folder in folders() {
        let lines = [
            "cat $1/file",
            "cat $1/file 2>/dev/null || echo none",
            "ls $1",
            "test -e $1/file && cat $1/file",
            "echo a >$1/new",
            "mkdir $1/new",
            "$1/file",
        ];
        for line in lines {
            let args = ["-c", line, "sh", text(folder.path())];
            assert!(is_marked(Path::new("/bin/sh"), &args), "{args:?}");
        }
    }
}

#[test]
fn a_refused_socket_or_call_is_marked() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert!(is_marked(probe(), &["tcp", &listener.local_addr().unwrap().port().to_string()]));
    assert!(is_marked(probe(), &["setxattr", "."]));
    let [_, folder] = folders();
    assert!(is_marked(probe(), &["chmod", text(&folder.path().join("file"))]));
}

#[test]
fn an_outcome_that_holds_the_random_name_of_its_cell_is_marked() {
    let sh = open(Path::new("/bin/sh"), &unconfined());
    let is_marked =
        |line| sh.run(&Case::with_args(["-c", line]), &World::new("sh")).unwrap().usage.unsupported;
    assert!(is_marked("realpath ..") && !is_marked("pwd"));
}

#[test]
fn a_refusal_that_is_shrugged_off_and_a_real_one_are_not_marked() {
    for folder in folders() {
        let lines = [
            "cat $1/file 2>/dev/null; echo usage >&2; exit 2",
            "cat $1/file 2>/dev/null; : >f; chmod 0 f; cat f",
            "cat $1/missing",
            "echo Permission denied >&2; exit 1",
        ];
        for line in lines {
            let args = ["-c", line, "sh", text(folder.path())];
            assert!(!is_marked(Path::new("/bin/sh"), &args), "{args:?}");
        }
    }
}

#[test]
fn an_oracle_that_starts_a_pager_gives_no_test_whether_or_not_the_machine_has_one() {
    let is_set_aside = |line| is_marked(Path::new("/bin/sh"), &["-c", line]);
    assert!(is_set_aside("echo a | /usr/bin/most") && is_set_aside("echo a | /usr/bin/more"));
    assert!(!is_set_aside("echo more | /bin/cat"));
}
