//! Prints what it sees of its surroundings, and changes some files.

use std::fmt::Debug;
use std::io::{self, IsTerminal, Read, Write};
use std::time::UNIX_EPOCH;
use std::{collections, env, fs};

unsafe extern "C" {
    fn getentropy(buffer: *mut u8, length: usize) -> i32;
}

fn tell(what: &str, result: io::Result<impl Debug>) {
    match result {
        Ok(value) => eprintln!("{what}: {value:?}"),
        Err(error) => eprintln!("{what}: {error}; {error:?}; {:?}", error.raw_os_error()),
    }
}

fn main() -> io::Result<()> {
    eprintln!("time {}", UNIX_EPOCH.elapsed().unwrap().as_secs());
    eprintln!("in {:?} {:?} {:?}", env::current_dir()?, env::temp_dir(), env::home_dir());
    // A hash table's seed leaves the bytes that follow where they are.
    std::hint::black_box(collections::HashSet::from([1]));
    let mut bytes = [0; 11];
    unsafe { getentropy(bytes.as_mut_ptr(), bytes.len()) };
    eprintln!("{bytes:?}");
    tell("device", fs::File::open("/dev/urandom")?.read_exact(&mut bytes).map(|()| bytes));
    for entry in fs::read_dir(".")? {
        let entry = entry?;
        eprintln!("{:?} {:?}", entry.file_name(), entry.metadata()?.permissions());
    }
    tell("missing", fs::read("missing"));
    tell("secret", fs::read("secret"));
    tell("folder", fs::read("folder"));
    tell("locked", fs::create_dir("locked/new"));
    tell("temporary", fs::write(env::temp_dir().join("world"), "x"));
    tell("copy", fs::copy("/var/tmp/work/script", "made"));
    let mut permissions = fs::metadata("file")?.permissions();
    permissions.set_readonly(true);
    tell("chmod", fs::set_permissions("file", permissions));
    tell("chdir", env::set_current_dir("link").and_then(|()| env::current_dir()));
    tell("real", fs::canonicalize("../../work/link"));
    eprintln!("{} {}", io::stdin().is_terminal(), io::stdout().is_terminal());
    tell("read", io::read_to_string(io::stdin()));
    tell("print", writeln!(io::stdout(), "hello"));
    Ok(())
}
