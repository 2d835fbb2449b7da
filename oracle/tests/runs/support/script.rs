//! A guest that makes whatever WASI calls a script lists, and a small language for such scripts.
//!
//! The guest reads an image of its memory from standard input, makes the calls recorded in it, and
//! writes the memory to standard output. In a script, a descriptor is a number or a name that `open`
//! gave, and a path starts from the working folder unless it is written `descriptor:path`.

use std::collections::BTreeMap;
use std::fmt::Write;

/// Each call with its parameters, `i` for 32 bits and `I` for 64, from WASI's specification.
const SIGNATURES: &str = "args_get:ii args_sizes_get:ii environ_get:ii environ_sizes_get:ii \
    clock_res_get:ii clock_time_get:iIi fd_advise:iIIi fd_allocate:iII fd_close:i fd_datasync:i \
    fd_fdstat_get:ii fd_fdstat_set_flags:ii fd_fdstat_set_rights:iII fd_filestat_get:ii \
    fd_filestat_set_size:iI fd_filestat_set_times:iIIi fd_pread:iiiIi fd_prestat_get:ii \
    fd_prestat_dir_name:iii fd_pwrite:iiiIi fd_read:iiii fd_readdir:iiiIi fd_renumber:ii \
    fd_seek:iIii fd_sync:i fd_tell:ii fd_write:iiii path_create_directory:iii \
    path_filestat_get:iiiii path_filestat_set_times:iiiiIIi path_link:iiiiiii path_open:iiiiiIIii \
    path_readlink:iiiiii path_remove_directory:iii path_rename:iiiiii path_symlink:iiiii \
    path_unlink_file:iii poll_oneoff:iiii proc_exit:i proc_raise:i sched_yield: random_get:ii \
    sock_accept:iii sock_recv:iiiiii sock_send:iiiii sock_shutdown:ii";

/// The same for the calls that the host adds.
const EXTENSION: &str = "fd_chmod:ii fd_terminal_size:ii getcwd:iii next_mode:i path_chdir:iii \
    path_chmod:iiiii proc_die:i random_seed_get:ii umask:ii";

const ERRORS: &str = "2:ACCES 8:BADF 10:BUSY 20:EXIST 22:FBIG 28:INVAL 31:ISDIR 32:LOOP 33:MFILE \
    37:NAMETOOLONG 44:NOENT 51:NOSPC 54:NOTDIR 55:NOTEMPTY 57:NOTSOCK 58:NOTSUP 59:NOTTY 63:PERM \
    68:RANGE 69:ROFS 70:SPIPE 75:XDEV";

/// A record is the call's number from 1, a mask of the arguments that are to be loaded from the
/// address they give, nine arguments, and the error number that came back.
const RECORD: usize = 88;
const FIRST_RECORD: usize = 64;
const HEAP: usize = 16 << 10;
pub const IMAGE: usize = 64 << 10;

pub fn signatures() -> impl Iterator<Item = (&'static str, &'static str)> {
    SIGNATURES.split_whitespace().filter_map(|entry| entry.split_once(':'))
}

/// Those of WASI, and then those of the extension.
pub fn extended_signatures() -> impl Iterator<Item = (&'static str, &'static str)> {
    signatures().chain(EXTENSION.split_whitespace().filter_map(|entry| entry.split_once(':')))
}

pub fn imports() -> String {
    imports_of(&Vec::from_iter(signatures()))
}

fn imports_of(calls: &[(&str, &str)]) -> String {
    let import = |&(name, params): &(&str, &str)| {
        let is_wasi = signatures().any(|(known, _)| known == name);
        let module = if is_wasi { "wasi_snapshot_preview1" } else { "mirrorfuzz" };
        let params = params.replace('i', " i32").replace('I', " i64");
        let result = if name == "proc_exit" { "" } else { "(result i32)" };
        format!(r#"(import "{module}" "{name}" (func ${name} (param{params}) {result}))"#)
    };
    calls.iter().map(import).collect()
}

/// The text of the guest.
pub fn driver() -> String {
    driver_of(&Vec::from_iter(signatures()))
}

/// The text of a guest that also imports the extension.
pub fn extended_driver() -> String {
    driver_of(&Vec::from_iter(extended_signatures()))
}

fn driver_of(signatures: &[(&str, &str)]) -> String {
    let mut calls = String::new();
    for (number, &(name, params)) in (1..).zip(signatures) {
        let argument = |(index, width)| {
            let wide = format!("(call $argument (local.get $at) (i32.const {index}))");
            if width == 'I' { wide } else { format!("(i32.wrap_i64 {wide})") }
        };
        let arguments: String = params.chars().enumerate().map(argument).collect();
        let filler = if name == "proc_exit" { "(i32.const 0)" } else { "" };
        write!(
            calls,
            "(if (i32.eq (i32.load (local.get $at)) (i32.const {number})) (then
               (i32.store offset=80 (local.get $at) (call ${name} {arguments}) {filler})))"
        )
        .unwrap();
    }
    let transfer = |call: &str, fd: u32| {
        format!(
            "(local.set $at (i32.const 0))
             (loop $more
               (i32.store (i32.const {IMAGE}) (local.get $at))
               (i32.store offset=4 (i32.const {IMAGE}) (i32.sub (i32.const {IMAGE}) (local.get $at)))
               (i32.store offset=8 (i32.const {IMAGE}) (i32.const 0))
               (drop (call {call} (i32.const {fd}) (i32.const {IMAGE}) (i32.const 1) (i32.const {})))
               (local.set $at (i32.add (local.get $at) (i32.load offset=8 (i32.const {IMAGE}))))
               (br_if $more (i32.and (i32.lt_u (local.get $at) (i32.const {IMAGE}))
                                     (i32.ne (i32.load offset=8 (i32.const {IMAGE})) (i32.const 0)))))",
            IMAGE + 8
        )
    };
    format!(
        r#"(module {} (memory (export "memory") 2)
          (func $argument (param $at i32) (param $index i32) (result i64) (local $value i64)
            (local.set $value
              (i64.load offset=8 (i32.add (local.get $at) (i32.shl (local.get $index) (i32.const 3)))))
            (if (i32.and (i32.shr_u (i32.load offset=4 (local.get $at)) (local.get $index)) (i32.const 1))
              (then (return (i64.load32_u (i32.wrap_i64 (local.get $value))))))
            (local.get $value))
          (func (export "_start") (local $at i32)
            {}
            (local.set $at (i32.const {FIRST_RECORD}))
            (loop $next {calls}
              (br_if $next (i32.load (local.tee $at (i32.add (local.get $at) (i32.const {RECORD}))))))
            {}))"#,
        imports_of(signatures),
        transfer("$fd_read", 0),
        transfer("$fd_write", 1)
    )
}

/// An argument, and whether it is the address of the value.
type Arg = (u64, bool);

/// Turns the memory after a successful call into its answer.
type Reader = Box<dyn Fn(&[u8]) -> String>;

pub struct Script {
    pub image: Vec<u8>,
    heap: usize,
    names: BTreeMap<String, usize>,
    readers: Vec<Reader>,
}

fn number(memory: &[u8], at: usize, len: usize) -> u64 {
    memory[at..at + len].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

fn value(number: usize) -> Arg {
    (number as u64, false)
}

fn integer(word: &str) -> Arg {
    (word.parse::<i64>().unwrap() as u64, false)
}

fn octal(word: &str) -> Arg {
    (u64::from_str_radix(word, 8).unwrap(), false)
}

fn kind(filetype: u8) -> &'static str {
    ["pipe", "block", "device", "folder", "file", "socket", "socket", "link"][filetype as usize]
}

impl Script {
    pub fn new(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (names, readers) = Default::default();
        let mut script = Self { image: vec![0; IMAGE], heap: HEAP, names, readers };
        for line in lines {
            script.add(&line.as_ref().split_whitespace().collect::<Vec<_>>());
        }
        script
    }

    /// What each line gave, from the memory that the guest wrote out.
    pub fn answers(&self, memory: &[u8]) -> Vec<String> {
        let answer = |(index, read): (usize, &Reader)| {
            let errno = number(memory, FIRST_RECORD + index * RECORD + 80, 4);
            let prefix = format!("{errno}:");
            let name = ERRORS.split_whitespace().find_map(|entry| entry.strip_prefix(&prefix));
            if errno == 0 { read(memory) } else { name.map_or(format!("E{errno}"), str::to_owned) }
        };
        self.readers.iter().enumerate().map(answer).collect()
    }

    fn put(&mut self, bytes: &[u8]) -> usize {
        let at = self.heap;
        self.image[at..at + bytes.len()].copy_from_slice(bytes);
        self.heap = (at + bytes.len()).next_multiple_of(8);
        at
    }

    fn fd(&self, word: &str) -> Arg {
        self.names.get(word).map_or_else(|| integer(word), |&at| (at as u64, true))
    }

    fn text(&mut self, word: &str) -> [Arg; 2] {
        let word = word.trim_matches('"');
        [value(self.put(word.as_bytes())), value(word.len())]
    }

    fn path(&mut self, word: &str) -> [Arg; 3] {
        let (fd, path) = word.split_once(':').unwrap_or(("3", word));
        let [at, len] = self.text(path);
        [self.fd(fd), at, len]
    }

    /// A vector of one buffer.
    fn vector(&mut self, [(at, _), (len, _)]: [Arg; 2]) -> [Arg; 2] {
        [value(self.put(&(len << 32 | at).to_le_bytes())), value(1)]
    }

    fn add(&mut self, words: &[&str]) {
        // Room for a call's results, and for what it reads. A failed `open` leaves a bad descriptor.
        let (out, buffer) = (self.put(&[0xee; 64]), self.heap);
        let ok = || -> Reader { Box::new(|_| "ok".into()) };
        let count =
            |len| -> Reader { Box::new(move |memory| number(memory, out, len).to_string()) };
        let text = || -> Reader {
            Box::new(move |memory| {
                format!("'{}'", memory[buffer..][..number(memory, out, 4) as usize].escape_ascii())
            })
        };
        let status: Reader = Box::new(move |memory| match kind(memory[out + 16]) {
            "file" => {
                format!("file {} x{}", number(memory, out + 32, 8), number(memory, out + 24, 8))
            }
            other => other.into(),
        });
        let to_out = &[value(out)][..];
        let (name, arguments, reader): (&str, Vec<Arg>, Reader) = match *words {
            ["open", name, path, flags] => {
                let [fd, at, len] = self.path(path);
                let bits = |letters: &str| {
                    let set = letters.chars().enumerate().filter(|&(_, flag)| flags.contains(flag));
                    value(set.map(|(bit, _)| 1 << bit).sum())
                };
                self.names.insert(name.into(), out);
                let (follow, rights) = (value((!flags.contains('n')).into()), bits("-r----w"));
                let all =
                    [fd, follow, at, len, bits("cdxt"), rights, value(0), bits("a"), value(out)];
                ("path_open", all.into(), ok())
            }
            ["read", fd, len, ref offset @ ..] => {
                self.put(&vec![0; integer(len).0 as usize]);
                let vector = self.vector([value(buffer), integer(len)]);
                let offset: Vec<Arg> = offset.iter().map(|word| integer(word)).collect();
                let name = if offset.is_empty() { "fd_read" } else { "fd_pread" };
                (name, [&[self.fd(fd)][..], &vector, &offset, to_out].concat(), text())
            }
            ["write", fd, data, ref offset @ ..] => {
                let data = self.text(data);
                let vector = self.vector(data);
                let offset: Vec<Arg> = offset.iter().map(|word| integer(word)).collect();
                let name = if offset.is_empty() { "fd_write" } else { "fd_pwrite" };
                (name, [&[self.fd(fd)][..], &vector, &offset, to_out].concat(), count(4))
            }
            ["seek", fd, offset, whence] => (
                "fd_seek",
                vec![self.fd(fd), integer(offset), integer(whence), value(out)],
                count(8),
            ),
            ["tell", fd] => ("fd_tell", vec![self.fd(fd), value(out)], count(8)),
            ["fstat", fd] => ("fd_filestat_get", vec![self.fd(fd), value(out)], status),
            ["flags", fd] => {
                let show =
                    move |memory: &[u8]| format!("{} {}", kind(memory[out]), memory[out + 2]);
                ("fd_fdstat_get", vec![self.fd(fd), value(out)], Box::new(show))
            }
            [verb @ ("stat" | "lstat" | "mtime" | "inode"), path] => {
                let [fd, at, len] = self.path(path);
                let field = out + if verb == "mtime" { 48 } else { 8 };
                let show: Reader = Box::new(move |memory| number(memory, field, 8).to_string());
                let all = vec![fd, value((verb != "lstat").into()), at, len, value(out)];
                ("path_filestat_get", all, if verb.ends_with("stat") { status } else { show })
            }
            ["touch", path, time] => {
                let [fd, at, len] = self.path(path);
                let all = vec![fd, value(1), at, len, value(0), integer(time), value(4)];
                ("path_filestat_set_times", all, ok())
            }
            ["list", fd, room, cookie] => {
                self.put(&vec![0; integer(room).0 as usize]);
                let all =
                    vec![self.fd(fd), value(buffer), integer(room), integer(cookie), value(out)];
                let show = move |memory: &[u8]| {
                    listing(&memory[buffer..][..number(memory, out, 4) as usize])
                };
                ("fd_readdir", all, Box::new(show))
            }
            ["mkdir", path] => ("path_create_directory", self.path(path).into(), ok()),
            ["rmdir", path] => ("path_remove_directory", self.path(path).into(), ok()),
            ["unlink", path] => ("path_unlink_file", self.path(path).into(), ok()),
            ["rename", from, to] => {
                ("path_rename", [self.path(from), self.path(to)].concat(), ok())
            }
            ["link", from, to] => {
                let [fd, at, len] = self.path(from);
                ("path_link", [&[fd, value(0), at, len][..], &self.path(to)].concat(), ok())
            }
            ["symlink", target, path] => {
                ("path_symlink", [&self.text(target)[..], &self.path(path)].concat(), ok())
            }
            ["readlink", path] => {
                self.put(&[0; 64]);
                let rest = [value(buffer), value(64), value(out)];
                ("path_readlink", [self.path(path), rest].concat(), text())
            }
            ["mode", path] => {
                let [fd, at, len] = self.path(path);
                let show = move |memory: &[u8]| format!("{:o}", number(memory, out + 20, 4));
                ("path_filestat_get", vec![fd, value(0), at, len, value(out)], Box::new(show))
            }
            ["chmod", mode, path] => {
                let [fd, at, len] = self.path(path);
                ("path_chmod", vec![fd, value(1), at, len, octal(mode)], ok())
            }
            ["next", mode] => ("next_mode", vec![octal(mode)], ok()),
            ["mask", mask] => ("umask", vec![octal(mask), value(out)], count(4)),
            ["cd", path] => ("path_chdir", self.path(path).into(), ok()),
            ["pwd"] => {
                self.put(&[0; 64]);
                ("getcwd", vec![value(buffer), value(64), value(out)], text())
            }
            ["size", fd] => {
                let show = move |memory: &[u8]| {
                    format!("{}x{}", number(memory, out + 2, 2), number(memory, out, 2))
                };
                ("fd_terminal_size", vec![self.fd(fd), value(out)], Box::new(show))
            }
            ["clock", id] => ("clock_time_get", vec![integer(id), value(0), value(out)], count(8)),
            ["random"] => ("random_get", vec![value(out), value(8)], count(8)),
            ["sleep", nanoseconds] => {
                let subscription = [0, 0, 1, integer(nanoseconds).0, 0, 0].map(u64::to_le_bytes);
                let at = self.put(subscription.as_flattened());
                ("poll_oneoff", vec![value(at), value(out + 8), value(1), value(out)], count(4))
            }
            // Any other line is a call by its own name, on descriptors and numbers.
            [name, ref rest @ ..] => (name, rest.iter().map(|word| self.fd(word)).collect(), ok()),
            [] => panic!("a script has an empty line"),
        };
        let call =
            extended_signatures().position(|(known, _)| known == name).expect(name) as u64 + 1;
        let mask: u64 = (0..).zip(&arguments).map(|(bit, arg)| u64::from(arg.1) << bit).sum();
        let fields = std::iter::once(mask << 32 | call).chain(arguments.iter().map(|arg| arg.0));
        let record: Vec<u8> = fields.flat_map(u64::to_le_bytes).collect();
        self.image[..HEAP][FIRST_RECORD + self.readers.len() * RECORD..][..record.len()]
            .copy_from_slice(&record);
        self.readers.push(reader);
    }
}

/// The whole entries of a listing, each folder with a slash.
fn listing(mut entries: &[u8]) -> String {
    let mut names = Vec::new();
    while entries.len() >= 24
        && let Some(name) = entries[24..].get(..number(entries, 16, 4) as usize)
    {
        let suffix = if kind(entries[20]) == "folder" { "/" } else { "" };
        names.push(format!("{}{suffix}", name.escape_ascii()));
        entries = &entries[24 + name.len()..];
    }
    names.join(" ")
}
