//! `build`, on recipes that need no network and no WebAssembly compiler.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::{fs, thread};

use sha2::{Digest, Sha256};

use crate::support::{Ran, Scratch};

/// It makes no twin.
const COPY: &str = r#"test "$TARGET" = module; echo built >> "$HOME/builds"; cp tool.wasm "$OUT""#;

fn module_that_exits(code: u8) -> Vec<u8> {
    let import = r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;
    let start = format!(r#"(func (export "_start") (call $exit (i32.const {code})))"#);
    wat::parse_str(format!(r#"(module {import} (memory (export "memory") 1) {start})"#)).unwrap()
}

/// A recipe called `tool`, with a cache of its own.
struct Project {
    scratch: Scratch,
    tarball: Vec<u8>,
}

impl Project {
    fn new() -> Self {
        Self::of(&module_that_exits(7))
    }

    fn of(module: &[u8]) -> Self {
        let mut builder = tar::Builder::new(Vec::new());
        for (name, contents) in [("tool-1/tool.wasm", module), ("tool-1/README", b"Use -x.\n")] {
            let mut header = tar::Header::new_gnu();
            header.set_size(contents.len() as u64);
            header.set_mode(0o644);
            builder.append_data(&mut header, name, contents).unwrap();
        }
        let project = Self { scratch: Scratch::new(), tarball: builder.into_inner().unwrap() };
        project.scratch.write("tool-1.tar", &project.tarball);
        project.set_step(COPY);
        project
    }

    fn recipe(&self, origin: &str, step: &str) -> String {
        let hash = Sha256::digest(&self.tarball);
        format!(
            "docs = [\"README\"]\n[[source]]\n{origin}\nsha256 = \"{hash:x}\"\n\
             [build]\nlanguage = \"other\"\n[[build.step]]\nname = \"make it\"\nrun = '{step}'\n"
        )
    }

    fn set_step(&self, step: &str) {
        self.scratch.write("tool/recipe.toml", self.recipe("path = \"../tool-1.tar\"", step));
    }

    fn set_url(&self, url: &str) {
        self.scratch.write("tool/recipe.toml", self.recipe(&format!("url = \"{url}\""), COPY));
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.scratch.command();
        command
            .env("MIRRORFUZZ_CACHE", self.scratch.path("a cache"))
            .env("HOME", self.scratch.path(""));
        command.env("NO_PROXY", "127.0.0.1").env_remove("MIRRORFUZZ_MIRROR").args(args.split(' '));
        command
    }

    fn run(&self, args: &str) -> Ran {
        self.command(args).output().unwrap().into()
    }

    fn builds(&self) -> usize {
        fs::read_to_string(self.scratch.path("builds")).unwrap_or_default().lines().count()
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert!(!self.scratch.path("a cache/catalogue/tool").exists());
        assert_eq!(fs::read_dir(self.scratch.path("a cache/work")).unwrap().count(), 0);
    }
}

/// Answers one request on loopback, and returns the address of the file.
fn serve_once(status: &'static str, claimed_length: usize, body: Vec<u8>) -> String {
    serve(vec![(format!("{status}\r\nContent-Length: {claimed_length}"), body)])
}

/// Answers requests in turn, each with a head and a body.
fn serve(responses: Vec<(String, Vec<u8>)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/tool-1.tar", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (head, body) in responses {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 {head}\r\n\r\n").unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    url
}

#[test]
fn a_recipe_is_built_once_and_then_runs_by_name() {
    let project = Project::new();
    let first = project.run("build ./tool").exits(0);
    assert_eq!(fs::read(first.stdout.trim_end()).unwrap(), module_that_exits(7));
    let second = project.run("build ./tool --json").exits(0).json();
    assert_eq!(second["built"][0]["path"], first.stdout.trim_end());
    assert_eq!(second["built"][0]["cached"], true);
    assert_eq!(project.builds(), 1);
    assert_eq!(project.scratch.read("a cache/catalogue/tool/docs/README"), "Use -x.\n");
    fs::remove_dir_all(project.scratch.path("tool")).unwrap();
    project.run("run tool").exits(7);
}

#[test]
fn new_steps_rebuild_an_entry_and_new_seeds_do_not() {
    let project = Project::new();
    project.run("build ./tool").exits(0);
    project.scratch.write("tool/corpus/one.txt", "seed");
    project.run("build ./tool").exits(0);
    assert_eq!(project.scratch.read("a cache/catalogue/tool/seeds/corpus/one.txt"), "seed");
    assert_eq!(project.builds(), 1);
    project.set_step(&format!("{COPY}; true"));
    assert_eq!(
        project.run("build --list ./tool --json").json()["entries"][0]["module"],
        "outdated"
    );
    project.run("build ./tool").exits(0);
    project.run("build ./tool --force").exits(0);
    assert_eq!(project.builds(), 3);
}

#[test]
fn two_builds_at_once_compile_once() {
    let project = Project::new();
    project.set_step(&format!("sleep 0.3; {COPY}"));
    let [first, second] = thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| project.run("build ./tool").exits(0)))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(first.stdout, second.stdout);
    assert_eq!(project.builds(), 1);
    project.run("run tool").exits(7);
}

#[test]
fn a_failed_step_is_named_with_its_log_and_leaves_nothing() {
    let project = Project::new();
    project.set_step(r#"cp tool.wasm "$OUT"; echo "a.c:3: error: oh no" >&2; exit 1"#);
    project.run("build ./tool").refuses(&[
        "step `make it`",
        "logs/tool.module.log",
        "a.c:3: error: oh no",
    ]);
    assert!(project.scratch.read("a cache/logs/tool.module.log").contains("oh no"));
    project.assert_nothing_is_left();
}

#[test]
fn a_failed_rebuild_keeps_the_entry_that_worked() {
    let project = Project::new();
    project.run("build ./tool").exits(0);
    project.set_step("true");
    project.run("build ./tool").refuses(&["no step wrote $OUT"]);
    project.run("run tool").exits(7);
}

#[test]
fn a_source_with_another_hash_is_refused() {
    let project = Project::new();
    project.set_url(&serve_once("200 OK", 5, b"other".to_vec()));
    let found = format!("{:x}", Sha256::digest(b"other"));
    project.run("build ./tool").refuses(&["step `fetch tool-1.tar`", &found, "pins", ".log"]);
    project.assert_nothing_is_left();
    assert_eq!(fs::read_dir(project.scratch.path("a cache/downloads")).unwrap().count(), 0);
}

#[test]
fn a_failed_or_cut_download_names_its_address() {
    let project = Project::new();
    for (status, length) in [("404 Not Found", 4), ("200 OK", 4000)] {
        let url = serve_once(status, length, b"part".to_vec());
        project.set_url(&url);
        project.run("build ./tool").refuses(&["step `fetch tool-1.tar`", &url, ".log"]);
        project.assert_nothing_is_left();
    }
}

#[test]
fn a_download_that_is_cut_or_put_off_is_tried_again() {
    let heads = ["200 OK\r\nContent-Length: 4000", "200 OK\r\nConnection: close", "503 Busy"];
    for head in heads {
        let project = Project::new();
        let whole = ("200 OK\r\nConnection: close".into(), project.tarball.clone());
        project.set_url(&serve(vec![(head.into(), b"part".to_vec()), whole]));
        project.run("build ./tool").exits(0);
    }
}

#[test]
fn a_bad_mirror_is_passed_over_and_a_download_is_kept() {
    let project = Project::new();
    project.set_url(&serve_once("200 OK", project.tarball.len(), project.tarball.clone()));
    project.scratch.write("mirror/tool-1.tar", "damaged");
    let with_mirror = || {
        Ran::from(
            project
                .command("build ./tool --force")
                .env("MIRRORFUZZ_MIRROR", "mirror")
                .output()
                .unwrap(),
        )
    };
    with_mirror().exits(0);
    // The server is gone by now.
    with_mirror().exits(0);

    let hash = Sha256::digest(&project.tarball);
    project.scratch.write(&format!("a cache/downloads/{hash:x}/tool-1.tar"), "damaged");
    project.scratch.write("mirror/tool-1.tar", &project.tarball);
    with_mirror().exits(0);
}

#[test]
fn a_module_with_unknown_imports_is_refused() {
    let text = r#"(module (import "env" "getpwnam" (func)) (memory (export "memory") 1) (func (export "_start")))"#;
    let project = Project::of(&wat::parse_str(text).unwrap());
    project.run("build ./tool").refuses(&["getpwnam"]);
    project.assert_nothing_is_left();
}

#[test]
fn a_changed_source_is_built_apart_from_the_cache() {
    let project = Project::new();
    project.set_step(r#"cp "$(cat README | grep wasm || echo tool.wasm)" "$OUT""#);
    project.run("build ./tool").exits(0);
    project.run("build ./tool --unpack src").exits(0);
    assert_eq!(project.scratch.read("src/README"), "Use -x.\n");
    project.run("build ./tool --unpack src").refuses(&["src", "--force"]);

    let other = project.scratch.write("other.wasm", module_that_exits(9));
    project.scratch.write("src/README", other.to_str().unwrap());
    project.run("build ./tool --source src").refuses(&["-o"]);
    project.run("build ./tool --source src -o changed").exits(0);
    project.run("run changed").exits(9);
    project.run("run tool").exits(7);
    project.run("build ./tool -o changed").refuses(&["changed", "--force"]);
}

#[test]
fn a_twin_is_built_too_and_found_with_no_flag() {
    let project = Project::new();
    let failed = project.run("build ./tool --json").exits(0);
    assert!(failed.stderr.contains("its native twin is not"), "{}", failed.stderr);
    assert!(failed.json()["built"][0]["twin_error"].as_str().unwrap().contains("make it"));
    project.set_step(r#"cp tool.wasm "$OUT""#);
    assert!(project.run("build ./tool").exits(0).stderr.contains("no native program"));

    let script = r##"printf "#!/bin/sh\nexit 8\n" > "$OUT""##;
    project.set_step(&format!(r#"{script}; test "$TARGET" = native || cp tool.wasm "$OUT""#));
    assert!(
        project.run("build ./tool --no-twin --json").exits(0).json()["built"][0]["twin"].is_null()
    );
    project.run("run tool:native").refuses(&["not built"]);
    project.scratch.write_module("other.wasm", b"", "");
    // The twin ends otherwise than the module, so a difference from the module is set aside.
    let is_checked = |oracle: &str| project.run(&format!("shrink {oracle} other.wasm")).code != 1;
    assert!(!is_checked("tool"));
    for (flags, oracle) in
        [("", "tool"), (" -o x.wasm", "x.wasm"), (" -o y", "y"), (" -o z", "z/tool.wasm")]
    {
        project.run(&format!("build ./tool{flags}")).exits(0);
        assert!(is_checked(oracle), "{oracle}");
    }
    project.scratch.sh("./x.native").exits(8);
    project.scratch.sh("touch -t 202001010000 x.native").exits(0);
    assert!(project.run("shrink x.wasm other.wasm").exits(1).stderr.contains("x.native is older"));
}

#[test]
fn an_edit_applies_to_the_form_that_it_names() {
    let project = Project::new();
    let recipe = project.recipe("path = \"../tool-1.tar\"", r#"cp README "$OUT""#);
    let edit = |find: &str| {
        format!(
            "{recipe}[[build.edit]]\nonly = \"native\"\nfile = \"README\"\nfind = \"{find}\"\nreplace = \"-y\"\n"
        )
    };
    project.scratch.write("tool/recipe.toml", edit("-x"));
    let twin = project.run("build ./tool --native").exits(0).stdout;
    assert_eq!(fs::read_to_string(twin.trim_end()).unwrap(), "Use -y.\n");
    project.scratch.write("tool/recipe.toml", edit("-z"));
    project.run("build ./tool --native").refuses(&["edit README", "-z"]);
    project.run("build ./tool").refuses(&["check the result"]);
}

#[test]
fn a_recipe_reads_the_same_however_it_was_saved() {
    let project = Project::new();
    project.run("build ./tool").exits(0);
    let text = format!("\u{feff}colour = 1\n\n{}", project.scratch.read("tool/recipe.toml"))
        .replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes(), &utf16] {
        project.scratch.write("tool/recipe.toml", saved);
        assert!(project.run("build ./tool").exits(0).stderr.contains("`colour`"));
    }
    assert_eq!(project.builds(), 1);
}

#[test]
fn a_faulty_recipe_is_named_with_its_fault() {
    let project = Project::new();
    let go = "[build]\nlanguage = \"go\"\n";
    for (text, fault) in [
        ("[build]\nlanguage = \"cobol\"".to_owned(), "line 2"),
        (format!("format = 99\n{go}"), "newer"),
        (format!("name = \"../up\"\n{go}"), "../up"),
        (format!("docs = [\"../secret\"]\n{go}"), "outside"),
        (format!("{go}[[source]]\nurl = \"a.tar\""), "sha256"),
        (format!("{go}[[source]]\npath = \".\"\ninto = \"../up\""), "inside"),
    ] {
        project.scratch.write("tool/recipe.toml", text);
        project.run("build ./tool").refuses(&["recipe.toml", fault]);
    }
    project.scratch.write("tool/recipe.toml", format!("name = \"jq\"\n{go}"));
    project.run("build ./tool").refuses(&["jq is taken"]);
}

#[test]
fn the_list_names_every_entry_and_what_it_stands_for() {
    let project = Project::new();
    let list = project.run("build --list").exits(0).stdout;
    let names = "hexyl choose nonogrid gron jq sed numfmt cal uuidparse brotli bitwise xsv wren ruff \
                 jaq gojq uu-numfmt uu-sed brotli-decompressor python";
    for name in names.split_whitespace() {
        assert!(list.contains(&format!("\n{name} ")), "{name} is not in:\n{list}");
    }
    assert!(list.contains("stands in for qsv select"));
    project.run("build jq nonesuch").refuses(&["nonesuch", "build --list"]);
    assert!(project.run("run jq").stderr.contains("run `mirrorfuzz build jq`"));
}

#[test]
fn a_c_tree_gets_a_twin_and_stays_as_it_was() {
    let project = Project::new();
    project
        .scratch
        .write("hello/main.c", "#include \"code.h\"\nint main(void) { return code(); }\n");
    project.scratch.write("hello/lib/code.h", "int code(void);\n");
    project.scratch.write("hello/lib/code.c", "int code(void) { return 5; }\n");
    project.scratch.write("hello/tests/check.c", "int main(void) { return 0; }\n");
    assert_eq!(project.run("build --source hello --native").exits(0).stdout, "./hello.native\n");
    project.scratch.sh("./hello.native").exits(5);
    assert_eq!(fs::read_dir(project.scratch.path("hello")).unwrap().count(), 3);

    project.run("build --source hello --native -o hello/main.c").refuses(&["main.c", "--force"]);
    project.scratch.write("hello/lib/code.c", "int code(void) { return }\n");
    project.run("build --source hello --native").refuses(&["step `compile`", "code.c:1", ".log"]);
    project.scratch.sh("./hello.native").exits(5);
}

#[test]
fn a_tree_in_no_known_language_is_refused() {
    let project = Project::new();
    project.run("build --source tool").refuses(&["tool holds no Cargo.toml"]);
    project.run("build --source nowhere").refuses(&["nowhere"]);
}
