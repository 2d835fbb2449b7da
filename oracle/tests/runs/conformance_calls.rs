//! Compares our host with wasmtime-wasi on a real folder, over seeded random sequences of calls.
//!
//! `MIRRORFUZZ_SEQUENCES` sets how many sequences are compared.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use mirrorfuzz_oracle::{Case, Entry, RelPath, Tree, apply_changes};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use wasmtime::{Engine, InstancePre, Linker, Store};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use crate::support::script::{IMAGE, Script, driver};
use crate::support::{module, tree, with_stdin, world};

const CALLS_PER_SEQUENCE: usize = 60;
const FILES: &str = "a=alpha d/ d/b=beta d/e/ l>d";

/// Why the two hosts are meant to answer a call differently, if they are.
fn intended(line: &str, ours: &str, theirs: &str) -> Option<&'static str> {
    let verb = line.split(' ').next().unwrap();
    let has_tail = line.split(' ').any(|word| word.ends_with('/') || word.ends_with("/."));
    Some(match (verb, ours, theirs) {
        ("read" | "seek" | "tell", "ISDIR", "BADF") => "a folder is not a file: EISDIR",
        ("fd_filestat_set_size", "INVAL", "BADF") => "a folder is not a file: EINVAL",
        ("fd_sync" | "fd_datasync", "ok", "BADF") => "a folder can be synced",
        (_, "NOTDIR", "BADF") => "a file is not a folder: ENOTDIR",
        ("link" | "rename", "NOENT" | "NOTDIR" | "LOOP", "BADF" | "NOTDIR" | "NOENT" | "LOOP") => {
            "of two faulty paths, the first is reported"
        }
        ("rename", "NOTDIR", "NOTEMPTY") if has_tail => {
            "a file onto its own `folder/` is two faults"
        }
        ("lstat" | "readlink" | "rmdir" | "unlink" | "link" | "symlink", ..) if has_tail => {
            "a final `/` or `/.` means what it does on Linux"
        }
        _ => return None,
    })
}

struct Generator {
    rng: TestRng,
    open: Vec<String>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        let words: Vec<_> = words.split(' ').collect();
        words[self.below(words.len())]
    }

    fn fd(&mut self) -> String {
        let index = self.below(self.open.len().max(1));
        self.open.get(index).cloned().unwrap_or("99".into())
    }

    fn relative(&mut self) -> String {
        let folder =
            if self.below(3) == 0 { self.pick("d/ d/ d/e/ l/ c/ ./ a/ d/../") } else { "" };
        let suffix = if self.below(12) == 0 { self.pick("/ / /.") } else { "" };
        format!("{folder}{}{suffix}", self.pick("a a b b c c d e l"))
    }

    fn path(&mut self) -> String {
        if self.below(8) == 0 {
            format!("{}:{}", self.fd(), self.relative())
        } else {
            self.relative()
        }
    }

    fn line(&mut self, index: usize) -> String {
        let (fd, path, n) = (self.fd(), self.path(), self.below(12));
        match self.below(27) {
            0..=5 => {
                self.open.push(format!("f{index}"));
                let flags = self.pick("r r w rw rw rwc rwc wc wct rwcx rwt rwa wca rd rn");
                format!("open f{index} {path} {flags}")
            }
            6 => {
                // The hosts number descriptors differently, so a closed one is not used again.
                self.open.retain(|other| *other != fd);
                format!("fd_close {fd}")
            }
            7 | 8 => format!("read {fd} {}", n + 1),
            9 => format!("read {fd} 8 {n}"),
            10 | 11 => format!("write {fd} w{index}"),
            12 => format!("write {fd} p{index} {n}"),
            13 => format!("seek {fd} {} {}", n as i64 - 4, self.below(3)),
            14 => format!("{} {fd}", self.pick("tell fstat fstat flags fd_sync fd_datasync")),
            15 => format!("fd_filestat_set_size {fd} {n}"),
            16 => format!("list {} 400 0", if n < 6 { "3" } else { &fd }),
            17 => format!("{} {path}", self.pick("stat lstat readlink")),
            18 | 19 => format!("mkdir {path}"),
            20 => format!("rmdir {path}"),
            21 => format!("unlink {path}"),
            22 | 23 => format!("rename {path} {}", self.path()),
            24 => format!("link {path} {}", self.path()),
            25 => format!("symlink {} {path}", self.relative()),
            _ => format!("touch {path} {n}000000000"),
        }
    }
}

fn sequence(seed: u64) -> Vec<String> {
    let rng =
        TestRng::from_seed(RngAlgorithm::ChaCha, blake3::hash(&seed.to_le_bytes()).as_bytes());
    let mut generator = Generator { rng, open: Vec::new() };
    (0..CALLS_PER_SEQUENCE).map(|index| generator.line(index)).collect()
}

/// The memory that the driver leaves under wasmtime-wasi, and the tree.
fn second_opinion(driver: &InstancePre<WasiP1Ctx>, case: &Case) -> (Vec<u8>, Tree) {
    // In memory if possible, since the sequences call `fsync`.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    for (path, entry) in &case.files {
        let path = folder.path().join(path.to_string());
        match entry {
            Entry::File(bytes) => fs::write(path, bytes),
            Entry::Dir => fs::create_dir(path),
            Entry::Link(target) => {
                std::os::unix::fs::symlink(str::from_utf8(target).unwrap(), path)
            }
        }
        .unwrap();
    }
    let stdout = MemoryOutputPipe::new(IMAGE * 2);
    let mut context = WasiCtxBuilder::new();
    context.stdin(MemoryInputPipe::new(case.stdin.clone())).stdout(stdout.clone());
    context.allow_blocking_current_thread(true);
    context.preopened_dir(folder.path(), "/", FsPerms::ReadWrite).unwrap();
    let mut store = Store::new(driver.module().engine(), context.build_p1());
    let instance = driver.instantiate(&mut store).unwrap();
    instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap().call(&mut store, ()).unwrap();
    let mut left = Tree::new();
    read_tree(folder.path(), "", &mut left);
    (stdout.contents().into(), left)
}

fn read_tree(folder: &Path, prefix: &str, tree: &mut Tree) {
    for found in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", found.file_name().display());
        let entry = match found.file_type().unwrap() {
            kind if kind.is_file() => Entry::File(fs::read(found.path()).unwrap()),
            kind if kind.is_symlink() => {
                Entry::Link(fs::read_link(found.path()).unwrap().into_os_string().into_vec())
            }
            _ => {
                read_tree(&found.path(), &format!("{name}/"), tree);
                Entry::Dir
            }
        };
        tree.insert(RelPath::new(name).unwrap(), entry);
    }
}

fn is_error(answer: &str) -> bool {
    answer.starts_with(|first: char| first.is_ascii_uppercase())
}

/// A real folder lists its names in any order.
fn sorted(answer: &str) -> Vec<&str> {
    let mut words: Vec<_> = answer.split(' ').collect();
    words.sort_unstable();
    words
}

#[test]
fn random_sequences_get_wasmtimes_answers_but_for_the_intended_differences() {
    let sequences =
        std::env::var("MIRRORFUZZ_SEQUENCES").map_or(200, |count| count.parse().unwrap());
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |context| context).unwrap();
    let stock = wasmtime::Module::new(&engine, wat::parse_str(driver()).unwrap()).unwrap();
    let (stock, ours) = (linker.instantiate_pre(&stock).unwrap(), module(&driver()));
    let (mut compared, mut succeeded, mut finished) = (0, 0, 0);
    let (mut allowed, mut faults) = (BTreeMap::new(), BTreeMap::new());
    'sequences: for seed in 0..sequences {
        let lines = sequence(seed);
        let script = Script::new(&lines);
        let mut case = Case { files: tree(FILES), ..with_stdin(script.image.clone()) };
        let outcome = ours.run(&case, &world()).unwrap().outcome;
        let (memory, left) = second_opinion(&stock, &case);
        let answers = script.answers(&outcome.stdout).into_iter().zip(script.answers(&memory));
        for (line, (ours, theirs)) in lines.iter().zip(answers) {
            compared += 1;
            if sorted(&ours) == sorted(&theirs) {
                succeeded += u64::from(!is_error(&ours));
                continue;
            }
            match intended(line, &ours, &theirs) {
                Some(reason) => *allowed.entry(reason).or_insert(0) += 1,
                None => {
                    let verb = line.split(' ').next().unwrap();
                    let kind = format!("{verb}: ours {ours}, wasmtime-wasi {theirs}");
                    faults.entry(kind).or_insert(format!("`{line}` in sequence {seed}"));
                }
            }
            // Where only one host made a change, the rest cannot be compared.
            let asks = ["read", "list", "flags", "tell", "fd_sync", "fd_datasync", "stat", "lstat"];
            if !(is_error(&ours) && is_error(&theirs)
                || asks.iter().any(|ask| line.starts_with(ask)))
            {
                continue 'sequences;
            }
        }
        apply_changes(&mut case.files, &outcome.changes);
        assert_eq!(case.files, left, "the trees after sequence {seed}");
        finished += 1;
    }
    println!(
        "{sequences} sequences, {finished} to the end; {compared} calls, {succeeded} succeeded"
    );
    println!("intended differences: {allowed:#?}");
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(finished > sequences / 2 && succeeded > compared / 5, "too little was compared");
}
